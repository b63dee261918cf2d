"""An owner, an editor and a viewer, each in a browser of their own."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import PATIENCE_MS, browser  # noqa: F401
from tests.browser.lab import VIEW, button
from tests.support import notebooks
from tests.support.waiting import until

CHANGING = re.compile(r"^(Undo|Redo|Reject|Keep|Restore|Erase|New (session|checkpoint)|Take)")


@pytest.mark.timeout(420)  # A Hub and three JupyterLabs, on a machine that may be busy.
def test_an_owner_shares_a_session_with_an_editor_and_a_viewer(hub, browser):  # noqa: F811
    server = hub.spawn("owner", "thesis")
    notebooks.write(server.root / "study.ipynb", "x = 1")
    owner = server.visit(browser, "owner")
    owner.start("fake").ask("say('Rea' + 'dy to help')", "Ready to help")

    owner.chat.menu("Share Session…")
    name = owner.dialog.get_by_role("textbox", name="Name on the Hub")
    for guest, role in (("viewer", "Viewer"), ("editor", "Editor")):
        name.fill(guest)
        owner.dialog.get_by_label("Role", exact=True).select_option(label=role)
        name.press("Enter")
        expect(owner.dialog.get_by_label(f"Role of {guest}")).to_have_value(role.lower())
    name.fill("nobody")
    button(owner.dialog, "Add").click()
    expect(owner.dialog.get_by_role("alert")).to_contain_text("No such user: nobody")
    owner.confirm("Done")
    link = owner.page.evaluate("navigator.clipboard.readText()")
    assert link.startswith(server.lab_url("?agent-session="))
    query = link.removeprefix(server.lab_url())
    editor = server.visit(browser, "editor", query)
    expect(editor.page).to_have_url(re.compile("/workspaces/user-editor"))  # Tabs of their own.
    viewer = server.visit(browser, "viewer", query)

    # The editor prompts, the owner approves, and the viewer sees all of it but can do nothing.
    editor.chat.send("ask('Write it?'); sh('echo 42 > answer.txt'); say('Wri' + 'tten')")
    expect(viewer.chat.approval).to_contain_text("Waiting for an editor to answer")
    expect(viewer.chat.panel).to_contain_text("You are a viewer")
    expect(viewer.chat.approval.get_by_role("button")).to_have_count(0)
    expect(viewer.chat.box).to_have_count(0)
    for person in ("owner", "editor", "viewer"):
        watchers = owner.chat.header.get_by_role("img", name=re.compile(f"^Watching: .*{person}"))
        expect(watchers).to_be_visible()
    button(owner.chat.approval, "Yes").click()
    viewer.chat.finishes("Written")
    expect(viewer.chat.prompts.last).to_have_accessible_name("Prompt from editor")
    expect(viewer.chat.transcript).to_contain_text("Allowed by owner")
    (version, *_) = server.api.get("history/versions", path="answer.txt")["versions"]
    assert version["author"]["username"] == "editor"

    button(viewer.chat.changes, "Review").click()
    expect(viewer.page.locator(VIEW)).to_contain_text("42")
    for command in ("show-sidebar", "history"):
        viewer.command(f"agents:{command}")
        side = viewer.page.locator("#jp-left-stack, #jp-right-stack")
        expect(side.get_by_text("You are a viewer").filter(visible=True).last).to_be_visible()
        ours = viewer.page.locator("[class*=jp-Agents]")
        expect(ours.get_by_role("button", name=CHANGING)).to_have_count(0)

    # Notebooks are live for the viewer, and read-only.
    viewer.open("study.ipynb")
    editor.open("study.ipynb")
    cells = [lab.page.locator(".jp-Notebook:visible .cm-content") for lab in (viewer, editor)]
    cells[0].click()
    viewer.page.keyboard.type("viewer")
    viewer.page.keyboard.press("Escape")
    viewer.page.keyboard.press("b")
    expect(cells[1]).to_have_text("x = 1")
    cells[1].click()  # `fill` selects the text in a way that CodeMirror may take back.
    editor.page.keyboard.insert_text("2")
    expect(cells[0]).to_have_text("x = 12")
    expect(viewer.dialog).to_have_count(0)
    refused = re.findall(r" 403 (\w+ \S+).*\(viewer@", server.log.read_text())
    assert refused == [], "JupyterLab asked for nothing that a viewer is refused."

    editor.command("agents:open", id=query.partition("=")[2])
    button(editor.chat.header, "Session actions").click()
    expect(editor.page.get_by_role("menuitem", name="Delete Session…")).to_be_disabled()
    editor.page.keyboard.press("Escape")
    button(editor.chat.changes, "Undo").click()
    editor.confirm("Undo")
    until(lambda: not (server.root / "answer.txt").exists())
    assert owner.errors + editor.errors + viewer.errors == []

    # A new role, and its withdrawal, reach a page that is open.
    server.share("viewer", edit=True)
    expect(viewer.page.get_by_text("You may now edit here")).to_be_visible()
    server.api.call("delete", "shares", params={"name": "editor"})
    expect(editor.chat.panel).to_contain_text("You no longer have access")
    # Whatever JupyterLab itself was asking for at that moment has failed.
    ours = [error for error in editor.errors if "jupyter-agents" in error]
    assert owner.errors + ours + viewer.errors == []
    for lab in (owner, editor, viewer):
        lab.page.context.close()
    server.stop()
