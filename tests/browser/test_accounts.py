"""From no account to a first reply, and its export."""

import json

from playwright.sync_api import expect

from jupyter_agents.testing import Fail, Say
from tests.browser.lab import button
from tests.support.accounts import paid_with, take_credentials
from tests.support.fake_sign_in import CODE, LINK, PASTED


def test_a_newcomer_signs_in_changes_account_and_exports(new_server, visit, script):
    server = new_server(lab=True)
    fakes = take_credentials(server)
    session = server.start().api.start("codex")
    lab = visit("Ada", at=server, query=f"?agent-session={session.id}")
    page, chat, dialog = lab.page, lab.chat, lab.dialog
    account = chat.panel.get_by_role("group", name="Account")

    button(account, "Sign In…").click()
    button(dialog, "Sign In with ChatGPT").click()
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
    (fakes / "verdict").write_text("dummy-token-from-claude")
    button(claude, "Sign In with Claude").click()
    expect(claude.get_by_role("log")).to_contain_text("Paste code here")
    claude.get_by_label("The code that the page gives you").fill(PASTED)
    button(claude, "Enter").click()
    expect(claude).to_contain_text("Signed in as ada@example.org")
    lab.confirm("Close")

    button(account, "Restart Agent").click()
    expect(account).to_have_count(0)
    chat.ask(prompt := script(Say("On the new key.")), "On the new key.")
    assert paid_with(server.model, prompt) == "sk-a-dummy-key"

    with page.expect_download() as download:
        chat.menu("Export Session as JSON")
    assert json.loads(download.value.path().read_text())["session"]["id"] == session.id
