"""The chat beside Jupyter AI's, in Chromium, on the same ACP agent.

    python -m benchmarks.chat [--rounds 3] [--messages 2000] [--chunks 5000] [--no-peer]

Times run from the agent's write, or from the command that opens a conversation in a freshly
loaded page, to the end of the first frame that holds the text. The two take turns, and medians
count. Jupyter AI's burst, which takes minutes, is run once.
"""

import argparse
import itertools
import json
import statistics
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.chats import JupyterAiChat, OurChat
from benchmarks.figures import percentile, report
from benchmarks.servers import processor_time, scratch
from tests.browser.lab import Lab, launch_chromium
from tests.support.waiting import until

RATE, STEADY = 50, 400
_runs = itertools.count()

# What the agent runs. Each chunk names its run and its place in it.
STREAM = """
open({file!r} + ".ready", "w").close()
wait_for({file!r} + ".go")
times, began = [], time.time()
for n in range({chunks}):
    if (early := began + n * {pause} - time.time()) > 0:
        time.sleep(early)
    times.append(time.time())
    say(f"r{run}c{{n}}x" + (".\\n\\n" if n % 50 == 49 else " "))
json.dump(times, open({file!r} + ".times", "w"))
"""

# Resolves to each frame's end and the last number that it shows after `prefix`, up to `last`.
# A ResizeObserver is called after all of a frame's scripts, so it reads just what is drawn.
FRAMES = """([replies, prefix, last]) => new Promise(resolve => {
  const frames = [], mark = document.createElement('div');
  mark.style.cssText = 'position: fixed; contain: strict; height: 1px';
  document.body.append(mark);
  let shown = -1, width = 0;
  const again = () => requestAnimationFrame(() => (mark.style.width = `${++width % 2 + 1}px`));
  const observer = new ResizeObserver(() => {
    const rows = document.querySelectorAll(replies);
    const text = rows[rows.length - 1]?.textContent ?? '', at = text.lastIndexOf(prefix);
    const number = at < 0 ? -1 : parseInt(text.slice(at + prefix.length));
    if (number > shown) {
      shown = number;
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => {
        frames.push([number, (performance.timeOrigin + performance.now()) / 1000]);
        if (number >= last) resolve(frames);
      };
      port2.postMessage(null);
    }
    if (shown < last) again(); else { observer.disconnect(); mark.remove(); }
  });
  observer.observe(mark);
})"""

# Scrolls up a few screens in each frame, until the conversation's first reply is drawn.
SCROLL_TO_START = """async replies => {
  const view = document.querySelector('.jp-Agents-transcript');
  while (view.scrollTop > 0 || !view.querySelector(replies)?.textContent.startsWith('Step 0 ')) {
    view.scrollTop -= 8 * view.clientHeight;
    await new Promise(requestAnimationFrame);
  }
}"""


def visit(browser, server) -> Lab:
    lab = Lab.visit(browser, server, "Ada", f"/workspaces/w{next(_runs)}")
    lab.page.set_default_timeout(600_000)
    lab.page.wait_for_timeout(2000)  # JupyterLab goes on loading for a moment.
    return lab


def time_opening(lab: Lab, server, opener, messages: int) -> float:
    script = f"""async ([command, args, ...awaited]) => {{
      const began = (performance.timeOrigin + performance.now()) / 1000;
      jupyterapp.commands.execute(command, args);
      return (await ({FRAMES})(awaited)).at(-1)[1] - began;
    }}"""
    return lab.page.evaluate(script, [*opener, server.replies, "Step ", messages // 2 - 1])


def memory_after_scrolling(lab: Lab, server) -> float:
    """Megabytes in the whole page: its scripts' objects, and its elements with their layout."""
    lab.page.evaluate(SCROLL_TO_START, server.replies)
    lab.page.wait_for_timeout(1000)
    tools = lab.page.context.new_cdp_session(lab.page)
    tools.send("HeapProfiler.collectGarbage")
    heaps = tools.send("Runtime.getHeapUsage")
    return (heaps["usedSize"] + heaps["embedderHeapUsedSize"]) / 1e6


def stream(lab: Lab, server, chunks: int, pause: float) -> tuple[list[float], float, float]:
    """Each chunk's time to the screen, the time of the whole, and the server's processor time."""
    run = next(_runs)
    file = str(server.folder / f"run{run}")
    Path(file).write_text(STREAM.format(file=file, chunks=chunks, pause=pause, run=run))
    server.send(lab, f"exec(open({file!r}).read())")
    until(Path(f"{file}.ready").exists, timeout=300)
    lab.page.wait_for_timeout(1000)
    awaited = [server.replies, f"r{run}c", chunks - 1]
    lab.page.evaluate(f"awaited => void (window.framed = ({FRAMES})(awaited))", awaited)
    used = processor_time(server.process.pid)
    Path(f"{file}.go").touch()
    frames = lab.page.evaluate("window.framed")
    used = processor_time(server.process.pid) - used
    written = json.loads(until(Path(f"{file}.times").read_text))
    late = [next(at for n, at in frames if n >= chunk) - t for chunk, t in enumerate(written)]
    return late, frames[-1][1] - written[0], used


def measure(browser, servers, options) -> dict[tuple[str, str], list[float]]:
    found, long = defaultdict(list), {s: s.make(options.messages) for s in servers}
    longer = servers[0].make(10 * options.messages)
    for round, server in itertools.product(range(options.rounds), servers):
        lab = visit(browser, server)
        found["open", server.name].append(time_opening(lab, server, long[server], options.messages))
        if server is servers[0] and round == 0:
            found["memory", "ours"].append(memory_after_scrolling(lab, server))
        lab.page.context.close()
        lab = visit(browser, server)
        time_opening(lab, server, server.make(2), 2)
        stream(lab, server, 5, 0)  # The agent starts, and the page loads what it needs.
        found["chunk", server.name].append(percentile(stream(lab, server, STEADY, 1 / RATE)[0], 95))
        if server is servers[0] or round == 0:
            _, whole, used = stream(lab, server, options.chunks, 0)
            found["burst", server.name].append(whole)
            found["processor", server.name].append(used)
        lab.page.context.close()
        if server is servers[0]:
            lab = visit(browser, server)
            found["open", "longer"].append(time_opening(lab, server, longer, 10 * options.messages))
            if round == 0:
                found["memory", "longer"].append(memory_after_scrolling(lab, server))
            lab.page.context.close()
    lab = visit(browser, servers[0])
    time_opening(lab, servers[0], longer, 10 * options.messages)
    stream(lab, servers[0], 5, 0)
    for _ in range(options.rounds):
        found["chunk", "longer"].append(
            percentile(stream(lab, servers[0], STEADY, 1 / RATE)[0], 95)
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--messages", type=int, default=2000)
    parser.add_argument("--chunks", type=int, default=5000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, model = stack.enter_context(scratch())
        kinds = [OurChat, JupyterAiChat]
        servers = [
            stack.enter_context(kind(folder / kind.__name__, model))
            for kind in kinds[: 1 if options.no_peer else 2]
        ]
        found = measure(launch_chromium(stack.enter_context(sync_playwright())), servers, options)

    def compare(title, work, ours, peer, ratio, beside=None):
        median = {name: statistics.median(v) * 1000 for (w, name), v in found.items() if w == work}
        compared = (beside or peer, median[peer], ratio) if peer in median else ()
        report(title, median[ours], "ms", *compared)

    peer, few, many = JupyterAiChat.name, options.messages, 10 * options.messages
    compare(f"A chunk's way to the screen at {RATE} a second, p95", "chunk", "ours", peer, None)
    compare(f"The same after {many:,} messages", "chunk", "longer", "ours", 1.1, "a new session")
    compare(f"A burst of {options.chunks:,} chunks", "burst", "ours", peer, 0.005)
    compare("The server's processor time for it", "processor", "ours", peer, 0.1)
    compare(f"Opening {few:,} messages", "open", "ours", peer, 0.02)
    compare(f"Opening {many:,} messages", "open", "longer", "ours", 2, f"{few:,} messages")
    (after_many,), (after_few,) = found["memory", "longer"], found["memory", "ours"]
    title = f"The page's memory after scrolling through {many:,} messages"
    report(title, after_many, "MB", f"{few:,} messages", after_few, 1.1)


if __name__ == "__main__":
    main()
