"""People and agents share a notebook and its kernel, and point agents at what they mean."""

import json
import re

from playwright.sync_api import expect

from jupyter_agents.testing import Say
from tests.browser.lab import button
from tests.support import notebooks
from tests.support.notebooks import PLOT, use
from tests.support.waiting import until


def cell(lab, number):
    return lab.page.locator(".jp-Notebook:visible .jp-Cell").nth(number - 1)


def open_with_kernel(lab, path):
    lab.open(path)
    lab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'"
    )


def run(lab, number):
    cell(lab, number).locator(".cm-content").click()
    lab.command("notebook:run-cell")


def chips(within):
    return within.get_by_role("list", name="Context").get_by_role("listitem")


def test_an_agent_edits_and_runs_a_cell_while_two_people_watch(server, visit, script):
    file = notebooks.write(server.root / "a.ipynb", "rate = 21", "pass", "pass")
    ada, grace = visit("Ada"), visit("Grace")
    open_with_kernel(ada, "a.ipynb")
    grace.open("a.ipynb")
    run(ada, 1)
    expect(cell(ada, 1)).to_contain_text("[1]")

    for number, agent in ((2, "codex"), (3, "claude")):
        chat = ada.start(agent)
        code = f"print('{agent}', rate * {number})\n{PLOT}"
        edit = use("edit_cell", path="a.ipynb", cell=number, source=code)
        chat.send(script(edit, use("run_cells", path="a.ipynb", cells=[number]), Say("It ran.")))

        expect(chat.approval).to_contain_text(re.compile(r"Run cell “.+” of a\.ipynb\?"))
        expect(chat.approval).to_contain_text(f"rate * {number}")
        expect(cell(grace, number)).to_contain_text(f"rate * {number}")
        button(chat.approval, "Allow").click()
        chat.finishes("It ran.")

        expect(chat.transcript.get_by_role("img", name="Plot")).to_have_js_property(
            "naturalWidth", 1
        )
        for lab in (ada, grace):
            output = cell(lab, number).locator(".jp-OutputArea")
            expect(output).to_contain_text(f"{agent} {21 * number}")
            expect(output.locator("img")).to_have_count(1)
        assert notebooks.printed(file, number - 1) == f"{agent} {21 * number}\n"


def test_each_asker_brings_their_own_cell_error_and_kernel(server, visit, script, model):
    notebooks.write(server.root / "ada.ipynb", "rows = {'mass': 1}", "rows['weight']")
    notebooks.write(server.root / "grace.ipynb", "rows = []", "1 / len(rows)", minor=4)
    ada, grace = visit("Ada"), visit("Grace")
    for lab, path in ((ada, "ada.ipynb"), (grace, "grace.ipynb")):
        open_with_kernel(lab, path)
        run(lab, 1)
        run(lab, 2)
        expect(button(cell(lab, 2), "Fix with Agent")).to_be_visible()
    ada.start("claude")
    ada.chat.pick("Permissions", "Read only")
    grace.command("agents:open", id=server.api.get("sessions")["sessions"][0]["id"])
    expect(chips(ada.chat.panel)).to_have_text(["ada.ipynb cell [2], error"])
    expect(chips(grace.chat.panel)).to_have_text(["grace.ipynb cell [2], error"])

    ada.chat.ask(script(use("list_variables", path="ada.ipynb"), Say("No such key.")), "No such")

    told = json.dumps(model.requests[-1])
    assert "Ada points at cell 2 (id=b) of the notebook `ada.ipynb`" in told
    assert "KeyError: 'weight'" in told and "rows: dict of length 1" in told
    assert "grace.ipynb" not in told
    closed_here = "ada.ipynb cell “rows['weight']”, error"
    expect(chips(grace.chat.prompts.first)).to_have_text([closed_here])

    model.script("Fix this error.", Say("Try:\n\n```python\nrows.append(0)\n```"))
    button(cell(grace, 2), "Fix with Agent").click()
    grace.chat.finishes("rows.append(0)")

    told = json.dumps(model.requests[-1])
    assert "Grace points at cell 2 of the notebook `grace.ipynb`" in told
    assert "ZeroDivisionError" in told
    grace.chat.transcript.locator(".jp-Agents-code").hover()
    button(grace.chat.transcript, "Insert as a cell in grace.ipynb").click()
    expect(cell(grace, 3)).to_contain_text("rows.append(0)")
    run(grace, 3)
    run(grace, 2)
    expect(cell(grace, 2)).to_contain_text("1.0")
    expect(button(cell(grace, 2), "Fix with Agent")).to_have_count(0)


def test_files_cells_selections_and_commands_are_picked_by_keyboard(server, lab, script):
    (server.root / "data").mkdir()
    (server.root / "data/readings.csv").touch()
    (server.root / "model.py").write_text("one\ntwo\nthree\n")
    notebooks.write(server.root / "a.ipynb", "import math", "tau = math.tau")
    until(lambda: server.api.get("files", query="readings")["files"])
    lab.open("a.ipynb")
    cell(lab, 1).locator(".cm-content").click()
    chat, keys, options = lab.chat, lab.page.keyboard, lab.chat.panel.get_by_role("option")

    cell(lab, 1).get_by_role("button", name="Ask an agent about this").click()

    expect(chat.box).to_be_focused()
    expect(chat.state).to_have_text("Ready")
    lab.open("model.py")
    lab.editor.get_by_text("two").dblclick()
    expect(chips(chat.panel)).to_have_text(["model.py line 2", "a.ipynb cell “import math”"])
    button(chat.panel, "Remove model.py line 2").click()
    keys.type("/compa")
    expect(options.first).to_contain_text("/compact")
    keys.press("Tab")
    expect(chat.box).to_have_value("/compact ")
    chat.box.fill(prompt := script(Say("Compared.")))
    keys.type(" @rdngs")
    expect(options).to_have_text(["readings.csv data"])
    keys.press("Enter")
    keys.type("@tau")
    expect(options).to_have_text(["cell “tau = math.tau” a.ipynb · tau = math.tau"])
    keys.press("Enter")
    keys.type("@nothing")
    expect(chat.panel).to_contain_text("No file, folder or cell matches")
    keys.press("Enter")
    chat.finishes("Compared.")

    session = server.api.get("sessions")["sessions"][0]["id"]
    (turn,) = server.api.get(f"sessions/{session}/turns")["turns"]
    assert turn["prompt"] == f"{prompt} `data/readings.csv` cell “tau = math.tau” @nothing"
    assert [(each["path"], each.get("text")) for each in turn["context"]] == [
        ("a.ipynb", "import math"),
        ("data/readings.csv", None),
        ("a.ipynb", "tau = math.tau"),
    ]
    expect(chips(chat.panel.locator(".jp-Agents-promptBox"))).to_have_count(0)
    lab.page.locator(".jp-DirListing-item", has_text="data").click(button="right")
    lab.page.get_by_role("menuitem", name="Ask Agent").click()
    expect(chips(chat.panel.locator(".jp-Agents-promptBox"))).to_have_text(["data"])
