"""From no account to a first reply, then finding, exporting and archiving that session."""

import json
import re

from playwright.sync_api import expect

from jupyter_agents.testing import Fail, Say
from tests.browser.lab import button
from tests.support.accounts import paid_with, take_credentials
from tests.support.fake_sign_in import CODE, LINK, PASTED


def test_a_newcomer_signs_in_and_looks_after_their_sessions(new_server, visit, script):
    server = new_server(lab=True)
    fakes = take_credentials(server)
    server.define_fake()
    session = server.start().api.start("codex")
    lab = visit("Ada", at=server, query=f"?agent-session={session.id}")
    page, chat, dialog = lab.page, lab.chat, lab.dialog
    account = chat.panel.get_by_role("group", name="Account")

    button(account, "Sign In…").click()
    button(dialog, "Sign In with ChatGPT").click()
    expect(dialog).to_contain_text("turn on device codes")
    button(dialog, "Sign In Without a Code").click()
    expect(dialog).to_contain_text("on the same computer as your browser")
    button(dialog, "Use a Code").click()
    expect(dialog).to_contain_text(CODE)
    expect(dialog.get_by_role("link")).to_have_attribute("href", LINK)
    (fakes / "verdict").write_text("dummy-token-from-codex")
    expect(dialog).to_have_count(0)
    expect(chat.state).to_have_text("Ready")

    chat.send(script(Fail(401, "Expired")))
    expect(button(account, "Change Account…")).to_be_visible()
    page.get_by_role("menuitem", name="Settings").click()
    page.get_by_role("menuitem", name="Agent Accounts…").click()
    codex, claude = (dialog.get_by_role("region", name=name) for name in ("Codex", "Claude Code"))
    expect(codex).to_contain_text("Signed in as ada@example.org")
    button(codex, "Use an API Key").click()
    for key, says in (("oops", "That is not an API key"), ("sk-a-dummy-key", "API key, added")):
        (field := codex.get_by_label("API key from OpenAI")).fill(key)
        field.press("Enter")
        expect(codex).to_contain_text(says)
    expect(button(claude, "Sign In with Claude")).to_be_visible()
    lab.confirm("Close")

    # The launch dialog leads to a sign-in, and comes back with what was chosen.
    button(lab.sidebar(), "New session").click()
    dialog.get_by_role("radio", name="Claude Code Needs a sign-in").check()
    expect(dialog.get_by_role("alert")).to_contain_text("Claude Code is not signed in")
    dialog.get_by_label("Environment").select_option(label="Sandbox")
    button(dialog, "Sign In…").click()
    (fakes / "verdict").write_text("dummy-token-from-claude")
    button(claude, "Sign In with Claude").click()
    expect(claude.get_by_role("log")).to_contain_text("Paste code here")
    claude.get_by_label("The code that the page gives you").fill(PASTED)
    button(claude, "Enter").click()
    expect(dialog.get_by_label("Environment")).to_have_value("sandbox")
    expect(dialog.get_by_role("radio", name="Claude Code", exact=True)).to_be_checked()
    expect(button(dialog, "Start")).to_be_enabled()
    lab.confirm("Cancel")

    button(account, "Restart Agent").click()
    expect(account).to_have_count(0)
    chat.ask(prompt := script(Say("On the new key.")), "On the new key.")
    assert paid_with(server.model, prompt) == "sk-a-dummy-key"

    with page.expect_download() as download:
        chat.menu("Export Session as JSON")
    assert json.loads(download.value.path().read_text())["session"]["id"] == session.id
    button(chat.header, "Session actions").click()
    page.get_by_role("menuitemcheckbox", name="Archive Session").click()
    sidebar = lab.sidebar()
    expect(button(sidebar, "Archived (1)")).to_be_visible()
    expect(chat.panel).to_have_count(0)

    # The match is far down a long reply, in a page of the transcript that is not loaded at first.
    long = server.api.start("fake", title="Long")
    long.run("say('Filler.\\n\\n' * 80 + 'An axo' + 'lotl lives here.' + '\\n\\nMore.' * 80)")
    for number in range(40):
        last = long.prompt(f"say('Reply {number}')")
    long.finish(last)
    sidebar.get_by_role("searchbox").fill("axolo")
    sidebar.get_by_role("button", name=re.compile("axolotl lives here")).click()
    expect(chat.transcript.get_by_text("An axolotl lives here.")).to_be_in_viewport()
