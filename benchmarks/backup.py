"""The backup beside restic, each into a folder on the same disk, as ratios from one run.

    python -m benchmarks.backup [--files 50000] [--rounds 5]

restic also encrypts, which the backup does not. Of the runs after ten edits, the median counts.
"""

import argparse
import asyncio
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import report
from benchmarks.history import disk, make_project, started, timed
from jupyter_agents.core.tables import Choice
from jupyter_agents.packs import places
from jupyter_agents.packs.packer import Packer
from jupyter_agents.packs.stores import Stores
from jupyter_agents.packs.unpacking import Unpacker
from jupyter_agents.sessions.store.database import SessionStore


def restic(base: Path, *arguments: str) -> None:
    path = os.pathsep.join([f"{sys.prefix}/restic/bin", os.environ["PATH"]])
    program = shutil.which("restic", path=path) or sys.exit("`make bench` installs restic.")
    env = {"HOME": str(base), "RESTIC_REPOSITORY": str(base / "restic"), "RESTIC_PASSWORD": "x"}
    subprocess.run([program, "--quiet", *arguments], cwd=base / "project", env=env, check=True)


async def measure(base: Path, count: int, rounds: int) -> None:
    root, store = base / "project", base / "state/store"
    files, chance = make_project(root, count), random.Random(0)
    indexing, scans, ours, theirs = [], [], [], []
    restic(base, "init")
    with timed(theirs):
        restic(base, "backup", ".")
    os.sync()
    with timed(indexing):
        history = await started(root, store / "history")
    sessions = SessionStore()
    await sessions.open(store / "sessions.db")
    stores = Stores(root, store, history, sessions, set)
    packer = Packer(stores, places.at(str(base / "backup")), "backup", Choice())
    os.sync()
    with timed(ours):
        await asyncio.to_thread(packer.run)
    first, peer = ours.pop(), theirs.pop()
    report(f"First backup, {count:,} files", first, "ms", "restic", peer, 1)
    report("The same, with history's first indexing", first + indexing[0], "ms", "restic", peer)
    report("Its size", disk(base / "backup"), "MB", "restic", disk(base / "restic"))
    sent = []
    for _ in range(rounds):
        for path in chance.sample(files, 10):
            path.write_bytes(path.read_bytes() + b"# edited\n")
        with timed(theirs):
            restic(base, "backup", ".")
        with timed(scans):  # as the end of a turn does, with or without a backup
            await history.refresh()
        with timed(ours):
            sent.append((await asyncio.to_thread(packer.run, False)).sent / 1e3)
    peer, both = (
        statistics.median(theirs),
        statistics.median(map(sum, zip(ours, scans, strict=True))),
    )
    report("A backup after ten edits", statistics.median(ours), "ms", "restic", peer, 0.2)
    report("The same, with the scan that ends a turn", both, "ms", "restic", peer)
    report("Sent after ten edits", statistics.median(sent), "kB")
    with timed(ours):
        await asyncio.to_thread(packer.run, True)
    report("The daily, thorough backup", ours[-1], "ms", "restic", peer)
    await sessions.close()
    await history.stop()
    with timed(theirs):
        restic(base, "restore", "latest", "--target", str(base / "theirs"))
    with timed(ours):
        Unpacker(places.at(str(base / "backup"))).unpack(base / "ours", base / "new")
    subprocess.run(["diff", "-rq", root, base / "ours"], check=True)
    report("Unpacking, with history", ours[-1], "ms", "restic", theirs[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder).resolve(), options.files, options.rounds))
