"""Agents, servers and stores that fail. Nothing is lost or left, and the cause is named."""

import itertools
import json
import os
import signal
import sqlite3
import subprocess
import sys
from unittest.mock import Mock

import psutil
import pytest

from jupyter_agents.agents.processes import supervisor
from jupyter_agents.testing import Run, Say, Wait, Write
from tests.support.client import changes
from tests.support.jobs import pid_of, waiting_command
from tests.support.waiting import alive, until


def test_a_crash_ends_the_turn_with_the_cause_and_its_changes(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    command = waiting_command(folder)

    turn = chat.prompt(
        f"sh('setsid env -i PATH=$PATH {command} >/dev/null 2>&1 &'); wait_for('crash');"
        "say('last'); print('out of memory', file=sys.stderr, flush=True); os._exit(3)"
    )
    daemon = pid_of(folder)
    (folder / "crash").touch()
    turn = chat.finish(turn)

    assert (turn["state"], turn["reply"]) == ("failed", "last")
    assert "exited with code 3" in turn["error"] and "out of memory" in turn["error"]
    assert changes(turn)[f"{folder.name}/job.pid"] == "added"
    assert not alive(daemon)
    assert chat.wait_for("failed")["error"] == turn["error"]
    assert chat.run("say('back')")["reply"] == "back"


@pytest.mark.parametrize("victim", ["agent", "supervisor"])
def test_a_killed_program_leaves_no_command_behind(server, folder, agent, script, victim):
    chat = server.api.start(agent, cwd=folder.name)
    # Claude Code may see its command end before it ends itself, and ask the model once more.
    turn = chat.prompt(script(Run(waiting_command(folder)), Wait()))
    chat.answer(chat.request())
    command = psutil.Process(pid_of(folder))
    line = command.parents()
    top = next(n for n, p in enumerate(line) if p.ppid() == server.process.pid)
    line[top - (victim == "agent")].kill()

    assert "was killed by SIGKILL" in chat.finish(turn)["error"]
    assert not any(alive(process) for process in [command, *line[:top]])


def test_processes_are_asked_to_end_however_long_it_takes_to_find_them(monkeypatch):
    monkeypatch.setattr(supervisor, "time", Mock(monotonic=itertools.count(1, 60).__next__))
    with subprocess.Popen(["/bin/sleep", "60"], env={supervisor.MARK: str(os.getpid())}) as process:
        until(lambda: supervisor.members(str(os.getpid()), None))
        supervisor.end_all(str(os.getpid()), None)
        assert process.wait() == -signal.SIGTERM


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_processes_are_found_by_descent_or_by_their_mark(monkeypatch, tmp_path, platform):
    monkeypatch.setattr(supervisor, "sys", Mock(platform=platform))
    (odd := tmp_path / "a) Z 1 (b").symlink_to("/bin/sh")
    mark, pipes = str(tmp_path), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(["sh", "-c", "sh -c 'echo $$; read line'; :"], **pipes) as parent,
        subprocess.Popen(
            [odd, "-c", "echo; read line"], env={supervisor.MARK: mark}, **pipes
        ) as marked,
        subprocess.Popen(["/bin/cat"], env={supervisor.MARK: f"{mark}2"}, **pipes),
    ):
        child = int(parent.stdout.readline())
        marked.stdout.readline()
        assert supervisor.members(mark, None) == {marked.pid}
        assert supervisor.members(mark, parent.pid) == {marked.pid, child}
        marked.kill()
        until(lambda: not alive(marked.pid))
        assert supervisor.members(mark, None) == set()


def test_an_agent_that_hangs_can_be_interrupted(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    turn = chat.prompt("sh('echo x > half.txt'); say(str(os.getpid())); freeze()")
    frozen = psutil.Process(int(until(lambda: chat.turn(turn)["reply"])))
    until(lambda: frozen.status() in ("stopped", "tracing-stop"))

    assert chat.do("interrupt")["state"] == "stopped"

    assert not alive(frozen)
    assert changes(chat.turn(turn)) == {f"{folder.name}/half.txt": "added"}
    assert chat.run("say('back')")["reply"] == "back"


def test_a_request_between_turns_shows_as_waiting_and_can_be_interrupted(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.run("threading.Thread(target=lambda: (wait_for('go'), ask()), daemon=True).start()")
    (folder / "go").touch()

    chat.request()

    assert chat.info()["state"] == "waiting"
    assert chat.do("interrupt")["state"] == "idle"


def test_bad_lines_are_skipped_and_huge_output_is_bounded(new_server):
    server = new_server()
    chat = server.start().api.start(server.define_fake())

    turn = chat.run(
        "raw(b'not json'); raw(b'[1]'); raw(b'\\xff\\xfe'); raw(b'[' * 10**5); raw(b'{}')\n"
        "raw(b'x' * (65 << 20)); update('no_such_update'); update('tool_call', title=5)\n"
        "text = {'type': 'content', 'content': {'type': 'text', 'text': 'y' * 10**6 + 'end'}}\n"
        "update('tool_call', toolCallId='c', title='t' * 999, status='completed', content=[text])\n"
        "update('tool_call', toolCallId='\\ud83d', title='', status='completed', content=[text])\n"
        "say('half a pair \\ud83d, '); say('and the rest')"
    )

    assert turn["state"] == "completed" and turn["reply"].endswith("and the rest")
    assert "Skipped line" in server.log.read_text()
    tool, _ = chat.tools()
    assert tool["truncated"] and tool["output"].endswith("end") and len(json.dumps(tool)) < 270_000
    whole = server.api.request("get", f"{chat.path}/output", params={"call": "c"})
    assert (whole.text, whole.headers["content-type"][:10]) == ("y" * 10**6 + "end", "text/plain")


def test_a_killed_server_leaves_no_process_and_loses_nothing(new_server, agent, script):
    server = new_server().start()
    chat = server.api.start(agent)
    command = waiting_command(server.root)
    first = script(Say("Working."), Write("half.txt", "half\n"), Run(command))
    turn, queued = chat.prompt(first), chat.prompt(script(Say("Resumed.")))
    chat.answer(chat.request())
    pid_of(server.root)
    until(lambda: server.api.get("history/versions", path="job.pid")["versions"])
    shown, processes = chat.events(), server.descendants()

    server.kill()

    until(lambda: not any(alive(process) for process in processes))
    chat = server.start().api.join(chat)
    turn = chat.finish(turn)
    assert (turn["state"], turn["reply"]) == ("interrupted", "Working.")
    assert chat.events()[: len(shown)] == shown
    assert chat.tools()[-1]["status"] == "interrupted"
    assert "half.txt" in chat.undo(turn)["applied"]
    assert not (server.root / "half.txt").exists()
    assert [each["held"] for each in chat.info()["queue"]] == [{"cause": "server", "by": None}]
    chat.do("resume")
    assert chat.finish(queued)["reply"] == "Resumed."
    assert first in json.dumps(server.model.requests[-1])


def test_a_server_that_stops_ends_its_turns_and_requests(new_server):
    server = new_server()
    chat = server.start().api.start(server.define_fake("fake", "resumable"))
    turn = chat.prompt("sh('echo x > a.txt'); ask()")
    chat.request()
    processes = server.descendants()

    server.process.terminate()
    until(lambda: "received signal" in server.log.read_text())
    server.stop()  # An impatient second signal.

    assert "Traceback" not in server.log.read_text()
    assert not any(alive(process) for process in processes)
    chat = server.start().api.join(chat)
    assert (chat.turn(turn)["state"], changes(chat.turn(turn))) == (
        "interrupted",
        {"a.txt": "added"},
    )
    assert (chat.info()["state"], chat.info()["requests"]) == ("stopped", [])
    assert chat.run("say(str(len(blocks)))")["reply"] == "1"  # neither a recap nor the replay


def test_idle_runtimes_are_stopped_unless_they_have_jobs(new_server):
    server = new_server("--JupyterAgents.idle_timeout=1", "--JupyterAgents.max_runtimes=2").start()
    busy = server.api.start(server.define_fake())
    busy.run(f"sh('{waiting_command(server.root)} >/dev/null 2>&1 &')")
    idle = server.api.start("fake")
    idle.run("say('hello')")

    idle.wait_for("stopped")
    assert busy.info()["state"] == "idle"

    idle.prompt("ask()")
    idle.request()
    assert "this server's limit" in server.api.start("fake").wait_for("failed")["error"]
    (server.root / "go").touch()
    busy.wait_for("stopped")


def test_a_second_server_on_one_project_says_so_and_takes_over_later(new_server):
    first = new_server().start()
    second = new_server(folder=first.folder).start()

    assert "Another Jupyter server" in second.api.get("status")["fault"]
    assert second.api.get("history/status")["state"] == "paused"
    assert second.api.request("post", "sessions", json={"agent": "codex"}).status_code == 409
    second.api.save("still-works.txt", "yes")

    first.stop()
    until(lambda: second.api.get("status")["fault"] is None)
    assert second.api.get("sessions") == {"sessions": []}


def test_a_store_that_cannot_be_used_is_left_alone_and_jupyter_works(new_server):
    server = new_server().start()
    server.stop()
    (database,) = server.home.glob("data/agents/*/sessions.db")
    with sqlite3.connect(database) as db:
        db.execute("PRAGMA user_version = 99")
    db.close()
    stored = database.read_bytes()

    assert "newer jupyter-agents" in server.start().api.get("status")["fault"]
    server.api.save("still-works.txt", "yes")
    assert database.read_bytes() == stored
