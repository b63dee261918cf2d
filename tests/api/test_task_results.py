"""A task's result and files reach the parent once, whatever else the parent is doing."""

import json

from tests.support.files import artifacts, content
from tests.support.tasks import BLOCKS, cancel, ended, start_task, told
from tests.support.waiting import until


def queued(chat, count):
    return until(lambda: len(queue := chat.info()["queue"]) == count and queue)


def test_a_result_starts_one_turn_unless_a_prompt_has_carried_it(server, folder):
    chat = server.api.start("fake", cwd=folder.name)

    def finish_a_task_behind(prompt, flag):
        chat.prompt(f"wait_for({flag!r})")
        until(lambda: chat.info()["running"] and not chat.info()["queue"])
        waiting = chat.prompt(prompt)
        ended(chat, start_task(chat, "say('Done.')"))
        return waiting, queued(chat, 2)[1]["turn"]

    carrier, woken = finish_a_task_behind(BLOCKS, "one")
    (folder / "one").touch()
    assert [report["result"] for report in told(chat.finish(carrier))] == ["Done."]
    assert chat.finish(woken)["state"] == "cancelled"

    carrier, woken = finish_a_task_behind(BLOCKS, "two")
    server.api.call("delete", f"{chat.path}/turns/{carrier}")
    (folder / "two").touch()
    assert chat.finish(woken)["state"] != "cancelled"
    assert told(chat.run(BLOCKS)) == []


def test_an_agent_that_starts_afresh_does_not_get_a_result_in_its_recap_too(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.prompt("say('on'); wait_for('never')")
    until(lambda: chat.events("text"))
    ended(chat, start_task(chat, "say('Mean: 4.2')", title="Mean"))
    server.api.call("delete", f"{chat.path}/turns/{queued(chat, 1)[0]['turn']}")
    chat.do("restart")

    blocks = json.loads(chat.run(BLOCKS)["reply"])

    assert blocks[0].startswith("<earlier-conversation>")
    assert "".join(blocks).count("Mean: 4.2") == 1


def test_the_parent_gets_a_jobs_late_file_and_hears_of_one_too_large(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    job = "until [ -e go ]; do sleep 0.02; done; echo 0.97 > $JUPYTER_AGENTS_OUTBOX/score.txt"
    (folder / "train.py").write_text(f"import os\nos.system({job!r})\n")
    task = start_task(
        chat,
        "call = dict(sessionUpdate='tool_call', toolCallId='c', title='Train', kind='execute')\n"
        "send(method='session/update', params=dict(sessionId=SESSION, update=call))\n"
        "sh('python train.py &'); say('It is training.')\n"
        "with open(os.environ['JUPYTER_AGENTS_OUTBOX'] + '/all.h5', 'w') as f: f.truncate(1 << 27)",
    )
    result = ended(chat, task)
    assert result["result"] == "It is training."
    assert "“all.h5” is over 100 MiB" in result["error"]
    (folder / "go").touch()

    [event] = until(lambda: chat.events("artifacts"))

    assert [content(chat, file) for file in event["files"]] == [b"0.97\n"]
    assert len(artifacts(task)) == 1


def test_a_definition_that_lowers_the_parent_lowers_its_tasks(server, folder):
    chat = server.api.start(server.define_fake("shifting", permissions="auto"), cwd=folder.name)
    chat.wait_for("idle")
    server.define_fake("daring", permissions="auto")
    task = start_task(chat, "wait_for('never')", agent="daring")
    cancel(chat, task)
    assert task.info()["settings"]["permissions"] == "auto"

    server.define_fake("shifting", permissions="ask")
    chat.do("restart")

    until(lambda: task.info()["settings"]["permissions"] == "ask")
