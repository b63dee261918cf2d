"""Our share of the time from Send to the model's first request. The target is under 100 ms.

    python -m benchmarks.send [--files 5000] [--rounds 15] [--agent codex]

"Ours" runs from Enter in Chromium's prompt box, in a panel whose runtime started as it opened,
until the scripted model has the request. It includes saving open documents and the checkpoint,
after ten edits. "The program alone" is the same prompt written straight to another process of the
same program, in turns with ours. Our share is the median of the differences.
"""

import argparse
import asyncio
import statistics
import threading
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any
from unittest.mock import Mock

from playwright.sync_api import expect, sync_playwright

from benchmarks.figures import report
from benchmarks.history import make_project
from benchmarks.servers import Ours, processor_time, scratch
from jupyter_agents.agents.definitions import parse
from jupyter_agents.agents.drivers import DRIVERS
from jupyter_agents.agents.launch import Launch, Settings
from jupyter_agents.testing import Say, Wait
from tests.browser.lab import Lab, launch_chromium

TARGET = 0.1
STAMP = "addEventListener('keydown', () => { window.pressed = Date.now() / 1000; }, true)"


class Arrival(threading.Event):
    """Notes when the model got a request, and the server's processor time until then."""

    def __init__(self, server: int) -> None:
        super().__init__()
        self._server = server

    def set(self) -> None:
        self.time, self.busy = time.time(), processor_time(self._server)
        super().set()


def measure(
    server: Ours,
    paths: list[Path],
    options: argparse.Namespace,
    run: Callable[[Coroutine[Any, Any, None]], None],
) -> list[tuple[float, float, float]]:
    """For each round: seconds through us, seconds alone, and the server's processor seconds."""
    definition = parse("", (server.home / f".jupyter/agents/{options.agent}.toml").read_bytes())
    entry, pid = DRIVERS[definition.driver], server.process.pid
    command = entry.command(definition, server.env)
    alone = entry.load()(
        Launch(definition, command, server.env, server.root, server.root, Settings()), Mock()
    )

    def script(name: str) -> tuple[str, Arrival]:
        wait = Wait(arrival := Arrival(pid))
        wait.release()
        return server.model.script(f"Do {name}.", wait, Say(f"Did {name}.")), arrival

    rounds = []
    expect.set_options(timeout=60_000)
    run(alone.start())
    try:
        with sync_playwright() as playwright:
            lab = Lab.visit(launch_chromium(playwright), server, "Ada")
            chat = lab.start(options.agent)
            lab.page.evaluate(STAMP)
            for round in range(options.rounds):
                prompt, ours = script(f"job {round}")
                chat.box.fill(prompt)
                time.sleep(1)  # as a person would read it over
                for path in paths[round * 10 :][:10]:
                    path.write_text(f"edited = {round}\n")
                before = processor_time(pid)
                chat.box.press("Enter")
                ours.wait(60)
                chat.finishes(f"Did job {round}.")
                time.sleep(1)

                prompt, theirs = script(f"the same {round}")
                began = time.time()
                run(alone.prompt([prompt], Settings()))
                pressed = lab.page.evaluate("window.pressed")
                rounds.append((ours.time - pressed, theirs.time - began, ours.busy - before))
    finally:
        run(alone.stop())
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--agent", choices=("codex", "claude"), default="codex")
    options = parser.parse_args()

    loop = asyncio.new_event_loop()  # Playwright has this thread's.
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with scratch() as (folder, model):
        server = Ours(folder, model)
        paths = make_project(server.root, options.files)
        with server:
            rounds = measure(
                server,
                paths,
                options,
                lambda work: asyncio.run_coroutine_threadsafe(work, loop).result(),
            )

    shares = [(through - direct) * 1000 for through, direct, _ in rounds]
    work = f"Our share from Send to the model's first request, {options.files:,} files"
    report(work, statistics.median(shares), "ms", most=TARGET * 1000)
    report("The same for a runtime's first prompt", shares[0], "ms")
    print(f"The server's processor time: {statistics.mean(r[2] for r in rounds) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
