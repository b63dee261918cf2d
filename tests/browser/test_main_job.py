"""Two people, one session: prompt, approve, reload, undo and carry on."""

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Edit, Run, Say, Wait
from tests.browser.lab import button


@pytest.mark.parametrize(("agent", "title"), [("codex", "Codex"), ("claude", "Claude Code")])
def test_two_people_share_a_turn_and_undo_it(server, model, visit, agent, title):
    data, script = server.root / "data.csv", server.root / "fit.py"
    data.write_bytes(b"x;y\r\n1;caf\xe9")
    script.write_bytes(b"rate = 0.1\nsteps = 5\n")
    pause = Wait()
    tidy = model.script(
        "Tidy up",
        Say("First the old data goes."),
        Run("rm data.csv && echo removed-$((6 * 7))"),
        Edit(str(script), "rate = 0.1", "rate = 0.01"),
        Say("Half of the summary, "),
        pause,
        Say("and the other half."),
    )

    ada = visit("Ada")
    ada.card(title).click()
    expect(ada.chat.box).to_be_focused()
    ada.chat.pick("Permissions", "Ask first")
    ada.chat.send(tidy)
    expect(ada.chat.approval).to_contain_text("rm data.csv")

    grace = visit("Grace")
    grace.sidebar().get_by_role("button", name="Needs an answer").click()
    expect(ada.chat.header.get_by_role("img", name="Grace")).to_be_visible()
    button(grace.chat.approval, "Allow").click()
    expect(ada.chat.transcript).to_contain_text("Allowed by Grace")
    expect(ada.chat.approval.get_by_role("insertion")).to_have_text("rate = 0.01")
    button(ada.chat.approval, "Allow").click()

    expect(ada.chat.transcript).to_contain_text("Half of the summary,")
    ada.chat.box.fill("A thought for later")
    ada.reload()
    expect(ada.chat.box).to_have_value("A thought for later")
    expect(ada.chat.transcript).to_contain_text("Half of the summary,")
    pause.release()
    ada.chat.finishes("and the other half.")
    expect(ada.chat.transcript.get_by_text("First the old data goes.")).to_have_count(1)
    expect(ada.chat.transcript.get_by_text("Half of the summary,")).to_have_count(1)
    ada.chat.transcript.get_by_role("button", name="rm data.csv").click()
    expect(ada.chat.transcript.get_by_role("group", name="Output")).to_contain_text("removed-42")
    assert not data.exists()

    expect(ada.chat.changes).to_contain_text("2 files changed")
    ada.chat.changes.get_by_role("button", name="Modified fit.py").click()
    diff = ada.chat.changes.get_by_role("group", name="Changes to fit.py")
    expect(diff.get_by_role("deletion")).to_have_text("rate = 0.1")
    button(ada.chat.changes, "Undo").click()
    expect(ada.dialog).to_contain_text("2 files will change")
    ada.confirm("Undo")
    expect(grace.chat.changes).to_contain_text("Undone by Ada")
    assert data.read_bytes() == b"x;y\r\n1;caf\xe9"
    assert script.read_bytes() == b"rate = 0.1\nsteps = 5\n"

    button(grace.chat.changes, "Redo").click()
    grace.confirm("Redo")
    expect(button(ada.chat.changes, "Undo")).to_be_visible()
    assert not data.exists()

    ada.page.close()
    grace.chat.ask(model.script("Carry on", Say("Carrying on.")), "Carrying on.")
    expect(grace.chat.prompts).to_contain_text(["Ada", "Grace"])
