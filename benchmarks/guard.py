"""Times work under the guard, beside the same work without it: `python -m benchmarks.guard`."""

import asyncio
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.figures import report
from jupyter_agents.agents.guard import places
from jupyter_agents.agents.guard.link import GuardLink
from jupyter_agents.agents.guard.setting import Setting
from jupyter_agents.agents.processes.json_lines import Process
from jupyter_agents.testing import Run, Say, ScriptedModel
from tests.support.server import Server

FILES = 5000
CALLS = 10_000
BESIDE = "unguarded"
KINDS = {
    "making a folder": "os.mkdir(f'{n}')",
    "writing a new file": "os.close(os.open(f'{n}', os.O_WRONLY | os.O_CREAT))",
    "deleting a file": "os.unlink(f'{n}')",
}


class Cost(NamedTuple):
    seconds: float
    processor: float  # seconds, the supervisor's included
    memory: float  # the supervisor's own MB, at the end


class Listener:
    async def history_has(self, path, status):
        return False

    async def consent(self, loss):
        raise AssertionError(loss)

    def fault_changed(self):
        raise AssertionError("The guard is not working.")


async def supervised(folder, command, guarded):
    """Run a shell command in the project as one turn, with the real supervisor and journal."""

    def processor():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    project, state = folder / "project", folder / "state"
    (history := state / "history").mkdir(parents=True, exist_ok=True)
    env = {"HOME": str(folder / "home"), "PATH": os.defpath}
    setting = Setting(
        project=str(project),
        state=str(state),
        history=str(history),
        zoning=places.zoning(project, state, [], env),
        largest_copy=1 << 30,
        contained=False,
    )
    link = GuardLink(setting, Listener()) if guarded else None
    script = f"echo {{}}; read _; ({command}) >&2 && echo {{}} && read _"
    used, began = processor(), time.perf_counter()
    process = await Process.start(["sh", "-c", script], project, env, link)
    await process.receive()
    if link:
        await link.begin_turn("turn")
    await process.write("\n")
    assert await process.receive() is not None, await process.exited
    seconds = time.perf_counter() - began
    (supervisor,) = psutil.Process().children()
    memory = supervisor.memory_full_info().uss / 1e6
    await process.write("\n")
    await process.exited
    shutil.rmtree(state)
    return Cost(seconds, processor() - used, memory)


def compare(folder, command, rounds, before=lambda: None):
    """The best cost with the guard, and without. They take turns."""
    costs = {True: [], False: []}
    for number in range(rounds):
        for guarded in (True, False) if number % 2 else (False, True):
            before()
            os.sync()
            costs[guarded].append(asyncio.run(supervised(folder, command, guarded)))
    return [Cost(*map(min, zip(*found, strict=True))) for found in costs.values()]


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def show(work, ours, plain, idle, ratio=None):
    """Without the supervisor's start and end, which a runtime pays once."""
    for field, words in (("seconds", work), ("processor", "The processor time for it")):
        net = [
            getattr(a, field) - getattr(b, field) for a, b in zip((ours, plain), idle, strict=True)
        ]
        report(words, net[0], "s", BESIDE, net[1], ratio=ratio if field == "seconds" else None)


def calls(folder, idle):
    project = folder / "project"

    def fill():
        empty(project)
        for number in range(CALLS):
            (project / str(number)).write_text("old")

    for kind, call in KINDS.items():
        command = f'{sys.executable} -ISc "import os\nfor n in range({CALLS}): {call}"'
        prepare = fill if "unlink" in call else lambda: empty(project)
        costs = zip(compare(folder, command, 3, prepare), idle, strict=True)
        ours, plain = ((cost.processor - base.processor) * 1000 / CALLS for cost, base in costs)
        report(f"Processor time for {kind}", ours, "ms", BESIDE, plain, most=0.15)


def pip(folder, idle):
    project, command = folder / "project", [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*command, "download", "--dest", folder / "wheels", "pandas"], check=True)

    def new_environment():
        empty(project)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / "env"], check=True)

    install = f"--python env/bin/python install --no-index --find-links {folder}/wheels pandas"
    ours, plain = compare(folder, f"{' '.join(command)} {install}", 2, new_environment)
    show("`pip install pandas`", ours, plain, idle, 1.3)
    report("The supervisor's memory after it", ours.memory, "MB", BESIDE, plain.memory, most=10)


def write_sources(project, version):
    for number in range(FILES):
        (file := project / f"{number % 100}/{number}.py").parent.mkdir(exist_ok=True)
        file.write_text(f"{version} = {number}\n" * 300)


def checkout(folder, idle):
    empty(project := folder / "project")

    def git(*arguments):
        who = ("-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "gc.auto=0")
        subprocess.run(["git", *who, *arguments], cwd=project, check=True, capture_output=True)

    git("init")
    for version in ("old", "new"):
        write_sources(project, version)
        git("add", ".")
        git("commit", "--message", version)
        git("tag", version)
    costs = compare(folder, "git checkout --quiet new", 3, lambda: git("checkout", "old"))
    show(f"`git checkout` that rewrites {FILES:,} files", *costs, idle)


def reads(folder):
    """A whole turn of the real Codex, on a real server."""
    commands = ["grep -rc 4999 . | sort | tail -3", "find . -name '*.py' | wc -l", "ls -R | tail"]
    commands += [f"sed -n 1,80p {number}/{number}.py" for number in range(7)]
    with ScriptedModel() as model:
        server = Server(folder / "server", model)
        write_sources(server.root, "value")
        with server:
            agents = [
                server.define(f"guard-{on}".lower(), driver="codex", guard=on)
                for on in (True, False)
            ]
            chats = {server.api.start(agent): [] for agent in agents}
            for number in range(16):
                for chat, times in list(chats.items())[:: 1 if number % 2 else -1]:
                    steps = (*map(Run, commands), Say("Read."))
                    prompt = model.script(f"Read, {number} {chat.id}.", *steps)
                    began = time.perf_counter()
                    assert chat.run(prompt)["reply"] == "Read."
                    times.append(time.perf_counter() - began)
            assert [chat.info()["guard"]["active"] for chat in chats] == [True, False]
    ours, plain = (statistics.median(times[1:]) for times in chats.values())
    report("A turn of Codex with ten commands that read", ours, "s", BESIDE, plain, ratio=1.02)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        empty((folder := Path(scratch)) / "project")
        idle = compare(folder, ":", 8)
        report(
            "The supervisor's start", idle[0].seconds * 1000, "ms", BESIDE, idle[1].seconds * 1000
        )
        for part in (calls, pip, checkout):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(folder, idle)
        if "reads" in sys.argv[1:] or len(sys.argv) == 1:
            reads(folder)
