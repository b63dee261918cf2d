"""With no Hub, a person sets their name once."""

from playwright.sync_api import expect

from tests.browser.lab import button
from tests.support.waiting import until


def test_a_name_is_set_once_and_outlasts_the_login(visit, server):
    lab = visit(None)
    (notes := server.root / "notes.txt").touch()
    lab.open("notes.txt")
    chat = lab.start("fake")
    chat.ask("say('On' + 'e')", "One")
    expect(chat.prompts.last).to_contain_text("Anonymous")

    button(chat.prompts.last, "Set your name").click()
    lab.dialog.get_by_role("textbox").fill(" Zoë <b>")
    lab.confirm("Set")

    watching = chat.header.get_by_role("img", name="Watching: Zoë <b>", exact=True)
    expect(watching).to_be_visible()
    expect(button(chat.panel, "Set your name")).to_have_count(0)

    lab.editor.press_sequentially("Mine")
    until(lambda: notes.read_text() == "Mine")

    def saved_by():
        latest = server.api.get("history/versions", path="notes.txt")["versions"][0]
        return latest["size"] == len("Mine") and latest["author"]

    assert until(saved_by)["name"] == "Zoë <b>"
    beside_her_cursor = """jupyterapp.shell.currentWidget.context.model.sharedModel.awareness
        .getLocalState().user.display_name === 'Zoë <b>'"""
    lab.page.wait_for_function(beside_her_cursor)

    (session,) = server.api.get("sessions")["sessions"]
    address = lab.page.url.partition("?")[0].removeprefix(server.lab_url().partition("?")[0])
    lab.page.goto("about:blank")
    lab.page.context.clear_cookies()
    lab.page.goto(server.lab_url(f"{address}?agent-session={session['id']}"))
    lab.ready()
    expect(watching).to_be_visible()
    chat.ask("say('Tw' + 'o')", "Two")
    expect(chat.prompts.last).to_have_accessible_name("Prompt from Zoë <b>")
