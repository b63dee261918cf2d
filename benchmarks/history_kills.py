"""Kills history at random moments of recording, pruning and restoring, and checks the store.

python -m benchmarks.history_kills [--kills 200] [--seed 0]
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter
from pathlib import Path

from tests.history import kills

PHASES = {"recording": 0.25, "pruning": 0.03, "restoring": 0.06}  # about how long each takes
PER_STORE = 25


async def main(count: int, seed: int) -> None:
    chance, struck, acknowledged, unfinished = random.Random(seed), Counter(), 0, 0
    for first in range(0, count, PER_STORE):
        checkpoints = {}
        with tempfile.TemporaryDirectory() as folder:
            for number in range(first, min(count, first + PER_STORE)):
                phase, duration = chance.choice(list(PHASES.items()))
                delay = chance.uniform(0, duration)
                newest, during = await kills.kill(Path(folder), number, phase, delay)
                struck[during] += 1
                checkpoints |= newest
                unfinished += await kills.verify(Path(folder), checkpoints, newest, chance)
            await kills.verify(Path(folder), checkpoints, checkpoints, chance)
        acknowledged += len(checkpoints)
    print(f"{count} kills: {', '.join(f'{n} while {phase}' for phase, n in struck.items())}")
    print(f"The store opened each time, and all {acknowledged} checkpoints restored exactly.")
    print(f"{unfinished} restores were cut short; each was finished or undone.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    asyncio.run(main(options.kills, options.seed))
