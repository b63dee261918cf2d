"""How quickly the chat draws, in Chromium against a real server. Each figure's target is 1 s.

    python -m benchmarks.chat [--rounds 5] [--events 100000] [--chunks 5000]

"Open" runs from the command that opens a session, in a freshly loaded page that has not fetched
the chat's code yet, to the frame that shows its last reply. "Burst" runs from an ACP agent's first
chunk to the frame that shows its last one, in that same long session.
"""

import argparse
import statistics
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from playwright.sync_api import sync_playwright

from jupyter_agents.testing import ScriptedModel
from tests.browser.lab import Lab, launch_chromium
from tests.support.client import Chat
from tests.support.server import Server

TARGET = 1.0

# The fake agent runs each prompt as Python. Each step here is two events.
LONG_TURN = """
for n in range(500):
    say(f"Step {n} is **done**: `rate` fell to $10^{{-3}}$.\\n\\n- one finding\\n- and another")
    update("tool_call", toolCallId=str(n), title=f"python fit.py {n}", status="completed")
say("Finished".upper())
"""
BURST = """
wait_for("go")
os.remove("go")
open("began", "w").write(str(time.time()))
for n in range({chunks} - 1):
    say(f"**word{{n}}**.\\n\\n" if n % 50 == 49 else f"word{{n}} ")
say("end{round}".upper())
"""

# Resolves to the time, in seconds, just after the first frame that has `text` in the viewport.
SHOWN = """text => new Promise(resolve => {
  const look = () => {
    const row = [...document.querySelectorAll('.jp-Agents-row[data-type=text]')].at(-1);
    const edge = row?.closest('[role=log]').getBoundingClientRect().bottom;
    if (row?.textContent.includes(text) && row.getBoundingClientRect().bottom <= edge) {
      setTimeout(() => resolve(Date.now() / 1000));
    } else {
      requestAnimationFrame(look);
    }
  };
  look();
})"""


def time_opening(lab: Lab, session: Chat, text: str) -> float:
    return lab.page.evaluate(
        f"""async ([id, text]) => {{
          const began = Date.now() / 1000;
          jupyterapp.commands.execute('agents:open', {{ id }});
          return await ({SHOWN})(text) - began;
        }}""",
        [session.id, text],
    )


def time_burst(
    lab: Lab, server: Server, session: Chat, chunks: int, round: int
) -> tuple[float, float]:
    """Seconds until the last chunk is shown, and until the server had taken it in."""
    before = session.info()["last_seq"]
    turn = session.prompt(BURST.format(chunks=chunks, round=round))
    lab.chat.transcript.get_by_text(f'"end{round}"').wait_for()
    lab.page.evaluate(f"text => void (window.shown = ({SHOWN})(text))", f"END{round}")
    (server.root / "go").touch()
    shown = lab.page.evaluate("window.shown")
    session.finish(turn)
    events = server.api.get(f"{session.path}/events", after=before, limit=5000)["events"]
    taken = datetime.fromisoformat([e for e in events if e["type"] == "text"][-1]["time"])
    began = float((server.root / "began").read_text())
    return shown - began, taken.timestamp() - began


def measure(server: Server, options: argparse.Namespace) -> dict[str, list[float]]:
    session = server.api.start(server.define_fake())
    while (events := session.info()["last_seq"]) < options.events:
        turn = session.run(LONG_TURN)
        assert turn["state"] == "completed", turn["error"]

    openings, bursts = [], []
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for round in range(options.rounds):
            session.run(LONG_TURN)
            lab = Lab.visit(browser, server, "Ada", f"/workspaces/round{round}")
            openings.append(time_opening(lab, session, "FINISHED"))
            bursts.append(time_burst(lab, server, session, options.chunks, round))
            lab.page.context.close()
    return {
        f"Open {events:,} events": openings,
        f"Burst of {options.chunks:,} chunks": [shown for shown, _ in bursts],
        "  of which the agent and the server": [taken for _, taken in bursts],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--chunks", type=int, default=5000)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        server = Server(Path(folder), model, lab=True)
        try:
            figures = measure(server.start(), options)
        finally:
            server.stop()

    for name, times in figures.items():
        median = statistics.median(times)
        print(f"{name}: median {median:.2f} s, from {min(times):.2f} to {max(times):.2f} s")
    return any(statistics.median(times) > TARGET for times in figures.values())


if __name__ == "__main__":
    sys.exit(main())
