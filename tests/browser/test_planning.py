"""Trusting a folder, and approving a plan."""

from playwright.sync_api import expect

from jupyter_agents.testing import Propose, Say, Write
from tests.browser.lab import button


def test_a_folder_is_trusted_and_a_plan_is_approved(server, model, lab):
    (server.root / ".mcp.json").write_text('{"mcpServers": {"lab": {"command": "true"}}}')
    lab.command("agents:open", id=server.api.start("claude").id)
    chat = lab.chat
    expect(chat.approval).to_contain_text('MCP server lab: {"command": "true"}')
    button(chat.approval, "Go On Without").click()

    chat.pick("Permissions", "Plan first")
    plan = Propose("## Steps\n\n1. Write `notes.md`\n2. Report")
    chat.send(model.script("Tidy up", plan, Write("notes.md", "Tidy.\n"), Say("Tidied.")))
    expect(chat.approval.get_by_role("listitem")).to_have_text(["Write notes.md", "Report"])
    button(chat.approval, "Go Ahead").click()

    chat.finishes("Tidied.")
    expect(button(chat.panel, "Permissions: Edit files")).to_be_visible()
