"""Editing an earlier prompt, and having an agent edit a cell in place."""

from playwright.sync_api import expect

from jupyter_agents.testing import Fail, Say, Wait
from tests.browser.lab import button
from tests.browser.test_notebook_tools import cell, open_with_kernel
from tests.support import notebooks
from tests.support.client import Chat
from tests.support.notebooks import use
from tests.support.waiting import until


def test_an_earlier_prompt_is_edited_and_the_rewind_is_undone(server, lab):
    def pick(fruit):
        return f"sh('touch {fruit}.txt'); say('{fruit}.'.title())"

    chat, page = lab.start("fake"), lab.page
    chat.ask("say('apples.'.title())", "Apples.")
    upload = {"name": "crop.csv", "mimeType": "text/csv", "buffer": b"1,2"}
    chat.panel.locator("input[type=file]").set_input_files(upload)
    chat.ask(pick("pears"), "Pears.")

    button(chat.prompts.last, "Edit").click()
    editor = chat.transcript.get_by_role("textbox", name="Earlier prompt")
    expect(editor).to_be_focused()
    editor.fill(text := pick("plums"))
    editor.press("Enter")
    lab.confirm("Cancel")
    expect(editor).to_have_value(text)
    editor.press("Enter")
    expect(lab.dialog).to_contain_text("pears.txt")
    lab.confirm("Rewind and Send")
    chat.finishes("Plums.")
    expect(chat.transcript).not_to_contain_text("Pears.")
    expect(chat.panel.get_by_role("textbox")).to_have_count(1)
    assert [file.name for file in server.root.glob("*.txt")] == ["plums.txt"]

    fold = page.get_by_role("region", name="Rewound by Ada")
    fold.get_by_role("button", name="Rewound:").click()
    expect(fold).to_contain_text("Pears.")
    expect(button(fold, "Edit")).to_have_count(0)
    button(fold, "Undo Rewind").click()
    expect(lab.dialog).to_contain_text("2 files will change")
    lab.confirm("Undo Rewind")
    expect(fold).to_contain_text(f"Rewound: {text}")
    expect(chat.transcript).to_contain_text("Pears.")
    assert [file.name for file in server.root.glob("*.txt")] == ["pears.txt"]

    button(chat.prompts.last, "Edit").click()
    button(chat.transcript, "Rewind Only…").click()
    lab.confirm("Rewind")
    expect(chat.box).to_have_value(pick("pears"))
    expect(button(chat.panel, "Remove crop.csv")).to_be_visible()
    assert not list(server.root.glob("*.txt"))

    chat.box.press("Enter")
    chat.finishes("Pears.")
    button(chat.prompts.last, "Fork from Here").click()
    expect(chat.transcript).to_contain_text("Forked from an earlier turn")
    expect(chat.box).to_have_value(pick("pears"))
    expect(button(chat.panel, "Remove crop.csv")).to_be_visible()


def test_a_cell_is_edited_in_place(server, model, lab, script):
    file, page = server.root / "fit.ipynb", lab.page
    notebooks.write(file, "n = 20\nprint(n + 1)", "# the end")
    open_with_kernel(lab, "fit.ipynb")
    first = cell(lab, 1)
    box = first.get_by_role("region", name="Edit with Agent")
    field = box.get_by_role("textbox", name="What should change?")

    def edit(to):
        return use("edit_cell", path="fit.ipynb", cell=1, old="n + 1", new=to)

    # In command mode, these letters would add, delete and convert cells.
    first.locator(".jp-InputPrompt").click()
    page.keyboard.press("Control+k")
    page.keyboard.type("add a mad dd ")
    page.keyboard.press("Escape")
    expect(box).to_have_count(0)
    page.locator(".jp-NotebookPanel-toolbar [data-command='agents:edit-cell']").click()
    expect(field).to_have_value("add a mad dd ")
    page.keyboard.type(script(held := Wait(), Say("Late.")))
    typed = field.input_value()
    page.keyboard.press("Enter")
    assert held.reached.wait(60)
    page.keyboard.press("Escape")
    expect(field).to_have_value(typed)

    field.fill(refused := script(Fail(400, "Not today")))
    field.press("Enter")
    expect(box.get_by_role("alert")).to_contain_text("Not today")
    expect(field).to_have_value(refused)

    (session,) = server.api.get("sessions")["sessions"]
    Chat(server.api, session["id"]).configure(permissions="ask")
    field.fill(script(edit("n * 3"), Say("Tripled.")))
    field.press("Enter")
    approval = box.get_by_role("form", name="Approval")

    button(approval, "Always allow").click()
    expect(first.locator(".cm-deletedChunk")).to_have_text("print(n + 1)")
    expect(box).to_contain_text("Tripled.")
    expect(field).to_be_focused()
    assert "Make it in place" in str(model.requests[-1])
    button(box, "Reject").click()
    expect(box).to_have_count(0)
    expect(first.locator(".cm-line")).to_have_text(["n = 20", "print(n + 1)"])

    page.keyboard.press("Control+Home")
    page.keyboard.press("Shift+End")
    page.keyboard.press("Control+k")
    page.keyboard.type(script(edit("n * 2"), Say("Doubled.")))
    page.keyboard.press("Enter")
    expect(button(box, "Keep and Run")).to_be_visible()
    assert "a selection at lines 1-1 in cell 1" in str(model.requests[-1])
    page.keyboard.press("Control+Enter")
    expect(first.locator(".jp-OutputArea")).to_contain_text("40")
    expect(
        first.locator(".cm-deletedChunk, .jp-Agents-cellEdit, .jp-Agents-editChip")
    ).to_have_count(0)
    until(lambda: notebooks.sources(file) == ["n = 20\nprint(n * 2)", "# the end"])

    # A cell whose type changes is made anew, under the hands of someone who goes on typing.
    prose = use("edit_cell", path="fit.ipynb", cell=1, old="print", new="Say", type="markdown")
    page.keyboard.press("Control+k")
    page.keyboard.type(script(held := Wait(), prose, Say("Worded.")))
    page.keyboard.press("Enter")
    assert held.reached.wait(60)
    page.keyboard.type("and ")
    held.release()
    expect(first.locator(".cm-deletedChunk")).to_contain_text("print")
    page.keyboard.type("add a dd")
    expect(field).to_have_value("and add a dd")
    cell(lab, 2).locator(".cm-content").click()
    expect(cell(lab, 2).locator(".cm-content")).to_be_focused()
    expect(page.locator(".jp-Agents-panel")).to_have_count(0)
    until(lambda: server.api.get("sessions")["sessions"][0]["unread"] == [])
