"""Planning, with an agent that has no mode of its own for it."""

from tests.support.client import changes

# The fake agent runs its prompt as Python. Given the go-ahead, it edits if it is let.
AGENT = """\
import builtins, sys
def carry_out(code, names, run=exec):
    if code.startswith("The plan is approved"):
        code = "ask(kind='edit', locations=[{'path': 'a.md'}]) == 'yes' and sh('touch a.md')"
    run(code, names)
builtins.exec = carry_out
"""


def test_the_reply_is_the_plan_and_the_turn_goes_on_once_it_is_approved(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.run(AGENT)
    chat.configure(planning=True)
    turn = chat.prompt("say(ask(kind='edit', locations=[{'path': 'a.md'}]) + blocks[0])")

    assert chat.request()["title"] == "Go ahead with this plan?"
    chat.answer(chat.request(), "allow_text", text="say('A shorter plan.')")
    turn = chat.finish(turn)

    assert turn["reply"].startswith("no<project-note>\nPlanning is on.")
    assert turn["reply"].endswith("A shorter plan.") and len(chat.events("request")) == 2
    assert changes(turn) == {f"{folder.name}/a.md": "added"}
    assert not chat.info()["settings"]["planning"]

    chat.configure(planning=True)
    turn = chat.prompt("say('Another plan.')")
    chat.request()
    after = chat.do("interrupt")
    assert (after["state"], after["requests"], after["settings"]["planning"]) == ("idle", [], True)
