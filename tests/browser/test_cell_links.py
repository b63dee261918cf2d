"""The chat calls cells what the notebook calls them, and leads to them."""

from playwright.sync_api import expect

from jupyter_agents.testing import Say
from tests.browser.lab import button
from tests.support import notebooks
from tests.support.notebooks import use


def test_a_cells_name_follows_the_notebook_and_leads_to_the_cell(server, lab, script):
    filler = [f"# step {n}" for n in range(40)]
    notebooks.write(server.root / "a.ipynb", "x = 1", *filler, "total = x")
    chat, page, at = lab.start("codex"), lab.page, {"path": "a.ipynb"}
    chat.send(
        script(
            use("edit_cell", **at, cell=42, source="total = x + 1"),
            use("run_cells", **at, cells=[1, 42]),
            Say("See [the start](a.ipynb#cell-id=a)."),
        )
    )
    expect(chat.approval.get_by_role("link", name="2 cells")).to_be_visible()
    button(chat.approval, "Allow").click()
    chat.finishes("See the start.")
    current = page.locator(".jp-Notebook .jp-Cell.jp-mod-active")

    chat.transcript.get_by_role("link", name="cell “total = x + 1”").click()
    expect(current.locator(".cm-content")).to_have_text("total = x + 1")
    expect(current).to_be_in_viewport()
    expect(current.locator(".jp-InputPrompt")).to_have_text("[2]:")
    edit = chat.transcript.get_by_role("button", name="Edit cell [2] of a.ipynb")
    edit.press("Enter")
    expect(edit).to_have_attribute("aria-expanded", "true")

    chip = current.get_by_role("group", name="Changed by Codex").bounding_box()
    whole, editor = current.bounding_box(), current.locator(".jp-InputArea-editor").bounding_box()
    assert whole["y"] <= chip["y"] and chip["y"] + chip["height"] <= editor["y"]

    chat.transcript.get_by_role("link", name="the start").click()
    expect(current.locator(".cm-content")).to_have_text("x = 1")
    lab.command("notebook:delete-cell")
    chat.transcript.get_by_role("link", name="cell [2]").click()  # Its place has changed.
    expect(current.locator(".cm-content")).to_have_text("total = x + 1")
    chat.transcript.get_by_role("link", name="the start").click()
    expect(page.get_by_text("That cell is no longer in a.ipynb.")).to_be_visible()
