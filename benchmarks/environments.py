"""Times a launch in each environment, and a private copy: `python -m benchmarks.environments`."""

import statistics
import subprocess
import time

from benchmarks.figures import report
from benchmarks.servers import scratch
from jupyter_agents.history import Copy
from tests.support import containers
from tests.support.server import Server

ROUNDS = 3
FILES = 5000


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def launches(server):
    """They take turns, so that the ratios survive a busy machine."""
    containers.import_base(server)
    agent = server.define("timed", driver="codex", container={"image": containers.BASE})
    times = {"project": [], "sandbox": [], "container": []}

    def launch(environment):
        chats.append(server.api.start(agent, environment=environment))
        chats[-1].wait_for("idle")

    chats = []
    for _ in range(ROUNDS + 1):
        for environment, taken in times.items():
            taken.append(timed(launch, environment))
            chats[-1].do("stop")
    plain, *others = (statistics.median(taken[1:]) for taken in times.values())
    for environment, ours in zip(("sandbox", "container"), others, strict=True):
        report(f"Codex is ready in a {environment}", ours, "s", "in the project", plain)


def copies(folder):
    for number in range(FILES):
        (file := folder / f"source/{number % 100}/{number}").parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_text(f"{number}\n" * 800)
    source, ours, theirs = folder / "source", [], []
    for number in range(ROUNDS):
        copy = Copy(folder / f"ours{number}", source, "")
        ours.append(timed(copy.fill, source, (), lambda *_: None))
        theirs.append(timed(subprocess.check_call, ["cp", "-a", source, folder / f"cp{number}"]))
    medians = statistics.median(ours), statistics.median(theirs)
    report(f"A private copy of {FILES:,} files", medians[0], "s", "`cp -a`", medians[1])


if __name__ == "__main__":
    with scratch() as (folder, model):
        with Server(folder / "server", model) as server:
            launches(server)
        copies(folder)
