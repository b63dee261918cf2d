"""Times the hand-in and the project's report after 2,000 turns: `python -m benchmarks.reports`."""

import time

from benchmarks.figures import report
from benchmarks.servers import scratch
from tests.support.server import Server

TURNS, FILES, QUEUED = 2000, 20, 20


def fill(server):
    """Each turn adds a line to one of the files, and every hundredth is undone."""
    chat = server.api.start("fake")
    for start in range(0, TURNS, QUEUED):
        ids = [
            chat.prompt(f"open('f{n % FILES}.py', 'a').write('x{n} = {n}\\n'); say('Added {n}.')")
            for n in range(start, start + QUEUED)
        ]
        last = chat.finish(ids[-1])
        if start % 100 == 0:
            chat.undo(last)
    return chat.path


def measure(server, session):
    for work, route, most in (("hand-in", f"{session}/hand-in", 2), ("report", "report/page", 5)):
        began = time.perf_counter()
        server.api.http.get(f"api/agents/{route}").raise_for_status()
        report(f"The {work} after {TURNS:,} turns", time.perf_counter() - began, "s", most=most)


if __name__ == "__main__":
    with scratch() as (folder, model):
        server = Server(folder, model)
        server.define_fake()
        with server:
            measure(server, fill(server))
