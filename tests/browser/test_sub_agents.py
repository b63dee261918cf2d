"""Sub-agents and a wait for the model, as the chat shows them."""

from playwright.sync_api import expect

from jupyter_agents.testing import Fail, Run, Say, Spawn, Wait
from tests.browser.lab import button


def test_calls_go_under_their_sub_agent_and_a_wait_can_be_stopped(lab, script):
    chat = lab.start("trusted")
    first = script(late := Wait(), Run("echo one"), Say("Found **one**."))
    second = script(Run("echo two"), Say("Found two."))
    rows = chat.panel.locator(".jp-Agents-row[data-type=tool]")

    chat.send(script(Spawn(first), Spawn(second), Say("They are at it.")))
    expect(rows).to_have_count(3)
    late.release()
    chat.finishes("They are at it.")

    expect(rows).to_contain_text(["Sub-agent", "echo one", "Sub-agent", "echo two"])
    expect(chat.panel.locator("[data-depth='1']")).to_have_count(2)
    rows.first.get_by_role("button").click()
    expect(rows.first.locator("strong")).to_have_text("one")

    chat.send(script(Fail(429, "Slow down")))
    expect(chat.panel.get_by_role("timer")).to_contain_text("Trying again in")
    button(chat.panel, "Stop").click()
    expect(chat.panel).to_contain_text("Interrupted")
    expect(chat.panel.get_by_role("timer")).to_have_count(0)
