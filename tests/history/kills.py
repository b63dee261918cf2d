"""Kills a process that is recording, pruning and restoring, and checks what it left.

The process makes numbered states of a project, each of which can be worked out from its number.
"""

import asyncio
import os
import random
import signal
import sys
from pathlib import Path

from tests.history.project import ADA, Project, clean

BUDGET = 12_000_000
FILES = 40


def contents(path, state):
    """Most files have only a few states, so that all the named checkpoints fit the budget."""
    chance = random.Random(f"{path} {state % 3}")
    return chance.randbytes(chance.choice([10, 3000, 70_000]))


def files(state):
    names = [f"d{n % 4}/f{n}" for n in range(FILES) if (n + state) % 5]
    return {path: contents(path, state) for path in names} | {"state": b"%d" % state}


def present(project):
    return {path: entry[2] for path, entry in project.snapshot().items() if entry[0] == "file"}


def put(project, state):
    """Atomically, so that a half-written file can only be history's doing."""
    wanted = files(state)
    for path in present(project).keys() - wanted.keys():
        (project.root / path).unlink()
    for path, data in wanted.items():
        (project.root / path).parent.mkdir(exist_ok=True)
        (project.base / "draft").write_bytes(data)
        (project.base / "draft").replace(project.root / path)


async def work(base, seed):
    project, chance, made = Project(base, budget=BUDGET), random.Random(seed), []
    await project.start(watch=True)
    while True:
        print("recording", flush=True)
        put(project, state := chance.randrange(1000))
        made.append(await project.history.checkpoint("", ADA))
        print("acknowledged", made[-1], state, flush=True)
        async with project.turn():
            for _ in range(3):
                project.write("scratch", os.urandom(900_000))
                await project.history.refresh()
            (project.root / "scratch").unlink()
            put(project, state + 1)
        print("pruning", flush=True)
        await project.history.prune()
        print("restoring", flush=True)
        await project.history.restore(ADA, chance.choice(made))


async def kill(base, seed, phase, delay):
    """Kill `delay` seconds into `phase`. Returns the new checkpoints, and the phase it was in."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", __name__, str(base), str(seed)),
        stdout=asyncio.subprocess.PIPE,
        cwd=Path(__file__).parents[2],
    )
    said = []
    try:
        while phase not in said:
            said.append((await process.stdout.readline()).decode().strip())
            assert said[-1], "the process ended by itself"
        await asyncio.sleep(delay)
    finally:
        process.send_signal(signal.SIGKILL)
    said += (await process.communicate())[0].decode().splitlines()
    acknowledged = {id: int(state) for _, id, state in (s.split() for s in said if " " in s)}
    return acknowledged, [line for line in said if " " not in line][-1]


async def verify(base, checkpoints, newest, chance):
    """Returns whether the kill had left a restore unfinished."""
    project = Project(base, budget=BUDGET)
    await project.start()
    history = project.history
    try:
        assert history.status().state == "ready", history.status()
        assert (await history.check()).ok
        for path, data in present(project).items():
            whole = path in ("scratch", "state") or data in [contents(path, n) for n in range(3)]
            assert whole, f"{path} is half written, or stray"
        unfinished = [restore.id for restore in await history.restores() if not restore.finished]
        for id in unfinished:
            finish = chance.random() < 0.5
            assert clean(
                await (history.finish_restore(id) if finish else history.undo_restore(id, ADA))
            )
            assert present(project) == files(int(project.read("state")))
        assert history.status().unfinished_restores == 0
        assert checkpoints.keys() <= {found.id for found in await history.checkpoints()}
        for id in [*newest, *chance.sample(sorted(checkpoints), min(1, len(checkpoints)))]:
            assert clean(await history.restore(ADA, id))
            assert present(project) == files(checkpoints[id])
        return bool(unfinished)
    finally:
        await history.stop()


if __name__ == "__main__":
    asyncio.run(work(Path(sys.argv[1]), int(sys.argv[2])))
