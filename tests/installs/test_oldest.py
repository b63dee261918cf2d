"""JupyterLab 4.4.0 and jupyter-collaboration 4, with which nothing can be merged."""

import os

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Say
from tests.browser.lab import button
from tests.browser.test_documents import work_without_collaboration
from tests.browser.test_notebook_7 import work_in_notebook_7
from tests.browser.test_notebook_tools import cell, open_with_kernel, run
from tests.support import notebooks
from tests.support.notebooks import use

BOTH = pytest.mark.parametrize("environment", ["kept", "oldest"])


@BOTH
def test_no_typing_and_no_write_is_lost(installed, environment, model, visit):
    server = installed(environment)

    work_without_collaboration(server, model, visit)

    assert sorted(os.listdir(server.root)) == [
        ".ipynb_checkpoints",
        *("both.txt", "fresh.txt", "long.txt", "mine.txt", "study.ipynb"),
    ]


@BOTH
def test_an_agent_edits_and_runs_a_cell_and_is_undone(installed, environment, script, visit):
    server = installed(environment)
    server.define("trusted", driver="codex", title="Trusted", permissions="auto")
    file = notebooks.write(server.root / "a.ipynb", "rate = 21", "pass")
    lab = visit("Ada", at=server.start())
    assert lab.page.evaluate("jupyterapp.version") == "4.4.0"
    expect(lab.sidebar()).to_contain_text("Merging needs newer releases than jupyterlab 4.4.0")
    open_with_kernel(lab, file.name)
    run(lab, 1)
    expect(cell(lab, 1)).to_contain_text("[1]")

    chat = lab.start("trusted")
    edit = use("edit_cell", path=file.name, cell=2, source="print(rate * 2)")
    chat.ask(script(edit, use("run_cells", path=file.name, cells=[2]), Say("It ran.")), "It ran.")
    expect(cell(lab, 2).locator(".jp-OutputArea")).to_contain_text("42")

    button(chat.changes, "Undo").click()
    lab.confirm("Undo")
    expect(cell(lab, 2).locator(".cm-content")).to_have_text("pass")
    assert notebooks.sources(file) == ["rate = 21", "pass"]
    server.process.terminate()
    assert server.process.wait(30) == 0


def test_notebook_7_works(installed, browser):
    server = installed("kept", "--JupyterNotebookApp.expose_app_in_browser=True")

    work_in_notebook_7(server, browser)
