"""From a new definition to a running agent: the editor, Test, the dialog and its steps."""

import json
import sys

from playwright.sync_api import expect

from jupyter_agents.testing import Say
from tests.browser.lab import VIEW, button
from tests.support.server import FAKE_AGENT
from tests.support.waiting import until


def test_a_definition_is_written_tested_and_launched(server, model, lab, tmp_path):
    model.script("This is a test of the connection", Say("Loud and clear."))
    page, view = lab.page, lab.page.locator(VIEW)
    text, verdict = (
        view.get_by_role("textbox", name="Definition"),
        view.locator(".jp-Agents-finding"),
    )

    def write(content):
        text.press("ControlOrMeta+a")
        page.keyboard.insert_text(content)

    lab.card("Start with Options…").click()
    button(lab.dialog, "New…").click()
    expect(text).to_contain_text("# An agent: which program")
    view.get_by_label("Name").fill("tutor")
    write('title = "Tutor"\ndriver = "codex"\nmodle = "small"')
    expect(verdict).to_have_text("Line 3: The key modle is not known. Did you mean model?")
    expect(view.locator(".jp-Agents-faultyLine")).to_have_text('modle = "small"')
    expect(button(view, "Save")).to_be_disabled()
    write(f'title = "Tutor"\ndriver = "codex"\nprovider.base_url = "{model.url}"\n')
    button(view, "Save and Test").click()
    trial = view.get_by_role("region", name="Test")
    expect(trial).to_contain_text("Loud and clear.")
    button(trial, "Close the test").click()

    # A copy, whose program is not there yet, and then waits at a gate.
    program, gate = tmp_path / "slow-agent", tmp_path / "gate"
    button(view, "Copy").click()
    expect(text).to_contain_text('title = "Tutor (copy)"')
    write(f'title = "Slow"\ndriver = "acp"\ncommand = {json.dumps([str(program)])}\n')
    expect(verdict).to_contain_text("was not found")
    text.press("ControlOrMeta+s")
    expect(button(view, "Delete…")).to_be_visible()
    (server.root / "work").mkdir()
    button(lab.sidebar(), "New session").click()
    lab.dialog.get_by_role("radio", name="Slow").check()
    expect(lab.dialog.get_by_role("alert")).to_contain_text("was not found. Install it")
    expect(button(lab.dialog, "Start")).to_be_disabled()
    program.write_text(
        f"#!/bin/sh\necho 'Fetching <b>weights</b>' >&2; until [ -e {gate} ]; do sleep 0.02; done\n"
        f"exec {sys.executable} -I -S {FAKE_AGENT}\n"
    )
    program.chmod(0o755)
    button(lab.dialog, "Check Again").press("Enter")
    lab.dialog.get_by_label("Folder").fill("wrok")
    button(lab.dialog, "Start").click()
    expect(lab.dialog.get_by_role("alert")).to_contain_text("wrok")
    lab.dialog.get_by_label("Folder").fill("work")
    lab.confirm("Start")

    chat = lab.chat
    steps = chat.panel.get_by_role("list", name="Launch steps")
    expect(chat.header).to_contain_text("Slow in work")
    # The first ACP launch imports its library, which is slow on a busy machine.
    until(lambda: "Fetching" in str(server.api.get("sessions")), timeout=120)
    steps.get_by_role("button", name="Running Process Fetching").click()
    expect(steps.get_by_label("Log of Process")).to_have_text("Fetching <b>weights</b>")
    button(chat.transcript, "Cancel").click()
    expect(chat.state).to_have_text("Stopped")
    chat.box.fill("say('Too ' + 'soon')")
    expect(chat.state).to_have_text("Starting")
    chat.box.press("Enter")
    button(chat.panel, "Interrupt (Esc)").click()
    expect(chat.state).to_have_text("Stopped")
    gate.touch()
    chat.ask("say('Here ' + 'I am')", "Here I am")
    expect(chat.transcript).not_to_contain_text("Too soon")
    chat.menu("Launch Log and MCP Servers…")
    expect(lab.dialog.get_by_role("list", name="MCP servers")).to_contain_text("Jupyter’s tools")
    lab.confirm("Close")
    assert [s["agent"] for s in server.api.get("sessions")["sessions"]] == ["tutor-copy"]

    # A terminal's panel has the launch steps too. What it needs is not there at first.
    def boxed(**keys):
        return server.define("boxed", False, driver="terminal", command=["cat"], **keys)

    chat.menu("Stop Agent")
    expect(chat.state).to_have_text("Stopped")
    boxed(environment="container", container={"containerfile": "lost"})
    lab.command("agents:new", agent="boxed")
    terminal = page.get_by_role("tabpanel", name="boxed")
    expect(terminal).to_contain_text("The project has no file lost")
    expect(steps.get_by_role("listitem").last).to_contain_text("Image")
    expect(steps.get_by_role("img", name="Failed")).to_be_visible()
    boxed(environment="sandbox", isolation={"readable": [str(data := tmp_path / "data")]})
    button(terminal, "Start Again").click()
    expect(terminal).to_contain_text("Correct readable in the definition")
    data.mkdir()
    button(terminal, "Start Again").click()
    expect(chat.state).to_have_text("Ready")

    # Opening a stopped chat is enough to start it.
    lab.sidebar().get_by_role("listitem").filter(has_text="Slow").click()
    until(lambda: {s["state"] for s in server.api.get("sessions")["sessions"]} == {"idle"}, 120)
    for name in ("tutor", "tutor-copy", "boxed"):
        server.api.call("delete", f"definitions/{name}")
