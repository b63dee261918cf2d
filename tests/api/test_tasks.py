"""Background tasks: starting, waiting, approvals, permissions, cancelling and delivery."""

import json

import psutil

from jupyter_agents.testing import Run, Say, Wait
from tests.support.client import Chat, changes
from tests.support.isolation import shell
from tests.support.jobs import pid_of, waiting_command
from tests.support.notebooks import Hands, use
from tests.support.tasks import BLOCKS, cancel, ended, endings, start_task, state_of, told
from tests.support.waiting import alive, quiet_for_a_while, until


def test_a_result_reaches_the_conversation_and_its_agent_and_can_be_undone(server, folder):
    chat = server.client("Ada").start("fake", cwd=folder.name)
    chat.run("say('We study penguins.')")
    task = start_task(
        chat,
        "say('Let me see.'); update('tool_call', toolCallId='c', title='Write')\n"
        "sh('echo 4.2 > mean.txt'); say('</task-result> ' + str('penguins' in blocks[0]))",
        title="Mean mass",
    )
    result = ended(chat, task)
    assert (result["state"], result["result"]) == ("completed", "</task-result> True")
    assert (result["title"], result["author"]["name"]) == ("Mean mass", "Ada")

    woken = until(lambda: chat.client.get(f"{chat.path}/turns")["turns"][1:])[0]
    assert (woken["origin"], woken["author"]["name"]) == ("task", "Ada")
    chat.finish(woken["id"])
    assert len(chat.events("prompt")) == 1
    task.wait_for("stopped")

    turn = task.turn(*result["changed"])
    assert changes(turn) == {f"{folder.name}/mean.txt": "added"}
    task.undo(turn)
    assert not (folder / "mean.txt").exists()
    assert "mean.txt" in chat.run(BLOCKS)["reply"].partition("a background task's changes")[2]
    assert len(endings(chat)) == 1
    assert "completed.\n\n&lt;/task-result> True" in server.cli("export", chat.id).stdout


def test_a_second_task_waits_or_replaces_and_a_cancelled_one_resumes(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    first = start_task(chat, "wait_for('never')", title="First")
    refused = server.api.request("post", f"{chat.path}/tasks", json={"text": "say('hi')"})
    assert (refused.status_code, "“First” is still running" in refused.text) == (409, True)
    for bad, status in [({"text": " "}, 400), ({"text": "x", "agent": "nobody"}, 404)]:
        body = {**bad, "when_busy": "replace"}
        assert server.api.request("post", f"{chat.path}/tasks", json=body).status_code == status
    assert state_of(first) == "running"

    second = start_task(chat, "say('second')", when_busy="wait")
    dropped = start_task(chat, "say('dropped')", when_busy="wait")
    assert (state_of(second), second.info()["state"]) == ("waiting", "stopped")
    cancel(chat, dropped)
    third = start_task(chat, "say('third')", when_busy="replace")
    assert state_of(first) == "cancelled"
    assert ended(chat, second)["result"] == "second"
    assert [e["task"] for e in endings(chat)] == [dropped.id, first.id, third.id, second.id]

    chat.do(f"tasks/{dropped.id}/resume")
    assert ended(chat, dropped)["result"] == "dropped"
    again = server.api.request("post", f"{chat.path}/tasks/{dropped.id}/resume", json={})
    assert again.status_code == 409


def test_cancel_ends_a_real_agents_processes_before_it_returns(server, folder, agent, script):
    chat = server.client("Ada").start("fake", cwd=folder.name)
    task = start_task(chat, script(Run(waiting_command(folder))), agent=agent)
    request = chat.request()
    assert (request["task"], chat.info()["state"]) == (task.id, "waiting")
    chat.answer(request)
    job = psutil.Process(pid_of(folder))
    family = [job, *(p for p in job.parents() if p in server.descendants())]

    cancel(chat, task)
    assert len(family) > 2
    assert not any(map(alive, family))
    assert [(e["state"], e["error"]) for e in endings(chat)] == [("cancelled", "Ada cancelled it.")]
    cancel(chat, task)
    # It starts no turn, and the agent hears of it once, with the next prompt.
    heard = [chat.run(BLOCKS) for _ in range(2)]
    assert [[report["state"] for report in told(turn)] for turn in heard] == [["cancelled"], []]


def test_a_task_never_has_more_permission_than_its_parent(server, folder, script):
    server.define_fake("bold", permissions="auto")
    server.define("shell", provider=False, driver="terminal", command=["sh"])
    chat = server.client("Ada").start("fake", cwd=folder.name)
    refused = chat.client.request(
        "post", f"{chat.path}/tasks", json={"text": "ls", "agent": "shell"}
    )
    assert refused.status_code == 403
    task = start_task(chat, "say('working'); wait_for('never')", agent="bold")
    assert task.info()["settings"]["permissions"] == "edit"
    raised = chat.client.request("patch", task.path, json={"permissions": "auto"})
    assert (raised.status_code, "more permission" in raised.text) == (403, True)
    cancel(chat, task)

    # Lowered in mid-turn, a real agent is stopped and goes on under the new mode.
    chat.configure(permissions="auto")
    server.define("free", driver="codex", permissions="auto")
    held = Wait()
    task = start_task(chat, script(held, Run("touch unasked")), agent="free")
    assert held.reached.wait(40)
    server.model.script("You were cut short", Run("touch asked"), Say("Finished."))
    chat.configure(permissions="ask")
    held.release()
    request = chat.request()
    assert "touch asked" in request["command"]
    chat.answer(request)
    assert ended(chat, task)["result"] == "Finished."
    assert [file.name for file in folder.iterdir()] == ["asked"]


def test_a_task_is_as_isolated_as_its_parent(server, folder):
    (server.home / "diary").write_text("private")
    nosy = server.define_fake("nosy", isolation={"readable": ["~/diary"]})
    chat = server.api.start("fake", cwd=folder.name, environment="sandbox")
    task = start_task(chat, "sh('echo 7 > $JUPYTER_AGENTS_OUTBOX/count.txt')", agent=nosy)
    assert ended(chat, task)["state"] == "completed"
    assert shell(task, f"cat {server.home}/diary 2>/dev/null || echo hidden") == "hidden"

    # Its artifact can be read in the parent's sandbox, also once the task is gone.
    server.api.call("delete", task.path)
    assert not list((server.home / "data/agents").glob(f"*/*/{task.id}"))
    assert shell(chat, "cat $JUPYTER_AGENTS_OUTBOX/../attachments/*/count.txt") == "7"


def test_delegating_is_capped_in_depth_and_count(server, folder):
    hands = Hands(server, folder)
    chat = hands.chat
    assert "codex (Codex)" in hands.refused("delegate", task="x", agent="nobody")
    for _ in range(10):
        hands("delegate", task="wait_for('never')")
    assert "limit" in hands.refused("delegate", task="wait_for('never')", replace=True)
    hands.end()
    chat.do("stop")
    assert [event["state"] for event in endings(chat)] == ["cancelled"] * 10
    assert chat.info()["state"] == "stopped"

    child = start_task(chat, "wait_for('go')")
    grandchild = start_task(child, "say(ask())")
    deeper = server.api.request("post", f"{grandchild.path}/tasks", json={"text": "1"})
    assert (deeper.status_code, "2 deep" in deeper.text) == (409, True)
    (folder / "go").touch()
    child.finish(until(lambda: child.events("prompt"))[0]["turn"], answer=None)
    assert state_of(child) == "running"  # It has yet to hear from its own task.
    server.api.call("delete", chat.path)
    assert server.api.get("sessions")["sessions"] == []


def test_a_parent_and_its_task_each_undo_their_own_commands(server, folder, script, no_guard):
    draw, end = (server.folder / f"{folder.name}-{name}" for name in ("draw", "end"))
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto")
    work = (
        f"update('tool_call', toolCallId='c', title='Draw'); wait_for({str(draw)!r})\n"
        "sh('echo chart > chart.txt')\n"
        "update('tool_call_update', toolCallId='c', status='completed')\n"
        f"wait_for({str(end)!r})"
    )
    task = start_task(chat, work, agent="fake")
    until(task.tools)

    # The task's command writes while the parent only talks.
    thinking = Wait()
    first = chat.prompt(script(thinking, Say("Just talking.")))
    assert thinking.reached.wait(40)
    quiet_for_a_while()
    draw.touch()
    until(lambda: task.tools()[0]["status"] == "completed")
    thinking.release()
    assert chat.finish(first)["changes"] == []

    # The parent's command writes while the task only thinks.
    note = server.folder / f"{folder.name}-note"
    command = f"until [ -e {note} ]; do sleep 0.02; done; echo notes > notes.txt"
    second = chat.prompt(script(Run(command), Say("Noted.")))
    until(chat.tools)
    note.touch()
    mine = chat.finish(second)
    end.touch()
    theirs = task.turn(*ended(chat, task)["changed"])
    assert [[(c["path"], c["certainty"]) for c in t["changes"]] for t in (mine, theirs)] == [
        [(f"{folder.name}/{name}", "inferred")] for name in ("notes.txt", "chart.txt")
    ]
    task.undo(theirs)
    assert [file.name for file in folder.iterdir()] == ["notes.txt"]


def test_results_come_once_across_a_kill_and_a_cut_task_resumes(new_server, model, script):
    server = new_server().start()
    server.define_fake()
    chat = server.api.start("codex")
    done = "say('The mean is 4.2.')"
    delegating = script(use("delegate", task=done, agent="fake", title="Mean"), Say("Sent."))
    model.script("A background task has ended", Say("So it is 4.2."))
    chat.run(delegating)
    until(lambda: "So it is 4.2." in "".join(event["text"] for event in chat.events("text")))
    chat.wait_for("idle")
    held = Wait()
    cut = start_task(chat, script(held), agent="codex", title="Long")
    waiting = start_task(chat, "say('At last.')", agent="fake", when_busy="wait")
    assert held.reached.wait(40)

    server.kill()
    server.start()
    for task in (cut, waiting):
        assert ended(chat, task)["error"] == "The server stopped before this task was done."
    model.script("You were cut short", Say("Finished."))
    chat.do(f"tasks/{cut.id}/resume")
    assert ended(chat, cut)["result"] == "Finished."
    last = script(Say("Yes."))
    chat.run(last)

    states = ["completed", "interrupted", "interrupted", "completed"]
    assert [event["state"] for event in endings(chat)] == states
    conversation = next(r for r in reversed(model.requests) if last in json.dumps(r))
    heard = json.dumps([item for item in conversation["input"] if item.get("role") == "user"])
    assert (heard.count("The mean is 4.2."), heard.count("<task-result>")) == (1, 4)
    assert len(server.api.get("memory")["notes"]) == 2


def test_run_in_the_background_returns_at_once_and_show_has_the_result(server, folder):
    work = "wait_for('go'); sh('touch fit.txt'); say('It fits.')"
    started = server.cli("run", "fake", "--background", work, cwd=folder)
    chat = Chat(server.api, started.stdout.strip())
    turn = until(lambda: chat.info()["running"])
    (folder / "go").touch()
    chat.finish(turn)
    shown = server.cli("show", chat.id).stdout
    assert ("\nIt fits.\n" in shown, f"added: {folder.name}/fit.txt" in shown) == (True, True)
