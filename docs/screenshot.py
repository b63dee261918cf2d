"""Retakes the manual's pictures, on the demo's project: `make screenshots`."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from jupyter_agents.cli.demo import scripted_model
from jupyter_agents.testing import Edit, Say, ScriptedModel, sample
from tests.browser.lab import VIEW, Lab, button, launch_chromium
from tests.support.notebooks import use
from tests.support.programs import define, define_programs
from tests.support.server import Server

WIDE = {"width": 1280, "height": 760}
NARROW = {"width": 1000, "height": 640}
TALL = {"width": 1100, "height": 860}
KERNEL_IS_IDLE = "jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'"


def save(lab: Lab, name: str) -> None:
    lab.page.mouse.move(0, 0)
    lab.page.screenshot(path=Path(__file__).with_name(f"{name}.png"), animations="disabled")


def undo(lab: Lab) -> None:
    """The demo's first four steps."""
    page, chat = lab.page, lab.chat
    lab.command("application:close-all")
    lab.open(sample.NOTEBOOK)
    lab.command("application:toggle-left-area")
    page.locator(".cm-line", has_text="Your notes").click()
    page.wait_for_function(KERNEL_IS_IDLE)
    lab.command("notebook:run-all-cells")
    button(page, "Fix with Agent").click()
    expect(chat.approval).to_contain_text("rm -r data")
    page.locator(".cm-line", has_text="Your notes").click()
    page.keyboard.press("End")
    page.keyboard.insert_text("typed while the agent worked")
    button(chat.approval, "Allow").click()
    expect(chat.approval).to_contain_text("cells")
    button(chat.approval, "Allow").click()
    chat.finishes("The error is gone")
    expect(chat.changes).to_contain_text("dict of 1 item")
    button(chat.changes, "Undo").click()
    expect(lab.dialog).to_contain_text("stationkit")
    save(lab, "screenshot")
    lab.confirm("Undo")
    expect(chat.changes).to_contain_text("Undone")
    page.locator(".cm-line", has_text="status(year)").click()
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.locator(".jp-mod-active .jp-InputPrompt")).to_have_text("[6]:")


def attempts(lab: Lab, server: Server) -> None:
    lab.chat.pick("Permissions", "Never ask")
    button(lab.chat.prompts.last, "Try Several Ways from Here…").click()
    lab.dialog.get_by_label("Agent 2").select_option("rival")
    lab.confirm("Start")
    view = lab.page.locator(VIEW)
    expect(view.locator("figure img")).to_have_count(2)
    expect(view.locator(".jp-Agents-rival").get_by_role("status")).to_have_text(["Ready"] * 2)
    lab.command("application:close-all")
    lab.command("agents:compare-attempts", attempts=server.api.get("attempts")["attempts"][0]["id"])
    expect(view.locator("figure img")).to_have_count(2)
    expect(view).to_contain_text("each station's range")
    save(lab, "attempts")


def review(lab: Lab, server: Server) -> None:
    chat = server.client("Researcher").start("codex")
    chat.run(sample.CAREFUL)
    lab.command("application:close-all")
    lab.command("agents:review", session=chat.id)
    expect(lab.page.locator(VIEW).locator("img").first).to_be_visible()
    save(lab, "review")


def history(lab: Lab) -> None:
    lab.command("application:close-all")
    lab.command("agents:history")
    lab.command("agents:file-history", path="weather.py")
    view = lab.page.locator(VIEW)
    button(view, "Changes").click()
    expect(view.locator(".cm-changedLine").first).to_be_visible()
    save(lab, "history")


def terminal(lab: Lab, prompt: str) -> None:
    lab.command("application:close-all")
    lab.open("weather.py")
    lab.command("agents:new", agent="codex-terminal")
    rows = lab.chat.panel.locator(".xterm-rows")
    expect(rows).to_contain_text("Ask Codex")
    expect(lab.chat.state).to_have_text("Ready")
    lab.page.keyboard.type(prompt, delay=20)
    expect(rows).to_contain_text(prompt)
    lab.page.keyboard.press("Enter", delay=200)
    expect(lab.chat.panel.get_by_role("region", name="Turns")).to_contain_text("weather.py")
    save(lab, "terminal")


def origins(lab: Lab, server: Server, model: ScriptedModel) -> None:
    load = "import pandas as pd\n\ndf = pd.read_csv('rainfall.csv')"
    plot = "ax = df.plot.bar(x='month', y='mm')\nax.figure.savefig('figure3.png')"
    server.api.save("rainfall.csv", "month,mm\nJan,80\nFeb,-999\nMar,62\n")
    at = {"path": "rain.ipynb"}
    prompt = model.script(
        "Plot the rainfall by month, for figure 3.",
        use("create_notebook", **at, cells=[{"source": load}, {"source": plot}]),
        use("run_cells", **at, cells=[1]),
        use("run_code", **at, code="df = df[df.mm >= 0]"),
        use("run_cells", **at, cells=[2]),
        Say("It is in `figure3.png`."),
    )
    chat = server.client("Researcher").start("codex")
    chat.configure(permissions="auto")
    chat.run(prompt)
    server.api.save("rainfall.csv", "month,mm\nJan,80\nFeb,71\nMar,62\n")
    lab.page.set_viewport_size(WIDE)
    lab.command("application:close-all")
    lab.command("agents:origin", path="figure3.png")
    expect(lab.page.locator(VIEW)).to_contain_text("changed since")
    save(lab, "origins")


def main() -> None:
    expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as folder, scripted_model() as model:
        server = Server(Path(folder), model, lab=True)
        sample.write_project(server.root, server.home / "data")
        server.define("codex", driver="codex", title="Codex", scripted=True)
        rival = {"instructions": sample.RIVALS_TASTE, "permissions": "auto", "scripted": True}
        server.define("rival", driver="codex", title="A second Codex", **rival)
        define_programs(server)
        define(server, "codex", title="Codex (terminal)", scripted=True)
        document = model.script(
            "Say what load returns.",
            Edit(
                "weather.py",
                "def load(station):",
                'def load(station):\n    """Its twelve readings, as text."""',
            ),
            Say("`load` now has a docstring."),
        )
        try:
            with sync_playwright() as playwright:
                lab = Lab.visit(launch_chromium(playwright), server.start(), "Researcher")
                lab.page.set_viewport_size(WIDE)
                undo(lab)
                lab.page.set_viewport_size(TALL)
                attempts(lab, server)
                lab.page.set_viewport_size(NARROW)
                review(lab, server)
                terminal(lab, document)
                history(lab)
                origins(lab, server, model)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
