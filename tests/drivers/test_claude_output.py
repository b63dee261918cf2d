"""What Claude Code's commands print shows while they run, and stays when they are cut short."""

import pytest

from jupyter_agents.testing import Run, Say
from tests.support.server import KEY
from tests.support.tasks import cancel, start_task
from tests.support.waiting import until

FOLLOW = "sh follow.sh"


@pytest.fixture
def say(folder):
    """Has the command `FOLLOW` print these bytes."""
    (folder / "follow.sh").write_text("tail -s 0.05 -n +1 -f log\n")
    with (folder / "log").open("ab", buffering=0) as log:
        yield log.write


def shown(chat):
    """The one call's output, as the chat draws it."""
    (tool,) = chat.tools()
    return tool.get("output") or "".join(event["text"] for event in chat.events("tool_output"))


def follow(chat, say):
    """Allow the command, and wait until its first line shows."""
    say("époque 1\n".encode())
    chat.answer(chat.request())
    until(lambda: chat.events("tool_output"))


def test_output_shows_once_and_outlasts_an_interrupt(server, folder, script, say):
    chat = server.api.start("claude", cwd=folder.name)
    chat.prompt(script(Run(FOLLOW)))
    follow(chat, say)
    say(b"Latin-1 \xe9, and " + f"{KEY}\n".encode())
    until(lambda: shown(chat) == "époque 1\nLatin-1 ?, and [hidden]\n")
    say(b"".join(b"row %d\n" % number for number in range(5000)))
    until(lambda: shown(chat).endswith("row 4999\n"))
    say("époque 2\n".encode())
    until(lambda: "époque 2" in shown(chat))

    chat.do("interrupt")

    assert chat.tools()[0]["status"] == "interrupted"
    assert shown(chat).endswith("row 4998\nrow 4999\népoque 2\n")
    lines = [line for line in shown(chat).splitlines() if line not in ("", "…")]
    assert len(lines) == len(set(lines))


def test_output_outlasts_a_tasks_cancel(server, folder, script, say):
    chat = server.api.start("fake", cwd=folder.name)
    task = start_task(chat, script(Run(FOLLOW)), agent="claude")
    follow(task, say)

    cancel(chat, task)

    assert (task.tools()[0]["status"], shown(task)) == ("interrupted", "époque 1\n")


def test_a_background_job_goes_on_showing_after_its_turn(server, folder, script, say):
    chat = server.api.start("claude", cwd=folder.name)
    turn = chat.prompt(script(Run(FOLLOW, background=True), Say("Started.")))
    follow(chat, say)
    chat.finish(turn)

    say("époque 2\n".encode())

    until(lambda: shown(chat) == "époque 1\népoque 2\n")
    assert chat.tools()[0]["status"] == "background"
