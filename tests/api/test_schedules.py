"""Schedules and notifications on a real server: the commands, the agents' tool, and a kill."""

import json
import subprocess

from jupyter_agents.testing import Say, Write
from tests.packs.packing import all_bytes
from tests.support.client import changes
from tests.support.clock import Clock
from tests.support.notebooks import use
from tests.support.receiver import SECRET, Receiver
from tests.support.server import TOKEN
from tests.support.waiting import until


def last_run(api, id, state):
    return until(
        lambda: (last := api.get(f"schedules/{id}")["last"] or {}).get("state") == state and last
    )


def test_a_killed_server_makes_up_for_one_run_and_tells_of_it(new_server, tmp_path):
    clock = Clock(tmp_path)
    with Receiver() as receiver:
        server = new_server(
            "--JupyterAgents.public_url=lab.example.org", env=clock.env, base_url="/x/"
        )
        urls = [receiver.url(name) for name in ("slow", "hook", "broken")]
        settings = {"JupyterAgents": {"notify_urls": urls}}
        (server.home / ".jupyter/jupyter_server_config.json").write_text(json.dumps(settings))
        server.popen = subprocess.Popen  # A forked server would not have the clock.
        server.define_fake(permissions="ask")
        chat = server.start().api.start("fake")
        text = "wait_for('go'); ask(kind='execute'); sh('echo private >> log')"
        made = server.api.post(
            "schedules",
            session=chat.id,
            text=text,
            cron="0 0 15 6 *",
            timezone="Asia/Tokyo",
            permissions="auto",
        )
        server.api.post(f"schedules/{made['id']}/run")
        last_run(server.api, made["id"], "running")
        chat.configure(title="Nightly")  # This picks no permissions.
        assert chat.info()["settings"]["permissions"] == "auto"

        server.kill()
        (server.root / "go").touch()
        clock.ahead(3 * 366 * 86400)
        chat = server.start().api.join(chat)

        run = last_run(server.api, made["id"], "completed")
        turns = server.api.get(f"{chat.path}/turns")["turns"]
        assert [turn["state"] for turn in turns] == ["interrupted", "completed"]
        assert run["late"] and any("is late" in each["text"] for each in chat.events("notice"))
        assert chat.info()["settings"]["permissions"] == "ask"
        assert changes(turns[1]) == {"log": "added"}
        (missed,) = server.api.get("away")["sessions"]
        assert (missed["ran"], missed["failed"]) == (2, 1)

        link = f"https://lab.example.org/x/lab?agent-session={chat.id}"
        assert link in receiver.wait_for("completed")["message"]
        receiver.wait_for("was interrupted")
        until(lambda: any("status 500" in note for note in server.api.get("status")["notes"]))
        sent = str([(each["title"], each["message"]) for each in receiver.got])
        assert "private" not in sent and TOKEN not in sent
        printed = chat.run(f"say('{receiver.url()} {SECRET}')")["reply"]
        shown = [printed, server.log.read_text(), *map(server.api.get, ("status", "notifications"))]
        assert SECRET not in str(shown)
        server.api.call("patch", f"schedules/{made['id']}", json={"text": f"Tell {urls[1]}"})
        assert server.cli("pack", tmp_path / "pack").returncode == 0
        packed = all_bytes(tmp_path / "pack")
        assert b"Tell " in packed and SECRET.encode() not in packed


def test_an_agent_schedules_only_once_a_person_agrees(server, folder, agent, script):
    chat = server.api.start(agent, cwd=folder.name)
    nightly = script(Write("report.md", "All well\n"), Say("Written."))
    wish = use("schedule_prompt", prompt=nightly, cron="0 3 29 2 *")
    server.api.get("schedules", timezone="America/Lima")

    turn = chat.prompt(script(wish, wish, Say("Scheduled.")))
    assert "At 03:00 on February 29 (America/Lima)" in chat.request()["detail"]
    chat.answer(chat.request(), "reject_once")
    chat.finish(turn)

    (made,) = server.api.get("schedules")["schedules"]
    server.api.post(f"schedules/{made['id']}/run")
    ran = chat.turn(last_run(server.api, made["id"], "completed")["turn"])
    assert changes(ran) == {f"{folder.name}/report.md": "added"}
    chat.undo(ran)
    assert not (folder / "report.md").exists()

    def paused_by():
        return server.api.get("schedules")["schedules"][0]["paused_by"]

    rewind = f"turns/{turn}/rewind"
    assert "will be paused" in str(chat.do(rewind, preview=True)["warnings"]) and not paused_by()
    rewound = chat.do(rewind)
    assert paused_by() == "rewound"
    server.api.post(f"history/restores/{rewound['id']}/undo")
    assert paused_by() is None
    server.api.call("patch", f"schedules/{made['id']}", json={"text": "Now it is a person's."})
    chat.do(rewind)
    assert paused_by() is None


def test_the_command_schedules_changes_lists_and_deletes(server):
    chat = server.api.start("fake")

    def command(*words):
        done = server.cli("schedule", *words)
        return done.stdout + done.stderr

    made = json.loads(
        command(chat.id[:6], "pass", "--cron=0 9 15 6 *", "--timezone=Asia/Tokyo", "--json")
    )
    assert (made["session"], made["next"][4:19]) == (chat.id, "-06-15T00:00:00")
    assert "Paused." in command("--pause", made["id"][:6])
    assert "at 02:30 (Asia/Tokyo)" in command("--edit", made["id"], "say('hi')", "--at", "2:30")
    assert "at 11:30 (Asia/Tokyo)" in command("--edit", made["id"], "--at", "02:30+00:00")
    assert "say('hi')" in command()
    assert "A terminal cannot" in command("pass", "--at", "2:30", "--agent", "command")
    assert "five fields" in command("pass", "--cron", "daily", "--agent", "fake")
    assert "Deleted" in command("--delete", made["id"])
    assert server.api.get("schedules")["schedules"] == []
    assert len(server.api.get("sessions")["sessions"]) == 1


def test_a_stalled_task_carries_on_with_other_permissions(server):
    chat = server.api.start(server.define_fake("asking", "last-line", permissions="ask"))
    task = chat.do("tasks", text="ask(kind='execute')")
    chat.request()

    chat.do(f"tasks/{task['id']}/permissions", permissions="auto")

    route = f"sessions/{task['id']}"
    until(lambda: server.api.get(route)["task"]["state"] != "running")
    first, second = server.api.get(f"{route}/turns")["turns"]
    assert (first["state"], "finish the task" in second["prompt"]) == ("interrupted", True)
    assert {s["settings"]["permissions"] for s in server.api.get("sessions")["sessions"]} == {
        "auto"
    }
