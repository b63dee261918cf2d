"""Going back in a conversation: what the agent then knows, and what becomes of the work."""

import contextlib
import json
import sqlite3

import psutil

from jupyter_agents.testing import Run, Say, Write
from tests.api.test_attempts import attempt, files, standings
from tests.support import jobs, notebooks
from tests.support.client import Chat
from tests.support.downgrade import DOWNGRADE, make_environment
from tests.support.notebooks import Hands
from tests.support.tasks import BLOCKS, ended, start_task, state_of
from tests.support.waiting import until
from tests.support.work import lines, write

RECAP = "earlier-conversation"


def rewind(chat, turn, **body):
    return chat.do(f"turns/{turn['id']}/rewind", **body)


def undo(chat, outcome, **body):
    return chat.client.post(f"history/restores/{outcome['id']}/undo", **body)


def refusal(chat, route, **body):
    reply = chat.client.request("post", route, json=body)
    return reply.status_code, reply.json()["message"]


def request_with(model, prompt):
    return next(text for text in map(json.dumps, reversed(model.requests)) if prompt in text)


def rewound(chat):
    return [turn["rewound"] for turn in chat.client.get(f"{chat.path}/turns")["turns"]]


def test_a_real_agent_forgets_and_remembers_again(server, model, folder, agent, script):
    def known(prompt):
        """Which fruits the model was given with that prompt. They must not come as a recap."""
        sent = request_with(model, prompt)
        assert RECAP not in sent
        return [fruit for fruit in ("Apples", "Pears", "Plums", "Figs", "Limes") if fruit in sent]

    file = folder / "a.txt"
    file.write_text("one\n\n\n\nmine\n")
    chat = server.api.start(agent, cwd=folder.name)
    chat.run(script(Run("cat a.txt"), Say("Apples.")))
    second = chat.run(script(Run("sed -i s/one/Pears/ a.txt"), Say("Pears.")))
    chat.run(script(Write("b.txt", "Plums\n"), Say("Plums.")))
    server.api.save(f"{folder.name}/a.txt", "Pears\n\n\n\nstill mine\n")

    fork = Chat(server.api, chat.do("fork", turn=second["id"])["id"])
    assert known(forked := fork.run(script(Say("Forked.")))["prompt"]) == ["Apples"]
    assert "b.txt" in request_with(model, forked).partition("Another conversation")[2]

    assert len(rewind(chat, second, preview=True, text="Unsent")["applied"]) == 2
    assert rewound(chat) == [False] * 3 and (folder / "b.txt").exists()
    text = script(Say("Trying."), Run("sed -i s/one/two/ a.txt"), Say("Figs."))
    outcome = rewind(chat, second, text=text)
    chat.finish(outcome["turn"])
    assert outcome["complete"] and rewound(chat) == [False, True, True, False]
    assert known(text) == ["Apples"]
    assert file.read_text() == "two\n\n\n\nstill mine\n" and not (folder / "b.txt").exists()

    preview = undo(chat, outcome, preview=True)
    assert preview["complete"] and len(preview["actions"]) == 2 and not preview["conflicts"]
    back = undo(chat, outcome)
    assert back["complete"] and rewound(chat) == [False, False, False, True]
    assert file.read_text() == "Pears\n\n\n\nstill mine\n" and (folder / "b.txt").exists()
    assert known(chat.run(script(Say("Limes.")))["prompt"]) == ["Apples", "Pears", "Plums"]

    forth = undo(chat, back)
    assert file.read_text() == "two\n\n\n\nstill mine\n"
    assert known(chat.run(script(Say("Done.")))["prompt"]) == ["Apples", "Figs"]
    assert undo(chat, forth)["complete"] and file.read_text().startswith("Pears")


def test_a_rewind_outlasts_the_server_and_a_lost_conversation(new_server, model, script):
    with new_server() as server:
        chat = server.api.start("claude")
        chat.run(script(Say("Apples.")))
        second = chat.run(script(Write("b.txt", "Pears\n"), Say("Pears.")))
        ran = server.cli("rewind", "--json")
        assert ran.returncode == 0, ran.stderr
        server.kill()
        for record in server.home.rglob("*.jsonl"):  # The program's own, of the conversation.
            record.write_text("")
        (store,) = server.folder.rglob("sessions.db")
        with contextlib.closing(sqlite3.connect(store)) as db, db:
            db.execute("DELETE FROM bookmarks")  # as in a pack, or from an earlier release
        chat = server.start().api.join(chat)

        chat.run(prompt := script(Say("Plums.")))
        sent = request_with(model, prompt)
        assert RECAP in sent and "Apples." in sent
        assert "Pears" not in sent and second["prompt"] not in sent
        assert server.cli("restore", "--undo", json.loads(ran.stdout)["id"]).returncode == 0
        assert (server.root / "b.txt").exists() and rewound(chat) == [False, False, True]
        assert rewind(chat, second, preview=True)["applied"] == ["b.txt"]


def test_recaps_titles_exports_and_search_follow_the_rewinds(server, folder, tmp_path):
    chat = server.api.start("fake", cwd=folder.name)
    first = chat.run("sh('echo a > a.txt'); say('Apples')")
    second = chat.run("say('Pears')")
    chat.undo(first)
    own = start_task(chat, f"wait_for('{tmp_path}/go'); say('Quinces')")
    chat.do("take-over")  # So that the task's result does not begin a turn.
    (tmp_path / "go").touch()
    ended(chat, own)

    late = rewind(chat, second, text=BLOCKS)
    told = chat.finish(late["turn"])["reply"]
    assert RECAP in told and "Apples" in told and "Pears" not in told
    assert "a.txt" in told.partition("undone or put back")[2] and told.count("<task-result>") == 1
    (match,) = server.api.get("search", query="Pears", limit=1)["matches"]
    assert match["rewound"] and match["turn"] == second["id"]
    exported = server.api.request("get", f"{chat.path}/export").text
    assert "Apples" in exported and "Pears" not in exported and "rewound 1 turn" in exported

    again = f"{chat.path}/turns/{second['id']}/rewind"
    assert refusal(chat, again) == (409, "That turn has been rewound. Undo the rewind first.")
    start = f"{chat.path}/turns/{first['id']}/rewind"
    assert refusal(chat, start, text=" ")[0] == 400 and rewound(chat) == [False, True, False]
    early = rewind(chat, first, text=f"{BLOCKS} # anew")
    assert "Apples" not in chat.finish(early["turn"])["reply"]
    assert chat.info()["title"].endswith("anew")
    assert "further" in refusal(chat, f"history/restores/{late['id']}/undo")[1]
    undo(chat, early)
    assert chat.info()["title"] == first["prompt"]
    undo(chat, late)
    assert rewound(chat) == [False, False, True, True]

    running = chat.prompt("wait_for('go')")
    until(lambda: chat.turn(running)["state"] == "running")
    assert "middle of a turn" in refusal(chat, start)[1]


def test_variables_cells_tasks_and_notes_go_back_too(server, folder):
    notebooks.write(folder / "a.ipynb")
    hands, at = Hands(server, folder), {"path": "a.ipynb"}
    chat = hands.chat
    hands("run_code", **at, code="n = 1")
    hands.end()
    hands.begin()
    hands("run_code", **at, code="n = 2")
    hands("remember", text="Pears are the way")
    hands("delegate", task="sh('echo t > task.txt'); wait_for('never')")
    forever = "import time\nwhile True: open('log.txt', 'a').write('x'); time.sleep(0.02)"
    hands("run_code", **at, code=forever, wait=0)
    until(lambda: (folder / "task.txt").exists() and (folder / "log.txt").exists())
    second = hands.end()
    (task,) = (Chat(server.api, event["task"]) for event in chat.events("task")[:1])

    warnings = " ".join(rewind(chat, second, preview=True)["warnings"])
    assert "jobs will be stopped" in warnings and "will be cancelled" in warnings
    outcome = rewind(chat, second, text=BLOCKS)
    told = chat.finish(outcome["turn"])["reply"]

    assert outcome["complete"], outcome
    assert {v["name"]: v["after"] for v in outcome["variables"]}["n"] == "1"
    assert state_of(task) == "cancelled" and chat.info()["jobs"] == []
    assert sorted(path.name for path in folder.iterdir()) == ["a.ipynb"]
    assert "-result" not in told and server.api.get("memory")["notes"] == []
    back = undo(chat, outcome)
    assert {v["name"]: v["after"] for v in back["variables"]}["n"] == "2"
    assert (folder / "task.txt").exists() and len(server.api.get("memory")["notes"]) == 1
    for kernel in server.api.http.get("api/sessions").json():
        server.api.http.delete(f"api/sessions/{kernel['id']}")


def test_a_private_copy_goes_back_and_a_discarded_one_is_only_forgotten(server, folder):
    chat = server.api.start("fake", cwd=folder.name, private=True)
    first = chat.run("sh('echo a > a.txt')")
    second = chat.run("sh('echo b > b.txt')")

    colleague = server.client("Grace").join(chat)
    assert "takes back 2 prompts from" in rewind(colleague, first, preview=True)["warnings"][0]
    outcome = rewind(chat, second, text="say(str(sorted(os.listdir())))")
    assert chat.finish(outcome["turn"])["reply"] == "['a.txt']" and not any(folder.iterdir())
    assert undo(chat, outcome)["applied"] == [f"{folder.name}/b.txt"]

    chat.client.call("delete", f"{chat.path}/copy")
    assert "Their changes stay" in rewind(chat, first)["warnings"][0] and all(rewound(chat))


def test_packages_and_files_outside_the_project_go_back_and_return(server, folder):
    module, notes = make_environment(folder), server.home / f"{folder.name}.txt"
    notes.write_text("mine\n")
    chat = server.api.start("fake", cwd=folder.name)
    first = chat.run(f"sh({DOWNGRADE!r}); sh('echo a >> {notes}')")
    chat.run(f"sh('echo b >> {notes}')")

    outcome = rewind(chat, first)
    assert (module.read_text(), notes.read_text()) == ("new\n", "mine\n") and outcome["complete"]
    undo(chat, outcome)
    assert (module.read_text(), notes.read_text()) == ("old\n", "mine\na\nb\n")


def test_a_kept_attempt_goes_back_to_the_files_that_it_began_with(server, folder):
    api = server.api
    (folder / "fit.py").write_text(lines())
    chat = api.start("fake", cwd=folder.name)
    turn = chat.run(write({"fit.py": lines(l2="first try"), "first.md": "1"}))
    text = write({"fit.py": lines(l2="second try"), "second.md": "2"})
    route, (kept, _) = attempt(api, text, agents=["fake"] * 2, session=chat.id, turn=turn["id"])
    api.post(f"{route}/keep", session=kept.id)
    kept.run(write({"fit.py": lines(l2="second try", l7="more")}))
    api.save(f"{folder.name}/fit.py", lines(l2="second try", l7="more", l12="mine"))
    before, tried = files(folder), api.get(f"{kept.path}/turns")["turns"][0]

    preview = rewind(kept, tried, preview=True)
    assert preview["complete"] and files(folder) == before, preview
    assert preview["applied"] == [f"{folder.name}/{name}" for name in ("fit.py", "second.md")]
    outcome = rewind(kept, tried)
    assert outcome["complete"] and files(folder) == {"fit.py": lines(l12="mine")}
    kept.run(write({"third.md": "3"}))
    back = undo(kept, outcome)
    assert back["complete"] and files(folder) == before
    assert undo(kept, back)["complete"]
    assert files(folder) == {"fit.py": lines(l12="mine"), "third.md": "3"}
    assert standings(api, route) == ["kept", "put_away"]


def test_an_earlier_turns_command_is_ended_only_by_agreement(server, folder, script):
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto")
    chat.run(script(Run(jobs.waiting_command(folder), background=True), Say("Training.")))
    pid, second = jobs.pid_of(folder), chat.run(script(Say("Pears.")))

    status, message = refusal(chat, f"{chat.path}/turns/{second['id']}/rewind")
    assert status == 409 and "job.py" in message and chat.info()["jobs"]
    rewind(chat, second, end_jobs=True)
    until(lambda: not psutil.pid_exists(pid))
