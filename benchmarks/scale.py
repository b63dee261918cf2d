"""Very large turns and very long sessions, on a real server.

    python -m benchmarks.scale [pages] [undo] [delete] [--files 50000]

Processor time is that of the server and all that it starts, until it is at rest again.
"""

import argparse
import os
import resource
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.figures import report
from benchmarks.history import Git, make_project
from benchmarks.servers import Ours, processor_time, scratch
from jupyter_agents.testing import ScriptedModel
from tests.support.client import Chat
from tests.support.waiting import until

PATIENCE = 600
FEW_TURNS, MANY_TURNS = 20, 200
LISTED = 300  # files, as the review asks for at first


@dataclass
class Cost:
    seconds: float = 0  # of processor time
    memory: float = 0  # the server's MB at its peak


def used(server: Ours) -> float:
    total = 0.0
    for process in (server.process, *server.descendants()):
        with suppress(psutil.Error):
            total += processor_time(process.pid, ended_children=True)
    return total


def wait_for_rest(server: Ours) -> float:
    """Returns the processor time so far."""
    now, before = used(server), -1.0
    while now - before > 0.1:  # An idle server still looks at its journals.
        time.sleep(1.5)
        before, now = now, used(server)
    return now


@contextmanager
def measured(server: Ours) -> Iterator[Cost]:
    cost, began, process = Cost(), wait_for_rest(server), Path(f"/proc/{server.process.pid}")
    (process / "clear_refs").write_text("5")  # The peak begins anew.
    yield cost
    cost.seconds = wait_for_rest(server) - began
    cost.memory = int((process / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def at_work(server: Ours) -> Iterator[Chat]:
    """A guarded session that has had its first turn."""
    server.wait_for_history = lambda: None
    with server:
        server.api.http.timeout = PATIENCE
        until(lambda: server.api.get("history/status")["state"] != "indexing", PATIENCE)
        chat = server.api.start(server.define_fake())
        chat.run("pass")
        assert chat.info()["guard"]["active"]
        yield chat


def delete_data(chat: Chat) -> str:
    turn = chat.prompt("sh('rm -r data')")
    while chat.info()["state"] != "idle" or chat.info()["queue"]:
        time.sleep(0.5)
    return turn


def pages(folder: Path, model: ScriptedModel, _: int) -> None:
    def time_a_page(turns: list[str]) -> float:
        times, query = [], {"after": turns[-11], "limit": 10}
        for _ in range(100):
            began = time.perf_counter()
            chat.client.http.get(f"api/agents/{chat.path}/turns", params=query).raise_for_status()
            times.append(time.perf_counter() - began)
        return statistics.median(times) * 1000

    with at_work(Ours(folder, model)) as chat:
        turns, times = [], []
        for count in (FEW_TURNS, MANY_TURNS):
            while len(turns) < count:
                turns += [chat.prompt(f"say('Done.') # {'words ' * 1000}") for _ in range(10)]
                chat.finish(turns[-1])
            times.append(time_a_page(turns))
    work = f"A page of ten turns, of {MANY_TURNS}"
    report(work, times[1], "ms", f"of {FEW_TURNS}", times[0], 1.25)


def undo(folder: Path, model: ScriptedModel, count: int) -> None:
    def children() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    server = Ours(folder, model)
    files = make_project(server.root / "data", count)
    git = Git(server.root, folder / "git")
    git.commit()
    shutil.rmtree(server.root / "data")
    os.sync()
    began = children()
    git.run("checkout", "-q", "--", "data")
    peer = children() - began
    with at_work(server) as chat:
        turn = delete_data(chat)
        os.sync()
        with measured(server) as cost:
            assert chat.do("review/undo", turns=[turn], fold=LISTED)["complete"]
    git.run("diff", "--quiet")
    work = f"Processor time to undo `rm -r` of {len(files):,} files"
    report(work, cost.seconds, "s", "`git checkout`", peer, 1)


def delete(folder: Path, model: ScriptedModel, count: int) -> None:
    costs = []
    for size in (count, 4 * count):
        server = Ours(folder / str(size), model)
        for number in range(size):
            if number % 100 == 0:
                (inner := server.root / f"data/p{number // 5000}/m{number // 100}").mkdir(
                    parents=True
                )
            (inner / f"f{number}.csv").write_text(f"{number}\n")
        with at_work(server) as chat:
            with measured(server) as cost:
                turn = delete_data(chat)
            costs.append(cost)
            if size > count:
                sizes = sizes_of_views(chat, turn, size)
    work = f"An agent's `rm -r` of {size:,} files"
    report(f"{work}: processor time", cost.seconds, "s", f"{count:,}", costs[0].seconds, 4.4)
    report("The server's memory at the peak", cost.memory, "MB", most=300)
    for view, length in sizes.items():
        report(f"What {view} loads of that turn", length / 1e6, "MB", most=0.2)


def sizes_of_views(chat: Chat, turn: str, count: int) -> dict[str, int]:
    ask, path = chat.client.request, chat.path
    card = ask("get", f"{path}/turns/{turn}", params={"changes": LISTED})
    review = ask("get", f"{path}/review", params={"turn": turn, "limit": LISTED})
    body = {"turns": [turn], "preview": True, "fold": LISTED}
    dialog = ask("post", f"{path}/review/undo", json=body)
    assert card.json()["total"] == review.json()["progress"]["files"] == count
    assert sum(action["folded"] or 1 for action in dialog.json()["actions"]) == count
    replies = {"the card": card, "the review": review, "the Undo dialog": dialog}
    return {view: len(reply.content) for view, reply in replies.items()}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pages, undo, delete)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--files", type=int, default=50_000)
    options = parser.parse_args()
    for name in options.parts or parts:
        with scratch() as (folder, model):
            parts[name](folder, model, options.files)
