"""Guarded turns in a large project, beside those in a small one and beside a shadow git repository.

    python -m benchmarks.history_turns [--files 50000] [--rounds 9] [--agent codex]

The real agent writes one line into a file, on a real server whose model answers at once. A turn
lasts from its prompt until a viewer hears of its end, and the median counts.
"""

import argparse
import asyncio
import random
import statistics
import time
from pathlib import Path

from benchmarks.figures import report
from benchmarks.history import ADA, Git, make_project, timed
from benchmarks.servers import scratch
from jupyter_agents.history import History, Settings
from jupyter_agents.history.records import TurnRef
from jupyter_agents.testing import Run, Say
from tests.support.client import ENDED, Chat, changes
from tests.support.server import Server

FEW = 500
REST = 1.0  # seconds between two turns, in which the last one's scan ends


class Unindexed(Server):
    """It is used as soon as it listens."""

    def wait_for_history(self) -> None:
        pass


def one_line(server: Server, chat: Chat, file: Path) -> float:
    """The milliseconds of a turn."""
    path, line = str(file.relative_to(server.root)), f"value = {time.time_ns()}"
    prompt = server.model.script(f"Set {line}.", Run(f"echo '{line}' > {path}"), Say("Done."))
    socket, times = server.api.socket(), list[float]()
    socket.send(subscribe=chat.id, after=len(chat.events()))
    with timed(times):
        turn = chat.prompt(prompt)
        socket.receive(lambda news: any(map(_ends_turn, news.get("events", ()))))
    socket.close()
    assert chat.info()["guard"]["active"] and changes(chat.turn(turn)) == {path: "modified"}
    return times[0]


def _ends_turn(event: dict) -> bool:
    return event["type"] == "turn" and event["state"] in ENDED


def chat_on(server: Server, agent: str) -> Chat:
    return server.api.start(server.define("free", driver=agent, permissions="auto"))


async def checkpoints(root: Path, store: Path, files: list[Path], git: Git, rounds: int) -> None:
    history = History(root, store, Settings(), lambda _: None)
    await history.start()
    await history.refresh()
    ours, wholes, gits, chance = [], [], [], random.Random(0)
    for round in range(rounds):
        await asyncio.sleep(REST)
        for path in chance.sample(files, 10):
            path.write_bytes(path.read_bytes() + b"# edited\n")
        with timed(wholes):
            with timed(ours):
                await history.begin_turn(TurnRef("session", str(round), "Codex", "", ADA, True))
            while history.scan_owed:
                await asyncio.sleep(0.002)
        await history.end_turn(str(round))
        with timed(gits):
            git.commit()
    await history.stop()
    work = f"The checkpoint before a guarded turn, {len(files):,} files"
    report(work, statistics.median(ours), "ms", "git", statistics.median(gits), 0.1)
    work = "The same with its scan, which no turn waits for"
    report(work, statistics.median(wholes), "ms", "git", statistics.median(gits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--agent", choices=("codex", "claude"), default="codex")
    options = parser.parse_args()

    with scratch() as (folder, model):
        small, large = Server(folder / "small", model), Unindexed(folder / "large", model)
        files = {small: make_project(small.root, FEW)}
        files[large] = make_project(large.root, options.files)
        first, gits = list[float](), list[float]()
        with timed(gits):
            git = Git(large.root, folder / "git")
            git.commit()
        with large:
            with timed(first):
                chats = {large: chat_on(large, options.agent)}
                chats[large].wait_for("idle")  # An agent starts as its panel opens.
                ours = one_line(large, chats[large], files[large][-1])
            work = f"The first turn in a new project of {options.files:,} files"
            beside = "git's first commit"
            report(work, ours, "ms", beside, gits[0], 0.1)
            report("The same with the agent's start", first[0], "ms", beside, gits[0])
            Server.wait_for_history(large)
            with small:
                chats[small] = chat_on(small, options.agent)
                times = {server: list[float]() for server in chats}
                for round in range(options.rounds + 1):
                    for server, chat in chats.items():
                        time.sleep(REST)
                        times[server].append(one_line(server, chat, files[server][round]))
        ours, few = (statistics.median(times[server][1:]) for server in (large, small))
        report(f"A one-line turn, {options.files:,} files", ours, "ms", f"{FEW} files", few, 2)
        asyncio.run(checkpoints(large.root, folder / "store", files[large], git, options.rounds))


if __name__ == "__main__":
    main()
