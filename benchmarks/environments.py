"""Times a launch in each environment: `python -m benchmarks.environments`."""

import statistics
import time

from benchmarks.figures import report
from benchmarks.servers import scratch
from tests.support import containers
from tests.support.server import Server

ROUNDS = 3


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


if __name__ == "__main__":
    with scratch() as (folder, model), Server(folder / "server", model) as server:
        launches(server)
