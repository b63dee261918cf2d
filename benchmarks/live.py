"""Open documents under an agent's writes, beside stock jupyter-collaboration in the same run.

    python -m benchmarks.live [--races 500] [--rounds 15] [--at-once 24]

"Races" are seeded: a person types while an agent reads the file and writes it back changed, in
scripts and notebooks, and half of the writes are aimed at the autosave. "Write to screen" runs
from a write on disk to the frame in Chromium that shows it. Both servers have their defaults.
"""

import argparse
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import astuple
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.figures import report
from benchmarks.servers import Ours, Stock, scratch
from tests.browser.lab import Lab, launch_chromium
from tests.support import notebooks, races
from tests.support.editor import Editor
from tests.support.server import Server

SAVE_DELAY, PATIENCE = 1.0, 6.0
FORGETFUL = "--YDocExtension.document_cleanup_delay=2"

# `shown` resolves to the time, in seconds, just after the first frame that has the text.
WATCH = """text => {
  window.shown = new Promise(resolve => {
    const look = () => jupyterapp.shell.currentWidget.node.textContent.includes(text)
      ? setTimeout(() => resolve(Date.now() / 1000))
      : requestAnimationFrame(look);
    look();
  });
}"""


def run_races(servers: dict[str, Server], count: int, at_once: int) -> None:
    for server in servers.values():  # Stock cannot make its store for two documents at once.
        (server.root / "first.txt").touch()
        Editor(server.api, "first.txt").close()
    pool = ThreadPoolExecutor(at_once)
    started = {
        (name, seed): pool.submit(races.race, server, server.api, seed, SAVE_DELAY, PATIENCE)
        for seed in range(count)
        for name, server in servers.items()
    }
    try:
        wait(started.values())
    except KeyboardInterrupt:  # Report those that have run.
        pool.shutdown(cancel_futures=True)
    ran = {key: race for key, race in started.items() if not race.cancelled()}
    results = {key: race.result() for key, race in ran.items() if not race.exception()}
    print("\nRaces: typing lost / agent's edit lost / half-written file read")
    kinds = ["notebook, typing", "script, typing", "notebook, autosave", "script, autosave"]
    for kind, title in [*enumerate(kinds), (None, "all")]:
        row = []
        for name in servers:
            found = [
                astuple(r) for (n, s), r in results.items() if n == name and kind in (None, s % 4)
            ]
            sums = " / ".join(str(sum(column)) for column in zip(*found, strict=True))
            row.append(f"{name} {sums} of {len(found)}".ljust(30))
        print(f"  {title:20}", *row)
    for name, seed in ran.keys() - results.keys():
        print(f"  {name}, seed {seed}, could not be run: {ran[name, seed].exception()!r}")
    ours = {seed: results.get((name, seed)) for name, seed in ran if name == "ours"}
    if bad := [seed for seed, result in ours.items() if not result or any(astuple(result))]:
        print("  Our seeds that failed:", bad)
    stock = [result for (name, _), result in results.items() if name == "stock"]
    lossy = sum(any(astuple(result)) for result in stock)
    report(
        f"Of {len(ours)} races, those that lost something",
        len(bad),
        "",
        f"stock, of {len(stock)}",
        lossy,
        0,
    )


def write(file: Path, lines: int, word: str) -> None:
    sources = [word, *(f"value_{n} = compute({n})" for n in range(1, lines))]
    if file.suffix == ".ipynb":
        notebooks.write(file, *sources, metadata={})
    else:
        file.write_text("\n".join(sources) + "\n")


def time_writes(labs: dict[str, tuple[Server, Lab]], name: str, lines: int, rounds: int):
    times: dict[str, list[float]] = {side: [] for side in labs}
    for server, lab in labs.values():
        write(server.root / name, lines, "first")
        lab.command("docmanager:open", path=name, kernelPreference={"shouldStart": False})
        lab.page.evaluate(WATCH, "first")
        lab.page.evaluate("shown")
    rng = random.Random(0)
    for round in range(rounds):
        for side, (server, lab) in labs.items():
            lab.page.evaluate(WATCH, word := f"round_{round}_done")
            time.sleep(1.2 + rng.random())  # Past stock's autosave, and anywhere in its polling.
            write(server.root / name, lines, word)
            written = time.time()
            times[side].append(lab.page.evaluate("shown") - written)
    return {side: statistics.median(found) for side, found in times.items()}


def run_screens(servers: dict[str, Server], rounds: int) -> None:
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        labs = {
            name: (server, Lab.visit(browser, server, "Ada")) for name, server in servers.items()
        }
        for name, lines in (("script.py", 50), ("notebook.ipynb", 20)):
            found = time_writes(labs, name, lines, rounds)
            ours, stock = found["ours"] * 1000, found["stock"] * 1000
            report(
                f"From a write to the screen, a {Path(name).stem}", ours, "ms", "stock", stock, 0.2
            )
        # Stock compares such a file byte by byte, and does not answer meanwhile.
        long, longer = (
            time_writes({"ours": labs["ours"]}, f"long{lines}.py", lines, rounds)["ours"] * 1000
            for lines in (20_000, 200_000)
        )
        report("The same, one line of 20,000", long, "ms", most=200)
        report("The same, one line of 200,000", longer, "ms", "20,000 lines", long, 12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--races", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--at-once", type=int, default=24)
    options = parser.parse_args()
    with (
        scratch() as (folder, model),
        Ours(folder / "ours", model, FORGETFUL) as ours,
        Stock(folder / "stock", model, FORGETFUL) as stock,
    ):
        servers = {"ours": ours, "stock": stock}
        if options.rounds:
            run_screens(servers, options.rounds)
        if options.races:
            run_races(servers, options.races, options.at_once)


if __name__ == "__main__":
    main()
