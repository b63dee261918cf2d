"""Handing off work and coming back to it, with the real Codex and Claude Code."""

import json

from playwright.sync_api import expect

from jupyter_agents.testing import Run, Say, Wait
from tests.browser.lab import Lab, button
from tests.support.notebooks import use
from tests.support.waiting import until

DROPPED = """() => {
    const data = new DataTransfer();
    data.items.add(new File(['species,mass\\nAdelie,3700\\nGentoo,5076\\n'], 'pingüinos.csv'));
    return data;
}"""
# It reads the attachment, which lies in a folder beside the outbox.
DRAW = """import csv, glob, os
outbox = os.environ['JUPYTER_AGENTS_OUTBOX']
(table,) = glob.glob(f'{outbox}/../attachments/*/pingüinos.csv')
masses = [int(row['mass']) // 20 for row in csv.DictReader(open(table))]
bar = '<rect y="{}" width="{}" height="24" fill="teal"/>'
bars = ''.join(bar.format(30 * place, mass) for place, mass in enumerate(masses))
svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{max(masses)}" height="54">{bars}</svg>'
open(f'{outbox}/chart.svg', 'w').write(svg)
open('summary.md', 'w').write('Gentoo')
"""
CONCLUSION = "Gentoo penguins are the heaviest, at 5076 g."
# Notifications close by themselves, so they are noted as they come.
TOASTS = """window.toasts = '';
new MutationObserver(() => {
    document.querySelectorAll('.jp-toast-message').forEach(toast => {
        toasts += toasts.includes(toast.textContent) ? '' : toast.textContent;
    });
}).observe(document, { childList: true, subtree: true });"""
AWAY = """() => {
    document.hasFocus = () => false;
    window.desktop = [];
    window.Notification = class {
        static permission = 'granted';
        constructor(text) { desktop.push(text); }
        close() {}
    };
}"""


def test_a_delegated_chart_waits_in_the_conversation_and_in_memory(server, lab, model, script):
    (server.root / "draw.py").write_text(DRAW)
    page, chat = lab.page, lab.start("codex")
    drawing = Wait()
    brief = script(
        Run("python draw.py"),
        Say("Checking the axes."),
        drawing,
        use("search_memory"),
        Say(CONCLUSION),
    )
    model.script("A background task has ended", Say("The chart is ready."))
    chat.box.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(DROPPED)})
    delegate = use("delegate", task=brief, agent="Claude Code", title="Chart the masses")
    chat.send(script(delegate, Say("Claude Code has it.")))
    expect(chat.approval).to_contain_text("Give Claude Code this task?")
    button(chat.approval, "Allow").click()

    # The task's own approval comes up here, and the conversation goes on beside it.
    expect(chat.approval).to_contain_text("python draw.py")
    expect(chat.approval).to_contain_text("Chart the masses")
    expect(button(page, "Agent sessions: 1 needs an answer")).to_be_visible()
    expect(chat.transcript).to_contain_text("Claude Code has it.")
    expect(button(chat.panel, "Interrupt (Esc)")).to_have_count(0)
    button(chat.approval, "Allow").click()
    live = chat.panel.get_by_role("list", name="Background tasks")
    expect(live).to_contain_text("Claude Code · Checking the axes.")
    chat.ask(script(Say("They live in Antarctica.")), "They live in Antarctica.")

    (parent,) = [s for s in server.api.get("sessions")["sessions"] if not s["task"]]
    address, context = page.url, page.context
    page.close()
    drawing.release()
    turns = f"sessions/{parent['id']}/turns"
    until(lambda: server.api.get(turns)["turns"][-1]["reply"] == "The chart is ready.")

    lab = Lab(page := context.new_page())
    page.add_init_script(TOASTS)
    page.goto(address.replace("/workspaces/w", "/workspaces/back"))
    page.wait_for_function("window.toasts.includes('“Chart the masses” is done')")
    lab.ready()
    chat, unread = lab.chat, button(page, "Agent sessions: 1 unread")
    expect(lab.sidebar().locator("[data-unread]")).to_contain_text(parent["title"])
    unread.click()
    result = chat.transcript.get_by_role("region", name="Result of “Chart the masses”")
    expect(result).to_contain_text(CONCLUSION)
    expect(result.get_by_role("region", name="Changed files")).to_contain_text("summary.md")
    chart = chat.transcript.get_by_role("img", name="chart.svg")
    chart.scroll_into_view_if_needed()
    expect(chart).to_have_js_property("naturalWidth", 5076 // 20)
    expect(unread).to_have_count(0)
    button(result, "Undo").click()
    lab.confirm("Undo")
    expect(result).to_contain_text("Undone by Ada")
    assert not (server.root / "summary.md").exists()

    # A task from the prompt box, a second that waits for it, and the end of both.
    held = Wait()
    chat.box.fill(script(held))
    button(chat.panel, "Run in background (Alt+Enter)").click()
    live = chat.panel.get_by_role("list", name="Background tasks").get_by_role("listitem")
    expect(live).to_have_count(1)
    chat.box.fill("And then this.")
    chat.box.press("Alt+Enter")
    lab.confirm("Wait for It")
    expect(live.last).to_contain_text("Waits for the running task")
    chat.send("/cancel ")
    expect(live).to_have_count(0)
    expect(button(chat.transcript, "Resume")).to_have_count(2)

    # A new session is given the conclusion, and says on the desktop that it is done.
    lab.command("application:close-all")
    expect(chat.panel).to_have_count(0)
    lab.start("claude")
    page.evaluate(AWAY)
    question = model.script("Which penguin is heaviest?", Say("The Gentoo."))
    chat.ask(question, "The Gentoo.")
    expect(chat.transcript).to_contain_text("Claude Code was given 1 note")
    assert any(CONCLUSION in (sent := json.dumps(r)) and question in sent for r in model.requests)
    page.wait_for_function("desktop.includes('“Which penguin is heaviest?” is done')")

    lab.command("agents:memory")
    note = page.get_by_role("list", name="Notes").get_by_role("listitem")
    expect(note).to_contain_text(CONCLUSION)
    button(note, "Edit").click()
    note.get_by_role("textbox").fill("<b>Gentoo</b>, by far.")
    button(note, "Save").click()
    expect(note).to_contain_text("edited by Ada")
    expect(note).to_contain_text("<b>Gentoo</b>, by far.")
    assert [error for error in lab.errors if "jupyter-agents" in error] == []
