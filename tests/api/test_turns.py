"""The real Codex and Claude Code at work, on the scripted model."""

import json
import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from jupyter_agents.agents.drivers import DRIVERS
from jupyter_agents.testing import Ask, Edit, Plan, Run, Say, Think, Write, messages, responses
from tests.support.client import Chat, changes
from tests.support.jobs import pid_of, waiting_command
from tests.support.server import KEY
from tests.support.waiting import alive, until


def test_a_turn_streams_asks_edits_and_is_undone(server, folder, agent, script):
    (folder / "model.py").write_bytes(b"rate = 1\nsteps = 2\n")
    chat = server.api.start(agent, cwd=folder.name)
    turn = chat.prompt(
        script(
            Think("The rate looks wrong."),
            Say("I will fix it."),
            Plan({"Fix the rate": "in_progress", "Report": "pending"}),
            Run("python -c \"open('log.txt', 'w').write('ran'); print(6 * 7)\""),
            Edit("model.py", "rate = 1", "rate = 5"),
            Write("notes.md", "Fixed.\n"),
            Say("All done."),
        )
    )

    request = chat.request()
    assert request["command"].startswith("python -c")
    assert chat.info()["state"] == "waiting"
    assert not (folder / "log.txt").exists()
    chat.answer(request)
    turn = chat.finish(turn, answer=None)

    assert (turn["state"], turn["reply"]) == ("completed", "I will fix it.\n\nAll done.")
    assert "".join(e["text"] for e in chat.events("reasoning")) == "The rate looks wrong."
    assert chat.events("plan")[-1]["steps"] == [
        {"text": "Fix the rate", "status": "in_progress"},
        {"text": "Report", "status": "pending"},
    ]
    command, *_, edit, _ = chat.tools()
    assert (command["status"], command["output"].strip()) == ("completed", "42")
    assert "-rate = 1\n+rate = 5\n" in edit["patches"][0]["diff"]
    usage = chat.info()["usage"]
    assert 0 < usage["context_used"] < usage["input_tokens"] < usage["context_size"]
    assert changes(turn) == {
        f"{folder.name}/log.txt": "added",
        f"{folder.name}/model.py": "modified",
        f"{folder.name}/notes.md": "added",
    }
    assert [c["certainty"] for c in turn["changes"]] == ["exact"] * 3
    diff = server.api.get(f"{chat.path}/turns/{turn['id']}/diff", path=f"{folder.name}/model.py")
    assert diff["diff"] == "@@ -1,2 +1,2 @@\n-rate = 1\n+rate = 5\n steps = 2\n"

    outcome = chat.undo(turn)

    assert sorted(outcome["applied"]) == sorted(changes(turn))
    assert {f.name: f.read_bytes() for f in folder.iterdir()} == {
        "model.py": b"rate = 1\nsteps = 2\n"
    }


def test_shell_damage_is_undone_to_the_byte(server, folder, agent, script):
    files = {
        "windows.txt": b"one\r\ntwo\r\n",
        "latin.txt": "one café\n".encode("latin-1"),
        "bare.txt": b"one, and no final newline",
        "results/run 1/weights.bin": bytes(range(256)),
        "train.sh": b"#!/bin/sh\n",
        ".gitignore": b"results/\n",
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "train.sh").chmod(0o750)
    (folder / "results/empty").mkdir()
    (folder / "latest").symlink_to("results/run 1")
    before = snapshot(folder)
    chat = server.api.start(agent, cwd=folder.name)

    turn = chat.run(script(Run("sed -i s/one/1/ *.txt; mv train.sh go.sh; rm -r results latest")))

    assert not (folder / "results").exists()
    assert changes(turn)[f"{folder.name}/results/run 1/weights.bin"] == "deleted"
    assert chat.undo(turn, preview=True)["id"] is None
    assert not (folder / "results").exists()
    outcome = chat.undo(turn)
    assert outcome["conflicts"] == outcome["failed"] == outcome["skipped"] == []
    assert snapshot(folder) == before


def snapshot(folder):
    return {
        path: (
            path.lstat().st_mode,
            path.is_symlink() and path.readlink(),
            path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def test_the_agent_is_told_of_an_undo_beside_the_unchanged_prompt(server, folder, agent, script):
    chat = server.api.start(agent, cwd=folder.name)
    chat.undo(chat.run(script(Write("draft.md", "A draft.\n"))))
    prompt = f'  {script(Say("Noted."))} <b>"é"</b> $HOME\n'

    chat.run(prompt)

    *_, note, text = said_by_people(server.model)
    assert text.strip() == prompt.strip()
    assert "undid your changes" in note and f"{folder.name}/draft.md" in note


def said_by_people(model):
    request = model.requests[-1]
    wire = responses if "input" in request else messages
    blocks = [text for kind, text in wire.conversation(request) if kind == "user"]
    return [text for text in blocks if not text.startswith("<system-reminder>")]


def test_commands_use_the_projects_python_and_reach_its_services(server, folder, agent, script):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        (folder / "answer.txt").write_text("from the service")
        (folder / "probe.py").write_text(
            "import os, sys, urllib.request\n"
            f"url = 'http://127.0.0.1:{service.server_port}/answer.txt'\n"
            "print(urllib.request.urlopen(url).read())\n"
            "print(sys.prefix, os.getcwd(), os.environ.get('JUPYTER_TOKEN'))\n"
        )
        chat = server.api.start(agent, cwd=folder.name)
        chat.run(script(Run("python probe.py")))
        service.shutdown()

    assert chat.tools()[0]["output"].split("\n")[:2] == [
        "b'from the service'",
        f"{sys.prefix} {folder} None",
    ]


def test_each_permission_mode_asks_for_what_it_should(server, folder, agent, script):
    if agent == "claude" and os.geteuid() == 0:
        bundled = DRIVERS["claude"].bundled()
        as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000", str(bundled)]
        agent = server.define(
            "claude-as-user", driver="claude", command=as_user, permissions="auto"
        )
    chat = server.api.start(agent, cwd=folder.name)
    chat.wait_for("idle")
    asked, made = {}, {}
    for mode in ("read-only", "ask", "edit", "auto"):
        chat.configure(permissions=mode)
        command = Run(f"python -c \"open('{mode}.ran', 'w')\"")
        turn = chat.run(script(Write(f"{mode}.txt", "text\n"), command), answer="reject_once")
        assert turn["state"] == "completed", turn["error"]
        requests = [event for event in chat.events("request") if event["turn"] == turn["id"]]
        asked[mode] = ["edit" if request.get("patches") else "command" for request in requests]
        made[mode] = sorted(file.suffix for file in folder.glob(f"{mode}.*"))

    assert asked == {"read-only": [], "ask": ["edit", "command"], "edit": ["command"], "auto": []}
    assert made == {"read-only": [], "ask": [], "edit": [".txt"], "auto": [".ran", ".txt"]}
    assert "+text" in chat.events("request")[0]["patches"][0]["diff"]
    assert [tool["status"] for tool in chat.tools()][-3] == "declined"


def test_an_edit_outside_the_project_or_of_gits_hooks_asks(server, folder, agent, script):
    outside = server.folder / f"outside-{agent}.txt"
    chat = server.api.start(agent, cwd=folder.name)

    chat.run(
        script(Write(str(outside), "x\n"), Write(".git/hooks/pre-commit", "x\n")), "reject_once"
    )

    paths = [request["patches"][0]["path"] for request in chat.events("request")]
    assert paths == [str(outside), f"{folder.name}/.git/hooks/pre-commit"]
    assert not outside.exists() and not (folder / ".git").exists()


def test_always_allow_asks_once_and_writes_no_settings(server, folder, agent, script):
    (folder / "job.py").write_text("print('ran')")
    chat = server.api.start(agent, cwd=folder.name)

    turn = chat.run(script(Run("python job.py"), Run("python job.py")), "allow_always")

    assert len(chat.events("request")) == 1
    assert [tool["status"] for tool in chat.tools()] == ["completed", "completed"]
    assert turn["changes"] == []


def test_a_question_takes_a_choice_or_ones_own_words(server, agent, script):
    chat = server.api.start(agent)
    turn = chat.prompt(script(Ask("Which unit?", ["Kelvin", "Celsius"])))

    request = chat.request()
    assert (request["kind"], request["title"]) == ("question", "Which unit?")
    assert [option["label"] for option in request["options"]][:2] == ["Kelvin", "Celsius"]
    chat.answer(request, "allow_text", text="Rankine")
    chat.finish(turn)

    assert "Rankine" in json.dumps(server.model.requests[-1])
    assert chat.events("answer")[0]["label"] == "Rankine"


def test_the_picked_model_and_effort_reach_the_provider(server, agent, script):
    chat = server.api.start(agent)
    models = chat.wait_for("idle")["models"]
    other = next(m for m in reversed(models) if "low" in m["efforts"] and not m["default"])

    def sent():
        chat.run(script(Say("Yes.")))
        request = server.model.requests[-1]
        return request["model"], (request.get("reasoning") or request["output_config"])["effort"]

    usual = sent()
    chat.configure(model=other["id"], effort="high")
    model, effort = sent()
    assert (other["id"] in model, effort) == (True, "high")
    chat.configure(model=None, effort=None)
    assert sent() == usual


def test_instructions_variables_and_the_providers_key_reach_the_agent(server, agent, script):
    name = server.define(
        "tutor", driver=agent, instructions="Only ever hint.", env={"COURSE": "é1"}
    )
    chat = server.api.start(name)

    reply = Say([KEY[:5], KEY[5:], " is the key, dummy"])
    turn = chat.run(script(Run("printenv COURSE; printenv MODEL_KEY"), reply))

    request = server.model.requests[-1]
    assert "Only ever hint." in json.dumps(request)
    assert KEY in str(request["headers"])
    assert chat.tools()[0]["output"].split()[:2] == ["é1", "[hidden]"]
    assert turn["reply"] == "[hidden] is the key, dummy"
    assert KEY not in json.dumps(chat.events())


def test_a_prompt_sent_now_steers_the_running_turn(server, folder, agent, script):
    chat = server.api.start(agent, cwd=folder.name)
    first = chat.prompt(script(Run(waiting_command(folder)), Say("The old plan.")))
    chat.answer(chat.request())
    second = chat.prompt(steering := script(Say("The new plan.")))

    steered = chat.do(f"turns/{second}/send")
    (folder / "go").touch()

    assert (steered["state"], steered["joined"]) == ("completed", first)
    assert chat.finish(first)["reply"].endswith("The new plan.")
    assert [(e["turn"], e["text"]) for e in chat.events("prompt")][1] == (first, steering)


def test_an_interrupt_holds_a_steering_prompt_back_for_the_next_turn(server, folder, agent, script):
    chat = server.api.start(agent, cwd=folder.name)
    if agent == "codex":  # Its newer models read a steering prompt at once, even in mid-command.
        chat.configure(model="gpt-5.5")
    chat.prompt(script(Run(waiting_command(folder))))
    chat.answer(chat.request())
    pid_of(folder)
    chat.do(f"turns/{chat.prompt('Use the other data set.')}/send")

    assert chat.do("interrupt")["state"] == "idle"

    assert chat.run(script(Say("Carrying on.")))["reply"] == "Carrying on."
    assert json.dumps(server.model.requests[-1]).count("Use the other data set.") == 1
    assert len(server.api.get(f"{chat.path}/turns")["turns"]) == 3


def test_interrupt_ends_the_command_and_spares_an_earlier_job(server, folder, agent, script):
    chat = server.api.start(agent, cwd=folder.name)
    chat.run(script(Run(waiting_command(folder, "training"), background=True)))
    turn = chat.prompt(script(Run(waiting_command(folder))))
    chat.answer(chat.request())
    training, command = pid_of(folder, "training"), pid_of(folder)
    until(lambda: turn in [event["turn"] for event in chat.events("tool_output")])

    chat.do("interrupt")

    assert chat.turn(turn)["state"] == "interrupted"
    until(lambda: not alive(command))
    # The command's shell, and whatever the agent ran to end it, may take a moment longer.
    until(lambda: [job["pid"] for job in server.api.get(f"{chat.path}/jobs")["jobs"]] == [training])
    assert chat.run(script(Say("Still here.")))["reply"] == "Still here."

    assert chat.do("stop")["state"] == "stopped"
    assert not alive(training)
    assert "running" not in [tool["status"] for tool in chat.tools()]


def test_work_that_claude_code_starts_by_itself_is_a_turn_too(server, folder, script):
    chat = server.api.start("claude", cwd=folder.name)
    chat.run(script(Run(waiting_command(folder), background=True), Say("Started.")))
    server.model.script("<task-notification>", Write("report.md", "It finished.\n"))
    try:
        (folder / "go").touch()
        (_, own) = until(lambda: len(t := server.api.get(f"{chat.path}/turns")["turns"]) > 1 and t)
        own = chat.finish(own["id"])
    finally:
        server.model.script("<task-notification>")

    assert (own["prompt"], own["author"]["name"]) == ("", "Claude Code")
    assert f"{folder.name}/report.md" in chat.undo(own)["applied"]


def test_the_conversation_survives_a_stop_and_a_fork_but_not_a_reset(server, agent, script):
    chat = server.api.start(agent)
    chat.run(first := script(Say("I will remember.")))

    def remembered(chat):
        assert chat.run(script(Say("Yes.")))["reply"] == "Yes."
        return first in [text.strip() for text in said_by_people(server.model)]

    chat.do("stop")
    assert remembered(chat)
    assert remembered(Chat(server.api, chat.do("fork")["id"]))
    chat.do("restart")
    assert remembered(chat)
    assert not any("recap" in notice["text"] for notice in chat.events("notice"))
    chat.do("reset")
    assert not remembered(chat)
    assert first not in json.dumps(server.model.requests[-1])
    assert chat.events("prompt")[0]["text"] == first


def test_an_agent_that_lost_its_conversation_gets_a_recap(server, agent, script):
    chat = server.api.start(agent)
    chat.run(first := script(Say("The answer is 42.")))
    chat.do("stop")
    shutil.rmtree(server.home / {"codex": ".codex/sessions", "claude": ".claude/projects"}[agent])

    assert chat.run(script(Say("Yes.")))["state"] == "completed"

    recap = said_by_people(server.model)[-2]
    assert first in recap and "The answer is 42." in recap
    assert "recap" in chat.events("notice")[-1]["text"]
