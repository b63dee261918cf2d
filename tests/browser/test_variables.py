"""Undo reaches the kernel, stale outputs are marked, and a session's Python can be changed."""

import venv

from playwright.sync_api import expect

from jupyter_agents.testing import Say
from tests.browser.lab import button
from tests.browser.test_notebook_tools import cell, open_with_kernel, run
from tests.support import notebooks
from tests.support.notebooks import use

SET_UP = "rows = list(range(3000)); posterior = 0.25; feed = (n for n in rows)"
RUIN = "del rows[2843:]; posterior = None; scratch = 'x'; feed = None"


def test_a_ruined_variable_is_undone_and_a_stale_output_is_marked(server, lab, script):
    notebooks.write(server.root / "fit.ipynb", SET_UP, "print(len(rows), posterior)")
    venv.create(server.root / ".venv", symlinks=True)
    open_with_kernel(lab, "fit.ipynb")
    run(lab, 1)
    expect(cell(lab, 1)).to_contain_text("[1]")
    chat, page = lab.start("codex"), lab.page
    dialog = page.locator(".jp-Dialog")
    chat.pick("Permissions", "Never ask")

    def kernel_has(text):
        run(lab, 2)
        expect(cell(lab, 2).locator(".jp-OutputArea")).to_contain_text(text)

    chat.ask(script(use("run_code", path="fit.ipynb", code=RUIN), Say("Tried.")), "Tried.")
    card = page.locator(".jp-Agents-changes").last
    expect(card).to_contain_text("4 variables changed")
    expect(card).to_contain_text("list of 3,000 → 2,843 items")
    expect(card).to_contain_text("It cannot come back. A generator cannot be copied.")
    button(card, "Undo").click()
    expect(dialog).to_contain_text("3 variables will change")
    dialog.get_by_role("checkbox", name="posterior").uncheck()
    lab.confirm("Undo")
    expect(card).to_contain_text("Partly undone by")
    kernel_has("3000 None")
    button(card, "Redo").click()
    lab.confirm("Redo")
    expect(button(card, "Redo")).to_be_hidden()
    kernel_has("2843 None")

    edit = use("edit_cell", path="fit.ipynb", cell=1, source="rows = []; posterior = 1")
    chat.ask(script(edit, Say("Edited.")), "Edited.")
    expect(cell(lab, 1)).to_contain_text("Stale: this cell was edited")
    expect(cell(lab, 2)).to_contain_text("Stale: a cell that it depends on")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Check in a Fresh Kernel").click()
    button(page, "Show").click()
    expect(dialog.locator("pre")).to_have_text(["2843 None", "0 1"])
    button(dialog, "Go to Cell").click()

    chat.menu("Change Environment…")
    dialog.get_by_role("radio", name=".venv").check()
    lab.confirm("Restart")
    expect(page.locator(".jp-Agents-where:visible")).to_contain_text(".venv")
