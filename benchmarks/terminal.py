"""A terminal session beside Jupyter's own terminal, in one server and one Chromium page.

    python -m benchmarks.terminal [--rounds 3] [--megabytes 50] [--keys 300] [--no-browser]

Times run from a key given to xterm.js until xterm.js has taken in the awaited output. The two
terminals take turns, and each figure is a median. Both are also measured at the WebSocket
alone, where nothing is drawn.
Our panel skips output that it cannot draw in time, while Jupyter's draws all of it.
"""

import argparse
import json
import statistics
import time

import psutil
import websocket
from playwright.sync_api import sync_playwright

from benchmarks.figures import report
from benchmarks.servers import scratch
from tests.browser.lab import Lab, launch_chromium
from tests.support.server import Server
from tests.support.terminal import SHELL, Terminal

LINE = "\x1b[32mepoch 12\x1b[0m step 3400 loss 0.123456 accuracy 0.987654 rate 1e-3 ..........\n"
HELPERS = """() => {
  const [ours, jupyters] = ['screen', '_term'].map(part =>
    [...jupyterapp.shell.widgets('main')].find(widget => widget.content?.[part]));
  const panels = { ours, jupyters };
  const terminals = { ours: ours.content.screen.terminal, jupyters: jupyters.content._term };
  const tail = ({ buffer: { active } }) =>
    [0, 1, 2].map(up => active.getLine(active.baseY + active.cursorY - up)?.translateToString());
  window.show = which => jupyterapp.shell.activateById(panels[which].id);
  window.timed = ([which, keys, awaited]) => new Promise(resolve => {
    const terminal = terminals[which], start = performance.now();
    const listening = terminal.onWriteParsed(() => {
      if (!awaited || tail(terminal).join().includes(awaited)) {
        listening.dispose();
        resolve((performance.now() - start) / 1000);
      }
    });
    terminal.input(keys);
  });
}"""
ECHOES = """async ([which, count]) => {
  let total = 0;
  for (let n = 0; n < count; n++) {
    total += await timed([which, n % 2 ? '\\x7f' : 'x', '']);
    await new Promise(resolve => setTimeout(resolve, 5));
  }
  return total / count;
}"""


def compare(work, times, target):
    ours, jupyters = (statistics.median(times[which]) * 1000 for which in ("ours", "jupyters"))
    report(work, ours, "ms", "Jupyter's terminal", jupyters, target)


def cat(server, round, times=1):
    """The keys that print the large file, and the text that follows it."""
    files = f"{server.folder}/output.txt " * times
    return f"cat {files}; echo end-$(({round} + 100))\r", f"end-{round + 100}"


def at_the_socket(server, options):
    shell = Terminal.shell(server.api)
    shell.wait_for("idle")
    window = shell.window(control="take")
    window.type("#")
    window.shows("#")
    name = server.api.http.post("api/terminals").json()["name"]
    jupyters = server.api.socket(f"terminals/websocket/{name}").connection
    while "ready>" not in jupyters.recv():
        pass
    sockets = {"ours": window.connection, "jupyters": jupyters}

    def send(which, keys):
        if which == "ours":
            window.connection.send_binary(keys.encode())
        else:
            jupyters.send(json.dumps(["stdin", keys]))

    times = {"ours": [], "jupyters": []}
    for key in "x\x7f" * (options.keys // 2):
        for which, socket in sockets.items():
            start = time.perf_counter()
            send(which, key)
            echoed = socket.recv()
            times[which].append(time.perf_counter() - start)
            assert (key == "x") == ("x" in str(echoed).replace("\\x", "")), echoed
            time.sleep(0.002)
    compare("A key's echo, at the socket", times, 1.2)
    window.type("\x7f")

    def time_output(which, keys, end):
        shell.wait_for("idle")
        socket, start, tail = sockets[which], time.perf_counter(), b""
        send(which, keys)
        while end.encode() not in tail:
            kind, data = socket.recv_data()
            tail = tail[-20:] + data
            if kind == websocket.ABNF.OPCODE_BINARY:
                window.send(drawn=len(data))
        return time.perf_counter() - start

    times = {"ours": [], "jupyters": []}
    for round in range(options.rounds):
        for which, found in times.items():
            found.append(time_output(which, *cat(server, round)))
    compare(f"{options.megabytes} MB of output, at the socket", times, 1.5)
    usual = statistics.median(times["ours"]) * 1000
    tenfold = time_output("ours", *cat(server, options.rounds, 10)) * 1000
    report("Ten times as much", tenfold, "ms", f"{options.megabytes} MB", usual, 12)
    shell.do("stop")


def in_browser(server, page, options):
    echo, output = ({"ours": [], "jupyters": []} for _ in range(2))
    for round in range(options.rounds):
        for which in echo:
            page.evaluate("w => show(w)", which)
            page.wait_for_timeout(2500)  # For its size to settle, and the last turn to end.
            echo[which].append(page.evaluate(ECHOES, [which, options.keys // 6 * 2]))
            output[which].append(page.evaluate("a => timed(a)", [which, *cat(server, round)]))
    compare("A key's echo, in the page", echo, 1.2)
    compare(f"{options.megabytes} MB of output, in the page", output, 1.5)


def flood(server, page, rounds):
    page.evaluate("show('ours')")
    jupyter, stops, memory = psutil.Process(server.process.pid), [], []
    for _ in range(rounds):
        page.evaluate("timed(['ours', 'yes\\r', ''])")
        time.sleep(5)
        memory.append(jupyter.memory_info().rss >> 20)
        stops.append(page.evaluate("timed(['ours', '\\x03', 'ready>'])"))
    stored = sum(f.stat().st_size for f in (server.home / "data").rglob("sessions.db*"))
    report("Ctrl+C during an endless `yes`, at worst", max(stops) * 1000, "ms", most=1000)
    print(f"  The server's memory after each 5 s: {memory} MiB; stored: {stored >> 10} KiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--keys", type=int, default=300)
    parser.add_argument("--no-browser", action="store_true")
    options = parser.parse_args()
    with scratch() as (folder, model):
        server = Server(folder, model, lab=True)
        (server.folder / "output.txt").write_text(LINE * (options.megabytes * 10**6 // len(LINE)))
        settings = f"c.ServerApp.terminado_settings = {{'shell_command': {SHELL!r}}}"
        (server.home / ".jupyter/jupyter_server_config.py").write_text(settings)
        with server:
            at_the_socket(server, options)
            if options.no_browser:
                return
            with sync_playwright() as playwright:
                lab = Lab.visit(launch_chromium(playwright), server, "Ada")
                lab.command("agents:open", id=Terminal.shell(server.api).id)
                lab.command("terminal:create-new")
                lab.page.wait_for_function("document.querySelectorAll('.xterm').length == 2")
                lab.page.evaluate(HELPERS)
                in_browser(server, lab.page, options)
                flood(server, lab.page, options.rounds)


if __name__ == "__main__":
    main()
