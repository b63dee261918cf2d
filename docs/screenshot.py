"""Retakes the README's screenshot, on the demo's project: `python -m docs.screenshot`."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from jupyter_agents.testing import ScriptedModel, sample
from tests.browser.lab import Lab, button, launch_chromium
from tests.support.server import Server


def stage(lab: Lab, prompt: str) -> None:
    lab.command("application:close-all")
    lab.open("analysis.ipynb")
    lab.command("application:toggle-left-area")
    chat = lab.start("codex")
    chat.send(prompt)
    button(chat.approval, "Always allow").click()
    chat.finishes("readings that exist")
    lab.open("analysis.ipynb")
    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(".jp-OutputArea-output")).to_contain_text("valley")
    chat.changes.get_by_role("button", name="weather.py").first.click()
    expect(chat.changes).to_contain_text("len(readings)")
    chat.changes.scroll_into_view_if_needed()


def main() -> None:
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        server = Server(Path(folder), model, lab=True)
        sample.write_project(server.root)
        server.define("codex", driver="codex", title="Codex", scripted=True)
        prompt, steps = next(iter(sample.SCRIPTS.items()))
        try:
            with sync_playwright() as playwright:
                lab = Lab.visit(launch_chromium(playwright), server.start(), "Researcher")
                stage(lab, model.script(prompt, *steps))
                lab.page.screenshot(path=Path(__file__).with_suffix(".png"))
        finally:
            server.stop()


if __name__ == "__main__":
    main()
