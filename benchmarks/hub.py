"""What a class costs: `python -m benchmarks.hub [--students 10] [--starts 7] [--agent codex]`.

First what we add to a server that runs no agent, then students' servers on a real Hub, each
running a turn at once, and from those a sizing table.
"""

import argparse
import contextlib
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.figures import report
from benchmarks.servers import Ours, processor_time, scratch
from jupyter_agents.testing import Say, Write
from tests.support.client import changes
from tests.support.hub import Hub
from tests.support.waiting import until

MB = 1e6
CLASS = 200


def family(pid):
    return [process := psutil.Process(pid), *process.children(recursive=True)]


def memory(pid):
    """Resident MB with its children. Pages that processes share count for each of them."""
    total = 0
    for process in family(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / MB


def cpu(pid):
    """Processor seconds so far, with its children's."""
    total = 0
    for process in family(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += processor_time(process.pid, ended_children=True)
    return total


class Timed(Ours):
    """Notes when it first answered a request."""

    def wait_for_history(self):
        self.answered = (time.perf_counter(), cpu(self.process.pid))
        if not self.without_us:
            super().wait_for_history()


def start_up(folder, model, rounds):
    """The two take turns, so that the ratio survives a busy machine."""
    runs = {False: [], True: []}
    for _ in range(rounds + 1):
        for without_us, results in runs.items():
            off = ["--ServerApp.jpserver_extensions=jupyter_agents=False"] * without_us
            server = Timed(folder / str(without_us), model, *off)
            server.without_us, began = without_us, time.perf_counter()
            try:
                at, used = server.start().answered
                loaded = server.api.http.get("api/agents/status").is_success
                assert loaded != without_us
                results.append((at - began, used, memory(server.process.pid)))
            finally:
                server.stop()
    ours, theirs = ([statistics.median(c) for c in zip(*r[1:], strict=True)] for r in runs.values())
    report("A server's start, until it answers", ours[0], "s", "without us", theirs[0], 1.1)
    report("Its processor time", ours[1], "s", "without us", theirs[1])
    report("Its memory with no agent", ours[2], "MB", "without us", theirs[2], most=40)


def a_class(hub, model, students, agent):
    with ThreadPoolExecutor(students) as pool:
        names = [hub.add(f"student{number}") for number in range(students)]
        servers = list(pool.map(hub.spawn, names))
        pids = [server.process.pid for server in servers]
        idle, before = [memory(pid) for pid in pids], sum(map(cpu, pids))
        prompt = model.script("Write it.", Write("answer.py", "print(42)\n"), Say("Done. " * 200))

        def take_turn(server):
            began, peak = time.perf_counter(), 0
            chat = server.api.start(agent)
            turn = chat.prompt(prompt)

            def ended():
                nonlocal peak
                peak = max(peak, memory(server.process.pid))
                time.sleep(0.2)  # Asking costs the server CPU too.
                return chat.turn(turn)["state"] not in ("queued", "running")

            until(ended, timeout=300)
            assert changes(chat.turn(turn)) == {"answer.py": "added"}
            return time.perf_counter() - began, max(peak, memory(server.process.pid))

        times, peaks = zip(*pool.map(take_turn, servers), strict=True)
    used = (sum(map(cpu, pids)) - before) / students
    report(f"{students} students' servers each launch {agent} for a turn; slowest", max(times), "s")
    report("Processor time for each", used, "s")
    report("Memory of each, idle", max(idle), "MB")
    report("Memory of each with its agent, at the peak", max(peaks), "MB")
    print(f"For {CLASS} students, before their kernels and data:")
    for online, with_agent in ((0.25, 0.25), (1, 0.25), (1, 1)):
        each = (online - with_agent) * max(idle) + with_agent * max(peaks)
        print(f"  {online * CLASS:.0f} online, {with_agent * CLASS:.0f} with an agent:", end=" ")
        print(f"{each * CLASS / 1000:.0f} GB, and", end=" ")
        print(f"{with_agent * CLASS * used / 60:.1f} cores if those all launch within a minute")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=10)
    parser.add_argument("--starts", type=int, default=7)
    parser.add_argument("--agent", choices=("codex", "claude"), default="codex")
    arguments = parser.parse_args()
    with scratch() as (folder, model):
        if arguments.starts:
            start_up(folder, model, arguments.starts)
        if arguments.students:
            hub = Hub(folder / "hub", model)
            try:
                a_class(hub.start(), model, arguments.students, arguments.agent)
            finally:
                hub.stop()


if __name__ == "__main__":
    main()
