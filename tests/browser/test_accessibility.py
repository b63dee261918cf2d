"""The main job by keyboard alone, and axe on each panel and dialog, in light and dark."""

import pytest
from playwright.sync_api import expect

from tests.browser.axe import Axe, reach
from tests.browser.lab import button
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.work import cell, lines, notebook, png, write

BACK = "Shift+Tab"
REPLY = """\
See [the script](fit.py), and `fit.py:2`.

| rate | loss |
|---|---|
| 0.01 | 3.2 |

```python
rate = min(0.01, "a line that is far too long to fit in the panel" * 9)  # Lower.
```

That is all."""
WORK = f"""
update('agent_thought_chunk', content=dict(type='text', text='The rate is too high.'))
update('plan', entries=[dict(content='Lower the rate', status='completed', priority='high')])
output = [dict(type='content', content=dict(type='text', text='loss 3.2\\n' * 40))]
update('tool_call', toolCallId='c', title='Train', status='failed', content=output)
open(os.environ['JUPYTER_AGENTS_OUTBOX'] + '/loss.csv', 'w').write('step,loss\\n1,3.2\\n')
os.remove('old.txt')
say({REPLY!r})
"""


@pytest.mark.timeout(600)  # It runs axe thirty times, on a machine that may be busy.
def test_the_main_job_needs_no_mouse_and_no_panel_has_a_serious_finding(server, lab):
    page, chat, dialog, keys = lab.page, lab.chat, lab.dialog, lab.page.keyboard
    view = page.locator("[id^=jp-agents-view] .jp-Agents-view:visible")
    script, book = server.root / "fit.py", server.root / "study.ipynb"
    script.write_text(lines())
    book.write_text(notebook(cell("a", "x = 1"), cell("b", "y = 1")))
    (server.root / "old.txt").write_text("old")
    edits = {
        "fit.py": lines(l2="rate = 0.01  # Lower.", l11="steps = 'many'"),
        "study.ipynb": notebook(cell("a", "x = 2"), cell("b", "y = 2")),
        "plot.png": png(8, 6),
    }
    axe = Axe(page)

    def press(control, key="Tab"):
        reach(control, key)
        keys.press("Enter")

    def run(command):
        """As from the command palette, which is JupyterLab's to test."""
        page.evaluate("id => void jupyterapp.commands.execute(id)", f"agents:{command}")

    def choose(role, name, within, key):
        """Arrows move among the choices of a group, which is one stop."""
        wanted = within.get_by_role(role, name=name)
        chosen = within.get_by_role(role, **{"checked" if role == "radio" else "selected": True})
        reach(chosen)
        reach(wanted, key)
        expect(chosen.and_(wanted)).to_be_visible()

    # Start an agent. Escape closes the dialog, and the focus goes back to where it was.
    expect(lab.card("fake")).to_be_visible()  # The Launcher takes the focus as it opens.
    run("show-sidebar")
    new = button(page.get_by_role("region", name="Agents", exact=True), "New session")
    expect(new).to_be_focused()
    keys.press("Enter")
    expect(dialog.get_by_role("radio", checked=True)).to_be_focused()
    expect(dialog).to_have_accessible_name("New Agent Session")
    axe.passes()
    keys.press("Escape")
    expect(new).to_be_focused()
    keys.press("Enter")
    expect(dialog.get_by_role("radio", checked=True)).to_be_focused()
    reach(button(dialog, "Start"))
    choose("radio", "fake", dialog, "ArrowDown")  # Tab goes round, through the body.
    press(button(dialog, "Start"))
    expect(chat.box).to_be_focused()

    # Prompt, queue another, and approve.
    keys.insert_text(f"ask('Change the rate?')\n{write(edits)}{WORK}")
    keys.press("Enter")
    expect(chat.approval).to_be_visible()
    keys.insert_text("say('Later')")
    keys.press("Enter")
    press(chat.panel.get_by_role("button", name="Permissions:"))
    axe.passes(chat.queue, chat.panel.get_by_role("menu"))
    keys.press("Escape")
    press(button(chat.queue, "Withdraw"), BACK)
    expect(chat.queue).to_have_count(0)
    expect(chat.box).to_be_focused()
    press(button(chat.approval, "Yes"), BACK)
    chat.finishes("That is all.")
    expect(chat.box).to_be_focused()
    press(chat.changes.get_by_role("button", name="Modified fit.py"), BACK)
    axe.passes(chat.changes.get_by_role("deletion").last)
    press(chat.transcript.get_by_role("button", name="Train"), BACK)
    axe.passes(chat.transcript.get_by_role("group", name="Output"))

    # Review: reject one cell, and keep the rest.
    press(button(chat.changes, "Review"))
    expect(view).to_be_focused()
    axe.passes(view.get_by_role("group", name="Line 11"))
    choose("option", "plot.png", view.get_by_role("listbox"), "ArrowDown")
    axe.passes(view.get_by_role("img", name="plot.png"))
    choose("option", "study.ipynb", view.get_by_role("listbox"), "ArrowUp")
    second = view.get_by_role("group", name="2nd cell of 2", exact=True)
    press(button(second, "Reject"))
    expect(button(second, "Redo")).to_be_focused()
    axe.passes()
    press(button(view, "Keep All"), BACK)
    expect(button(view, "Commit…")).to_be_focused()  # Its neighbour, as it is now disabled.

    # Undo the turn, and settle the conflict with someone's later edit.
    server.api.save("fit.py", script.read_text().replace("0.01", "0.02"))
    press(button(view, "Undo Turn"), BACK)
    axe.passes(dialog.get_by_text("Left alone because of a conflict"))
    expect(page.locator(".jp-Dialog:focus-within")).to_have_count(1)
    keys.press("Enter")
    expect(dialog).to_have_count(0)
    press(button(view, "Resolve…"))
    axe.passes(view.get_by_role("textbox", name="Result"))
    expect(view.locator(":focus")).to_have_count(1)
    press(button(view, "Take these lines"))
    press(button(view, "Save Result"), BACK)
    until(lambda: script.read_text() == lines())
    assert (server.root / "old.txt").read_text() == "old"

    # History: a file's, and the project's, from which the plot comes back.
    press(button(view, "Show the file’s history"))
    axe.passes(view.get_by_role("slider"), view.locator(".cm-editor").first)
    run("history")
    history = page.get_by_role("region", name="History", exact=True)
    expect(history).to_be_focused()
    axe.passes(history.get_by_role("listitem").first)
    choose("tab", "Deleted", history, "ArrowRight")
    deleted = history.get_by_role("listitem", name="plot.png")
    reach(button(deleted, "Restore"))
    axe.passes()
    keys.press("Enter")
    expect(deleted).to_have_count(0)
    expect(page.locator("#jp-agents-history:focus-within")).to_have_count(1)
    assert (server.root / "plot.png").exists()
    reach(history.get_by_role("tab", name="Deleted"), BACK)
    keys.press("ArrowRight")
    axe.passes(history.get_by_role("progressbar"))

    # The other panels.
    run("search")
    expect(page.get_by_role("searchbox", name="Search sessions")).to_be_focused()
    keys.insert_text("rate")
    expect(page.locator(".jp-Agents-matches mark").first).to_be_visible()
    run("memory")
    expect(view).to_be_focused()
    press(button(view, "Add Note"))
    axe.passes(view.get_by_label("Note", exact=True))
    keys.press("Escape")
    expect(view.get_by_role("searchbox")).to_be_focused()
    run("definitions")
    expect(view.get_by_role("textbox", name="Definition")).to_be_visible()
    expect(view).to_be_focused()
    run("sign-in")
    expect(page.locator(".jp-Dialog:focus-within")).to_have_count(1)
    axe.passes(dialog.locator(".jp-Agents-accounts"))
    keys.press("Escape")
    expect(dialog).to_have_count(0)

    # A terminal takes Tab and Escape, and says how to leave.
    lab.command("agents:open", id=Terminal.shell(server.api).id)
    expect(chat.panel.get_by_role("textbox", name="Terminal")).to_be_focused()
    axe.passes(chat.panel.get_by_text("F6 to leave"))
    keys.press("F6")
    expect(chat.panel.get_by_role("region", name="Turns")).to_be_focused()
