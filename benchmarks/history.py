"""History beside a shadow git repository (`git add -A && git commit`), as ratios from one run.

    python -m benchmarks.history [speed] [notebook] [footprint] [--files 5000 50000] [--rounds 3]

The two take turns, and each one's best round counts.
"""

import argparse
import asyncio
import base64
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.figures import report
from benchmarks.servers import processor_time
from jupyter_agents.core.records import Person
from jupyter_agents.history import History, Settings

ADA = Person("ada", "Ada")
IDLE = 120  # seconds, enough to take in one of the scans that check on the watcher


class Git:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.run("init", "-q")

    def run(self, *arguments: str) -> None:
        options = ["user.name=a", "user.email=a@example.org", "gc.auto=0", "maintenance.auto=0"]
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        env |= {"GIT_DIR": str(self.folder), "GIT_WORK_TREE": str(self.root)}
        command = ["git", *(part for option in options for part in ("-c", option)), *arguments]
        subprocess.run(command, cwd=self.root, env=env, check=True)

    def commit(self) -> None:
        self.run("add", "-A")
        self.run("commit", "-qm", "checkpoint")


@contextmanager
def timed(results: list[float]):
    began = time.perf_counter()
    yield
    results.append((time.perf_counter() - began) * 1000)


def disk(folder: Path) -> float:
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) * 512 / 1e6


def make_project(root: Path, count: int) -> list[Path]:
    """Distinct files of real source text, 4 KB at the median, twenty to a folder."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text, chance, made = b"".join(path.read_bytes() for path in sources), random.Random(0), []
    for number in range(count):
        made.append(root / f"p{number // 1000}" / f"m{number // 20}" / f"f{number}.py")
        made[-1].parent.mkdir(parents=True, exist_ok=True)
        size = min(int(chance.lognormvariate(8.3, 1.1)), 500_000)
        start = chance.randrange(len(text) - size)
        made[-1].write_bytes(b"# %d\n" % number + text[start : start + size])
    os.sync()
    return made


async def started(root: Path, folder: Path) -> History:
    news = asyncio.Event()
    history = History(root, folder, Settings(), lambda _: news.set())
    await history.start(watch=False)
    while history.status().state == "indexing":
        await news.wait()
        news.clear()
    assert history.status().state == "ready", history.status()
    return history


async def speed(base: Path, files: list[Path], rounds: int) -> dict[str, float]:
    root, ours, gits = base / "project", [], []
    for round in range(rounds):
        for folder in ("store", "git"):
            shutil.rmtree(base / folder, ignore_errors=True)
        with timed(gits):
            git = Git(root, base / "git")
            git.commit()
        os.sync()
        with timed(ours):
            history = await started(root, base / "store")
        if round < rounds - 1:
            await history.stop()
    report(f"First indexing, {len(files):,} files", first := min(ours), "ms", "git", min(gits), 0.5)
    ours, gits, chance = [], [], random.Random(0)
    for _ in range(5 * rounds):
        for path in chance.sample(files, 10):
            path.write_bytes(path.read_bytes() + b"# edited\n")
        with timed(gits):
            git.commit()
        with timed(ours):
            await history.checkpoint("", ADA)
    await history.stop()
    work = f"A checkpoint by full scan after ten edits, {len(files):,} files"
    report(work, min(ours), "ms", "git", min(gits), 0.8)
    return {"First indexing": first, "A checkpoint": min(ours)}


async def notebook(base: Path, rerun: bool) -> None:
    """200 saves of 100 cells with a plot each. One cell is edited, and perhaps run again."""
    chance, root = random.Random(0), base / "project"
    root.mkdir()

    def plot() -> list[dict]:
        data = {"image/png": base64.b64encode(chance.randbytes(37_300)).decode()}
        return [{"data": data, "metadata": {}, "output_type": "display_data"}]

    blank = {"cell_type": "code", "execution_count": 1, "metadata": {}}
    cells = [blank | {"id": f"c{n}", "outputs": plot(), "source": []} for n in range(100)]
    git, history = Git(root, base / "git"), await started(root, base / "store")
    for number in range(200):
        cell = chance.choice(cells)
        cell["source"] = [f"plot({number})"]
        if rerun:
            cell["outputs"] = plot()
        document = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
        (root / "plots.ipynb").write_text(json.dumps(document, indent=1))
        history.note_save("plots.ipynb", ADA)
        await history.refresh()
        git.commit()
    await history.prune()
    assert len((await history.versions("plots.ipynb")).versions) == 200
    await history.stop()
    ours, loose = disk(base / "store"), disk(base / "git")
    git.run("gc", "-q")
    packed = disk(base / "git")
    work = f"200 saves of a 5 MB notebook, one cell {'run again' if rerun else 'edited'}"
    report(work, ours, "MB", "git", loose, 0.05)
    report("The same after `git gc`", ours, "MB", "git", packed, 1)


async def footprint(base: Path) -> None:
    """In a fresh process, with a 200 MB file among the rest, and the watcher on."""
    process, bare = psutil.Process(), psutil.Process().memory_info().rss
    history = History(base / "project", base / "watched", Settings(), lambda _: None)
    await history.start()
    peak, settled = bare, float("inf")
    while time.monotonic() < settled:
        await asyncio.sleep(0.01)
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
        if history.status().state != "indexing":
            settled = min(settled, time.monotonic() + 3)
    idle = processor_time(process.pid, ended_children=True)  # They share its scans.
    await asyncio.sleep(IDLE)
    idle = (processor_time(process.pid, ended_children=True) - idle) / IDLE
    work = f"Memory at the peak, {history.status().files:,} files and 200 MB in one"
    report(work, (peak - bare) / 1e6, "MB", most=200)
    report(f"Watching them for {IDLE} idle seconds", idle * 100, "% of a core", most=1)
    await history.stop()


async def main(options: argparse.Namespace) -> None:
    parts = options.parts or ["speed", "notebook", "footprint"]
    times = {}
    for count in options.files if {"speed", "footprint"} & {*parts} else ():
        with tempfile.TemporaryDirectory() as folder:
            files = make_project(Path(folder, "project"), count)
            if "speed" in parts:
                times[count] = await speed(Path(folder), files, options.rounds)
            if "footprint" in parts and count == max(options.files):
                with open(Path(folder, "project", "data.bin"), "wb") as data:
                    data.writelines(os.urandom(1_000_000) for _ in range(200))
                subprocess.run(
                    [sys.executable, "-m", __spec__.name, "--footprint-of", folder], check=True
                )
    for few, many in itertools.pairwise(times):
        for work, ours in times[many].items():
            title, beside = f"{work}, {many / few:g} times the files", f"{few:,} files"
            report(title, ours, "ms", beside, times[few][work], 1.2 * many / few)
    for rerun in (True, False) if "notebook" in parts else ():
        with tempfile.TemporaryDirectory() as folder:
            await notebook(Path(folder), rerun)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="speed, notebook or footprint; all by default")
    parser.add_argument("--files", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--footprint-of", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    asyncio.run(footprint(options.footprint_of) if options.footprint_of else main(options))
