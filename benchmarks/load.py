"""What our work costs everyone else: other requests, other viewers, and JupyterLab's start.

    python -m benchmarks.load [status] [viewers] [page] [--files 50000] [--rounds 25]

`/api/status` is asked every 10 ms. Each viewer has one WebSocket and follows all eight sessions.
JupyterLab's load time runs from the request to its restored layout, with an empty cache.
"""

import argparse
import asyncio
import json
import statistics
import time

import psutil
from playwright.sync_api import sync_playwright
from tornado.httpclient import HTTPRequest
from tornado.websocket import websocket_connect

from benchmarks.figures import percentile, report
from benchmarks.history import make_project
from benchmarks.servers import Ours, Stock, scratch
from tests.browser.lab import launch_chromium
from tests.support.server import TOKEN
from tests.support.terminal import Terminal

SESSIONS, VIEWERS, RATE, SECONDS = 8, 50, 10, 15
RESTORED = "window.jupyterapp?.restored.then(() => performance.now())"
# Each chunk says when it was written. The padding soon fills a stalled viewer's buffers.
STREAM = f"""
wait_for("go")
for n in range({RATE * SECONDS}):
    say(f"{{time.time()}}|" + "x" * 8000)
    time.sleep({1 / RATE})
say("0|end.")
"""


def status_p99(server, going) -> float:
    waits = []
    while going():
        for _ in range(20):
            began = time.perf_counter()
            server.api.http.get("api/status").raise_for_status()
            waits.append(time.perf_counter() - began)
            time.sleep(0.01)
    return percentile(waits, 99) * 1000


def lasting(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def status(folder, model, options):
    server = Ours(folder, model)
    make_project(server.root, options.files)
    server.wait_for_history = lambda: None
    with server:
        api, found = server.api, {}
        found["first indexing"] = status_p99(
            server, lambda: api.get("history/status")["state"] == "indexing"
        )
        time.sleep(3)
        idle = status_p99(server, lasting(8))
        chat = api.start(server.define_fake())
        chat.run("pass")
        turn = chat.prompt(
            "for _ in range(20): [say(f'{n} ') for n in range(5000)]; time.sleep(0.2)"
        )
        found["bursts of 5,000 chunks"] = status_p99(server, lambda: chat.info()["state"] != "idle")
        assert chat.finish(turn)["state"] == "completed"
        shell = Terminal.shell(api)
        shell.type("yes\r")
        found["a terminal's flood"] = status_p99(server, lasting(8))
    for work, ours in found.items():
        report(f"`/api/status` during {work}, p99", ours, "ms", "idle", idle, most=50)


async def watch(server, chats, stalled: asyncio.Event | None) -> list[float]:
    address = f"ws{server.url.removeprefix('http')}api/agents/ws"
    request = HTTPRequest(address, headers={"Authorization": f"token {TOKEN}"})
    socket = await websocket_connect(request, max_message_size=1 << 30)
    last, ended, late = {chat.id: 0 for chat in chats}, 0, []
    for id in last:
        await socket.write_message(json.dumps({"subscribe": id, "after": 0}))
    if stalled:
        await stalled.wait()
    while ended < len(chats):
        message, now = json.loads(await socket.read_message()), time.time()
        for event in message["events"]:
            last[message["session"]] += 1
            assert event["seq"] == last[message["session"]], "A gap, or a double."
            if event["type"] == "text":
                ended += event["text"].endswith("|end.")
                if written := float(event["text"].partition("|")[0]):
                    late.append(now - written)
    socket.close()
    return late


async def audience(server, stall: bool) -> tuple[float, float]:
    """The readers' p95, and the server's growth at its peak."""
    chats = [server.api.start("fake") for _ in range(SESSIONS)]
    for chat in chats:
        chat.prompt(STREAM)
        chat.wait_for("working")
    resumed, process = asyncio.Event(), psutil.Process(server.process.pid)
    first = asyncio.create_task(watch(server, chats, resumed if stall else None))
    others = asyncio.gather(*(watch(server, chats, None) for _ in range(VIEWERS - 1)))
    await asyncio.sleep(2)
    peak = before = process.memory_info().rss
    (server.root / "go").touch()
    while not (await asyncio.wait([others], timeout=0.2))[0]:
        peak = max(peak, process.memory_info().rss)
    resumed.set()
    await first  # It catches up, with no gap either.
    (server.root / "go").unlink()
    for chat in chats:
        chat.do("stop")
    return percentile([t for late in others.result() for t in late], 95) * 1000, (
        peak - before
    ) / 1e6


def viewers(folder, model, options):
    with Ours(folder, model) as server:
        server.define_fake()
        (usual, _), (late, grown) = (
            asyncio.run(audience(server, stall)) for stall in (False, True)
        )
    work = f"{SESSIONS} sessions to {VIEWERS} viewers, one of them stalled"
    report(f"{work}: the others' p95", late, "ms", "none stalled", usual, 1.25)
    report("The server's growth meanwhile", grown, "MB", most=20)


def page(folder, model, options):
    with Ours(folder / "ours", model) as ours, Stock(folder / "stock", model) as stock:
        times = {ours: [], stock: []}
        with sync_playwright() as playwright:
            browser = launch_chromium(playwright)
            for round in range(options.rounds + 1):
                for server, found in times.items():
                    with browser.new_page() as tab:
                        tab.goto(server.lab_url(f"/workspaces/w{round}"), wait_until="commit")
                        found.append(tab.wait_for_function(RESTORED, polling=50).json_value())
    ours, stock = (statistics.median(found[1:]) for found in times.values())
    report("JupyterLab's load time", ours, "ms", "without us", stock, 1.05)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (status, viewers, page)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    for name in options.parts or parts:
        with scratch() as (folder, model):
            parts[name](folder, model, options)
