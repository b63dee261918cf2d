"""Times three private copies beside three git worktrees: `python -m benchmarks.copies`."""

import asyncio
import itertools
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.figures import report
from jupyter_agents import history
from jupyter_agents.agents.catalog import Catalog
from jupyter_agents.agents.credentials.accounts import Accounts
from jupyter_agents.core import sharing
from jupyter_agents.core.records import Person
from jupyter_agents.live.documents.manager import Documents
from jupyter_agents.sessions.course.enforcer import Enforcer
from jupyter_agents.sessions.manager import Sessions
from jupyter_agents.sessions.services import Services
from jupyter_agents.sessions.workspace.project import ProjectWorkspace

ROUNDS, COPIES, FILES = 3, 3, 5000
DATA = [10**9] * 20  # sparse files
GIT = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "gc.auto=0"]


def make_project(root):
    words = random.Random(0)
    for number in range(FILES):
        (file := root / f"src/{number % 100}/{number}.py").parent.mkdir(parents=True, exist_ok=True)
        lines = (f"x{words.randrange(999)} = {words.random()}\n" for _ in range(150))
        file.write_text("".join(lines))
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"], ["repack", "-adq"]):
        subprocess.check_call([*GIT, *command], cwd=root)
    (root / "data").mkdir()
    for number, size in enumerate(DATA):
        with open(root / f"data/{number}.bin", "wb") as file:
            file.truncate(size)


def worktrees(root, round):
    os.sync()
    began = time.perf_counter()
    for number in range(COPIES):
        place = root.with_name(f"tree{round}-{number}")
        subprocess.check_call([*GIT, "worktree", "add", "-q", "--detach", place], cwd=root)
    return time.perf_counter() - began


def disk_use(folder, *options):
    return int(subprocess.check_output(["du", "-sk", *options, folder]).split()[0]) * 1024


def can_clone(path, folder):
    with open(path, "rb") as file:
        return sharing.clone_file(file.fileno(), os.fstat(file.fileno()), f"{folder}/trial")


async def copies(sessions):
    """As attempts are made: the first from the project, and the others from that one. Each is
    then ready for a turn: its files are there, and its history has a checkpoint."""

    def private(record):
        record.private = True

    async def copy(session):
        first = await original if next(numbers) else None
        await session.environment.make_copy(like=first)
        times.append(time.perf_counter())
        if not first:
            original.set_result(session.copy)
        await everyone.wait()  # The agents' start is not timed.

    numbers, original = itertools.count(), asyncio.Future()
    times, everyone = [], asyncio.Barrier(COPIES)
    await asyncio.to_thread(os.sync)
    began, start = time.perf_counter(), ("idle", Person("a", "A"), "", None, None)
    made = await asyncio.gather(
        *(sessions.create(*start, adapt=private, prepare=copy) for _ in range(COPIES))
    )
    taken = max(times) - began
    for session in made:
        await session.stop()
        await session.copy.history.stop()
    return taken, [session.copy.folder for session in made]


async def measure(folder):
    root, state = folder / "project", folder / "state"
    make_project(root)
    (state / "agents").mkdir(parents=True)
    (state / "agents/idle.toml").write_text("driver = 'acp'\ncommand = ['true']")
    recorder = history.History(root, state / "history", history.Settings(), lambda _: None)
    await recorder.start()
    await recorder.refresh()
    workspace = ProjectWorkspace(root, recorder, lambda **_: asyncio.sleep(0))
    parts = workspace, Documents(root), Catalog([state], ["idle"]), Accounts(state), state
    sessions = Sessions(Services(*parts, 0, 1, 0), Enforcer(), lambda _: None)
    await sessions.open(state / "sessions.db")
    ours, theirs = [], []
    try:
        for round in range(ROUNDS):
            theirs.append(await asyncio.to_thread(worktrees, root, round))
            taken, folders = await copies(sessions)
            ours.append(taken)
    finally:
        await sessions.close()
        await recorder.stop()
    clones = can_clone(root / "src/0/0.py", state)
    work = f"Three private copies of {FILES:,} files and {sum(DATA) / 1e9:.0f} GB"
    medians = statistics.median(ours), statistics.median(theirs)
    report(
        work, medians[0], "s", "three `git worktree add`s", medians[1], ratio=0.5 if clones else 2
    )
    # The data is sparse, so where nothing is cloned, only its apparent size would show a copy.
    ways = [()] if clones else [(), ("--apparent-size",)]
    used = sum(max(disk_use(each, *way) for way in ways) for each in folders)
    report("Their new disk", used / 1e6, "MB", "the data", sum(DATA) / 1e6, ratio=0.01)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch).resolve()))
