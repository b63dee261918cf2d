"""Turns in a terminal: what begins and ends one, and what is kept of it."""

import os
import sys
from unittest.mock import Mock

from jupyter_agents.agents.terminal import turn_end
from jupyter_agents.agents.terminal.console import Console
from jupyter_agents.agents.terminal.turn_end import SILENT_WORK
from tests.support.accounts import holders
from tests.support.client import changes
from tests.support.server import KEY
from tests.support.terminal import Terminal
from tests.support.waiting import alive, until


def python(code):
    return [sys.executable, "-I", "-S", "-c", code]


def stored(server, text):
    return holders(server.home / "data", text)


def test_enter_makes_a_turn_that_can_be_undone(server, folder, tmp_path):
    shell = Terminal.shell(server.client("Ada"), cwd=folder.name)
    shell.wait_for("idle")
    (folder / "data.csv").write_bytes(b"caf\xe9\r\n")  # Only Enter's checkpoint can have it.

    os.mkfifo(gate := tmp_path / "gate")
    shell.type(f"rm data.csv; cat {gate}; sleep 2; echo one > order.txt\recho two")
    shell.type(" >> order.txt; echo done-$((6 * 7))\r")
    gate.write_text("")
    turn = shell.ended(1)

    assert (turn["state"], turn["origin"], turn["prompt"]) == ("completed", "keys", "")
    assert turn["author"]["name"] == "Ada" and "done-42" in turn["reply"]
    assert (folder / "order.txt").read_text() == "one\ntwo\n"
    assert changes(turn) == {
        f"{folder.name}/data.csv": "deleted",
        f"{folder.name}/order.txt": "added",
    }
    shell.undo(turn)
    assert {f.name: f.read_bytes() for f in folder.iterdir()} == {"data.csv": b"caf\xe9\r\n"}
    assert len(shell.turns()) == 1


def test_prompts_are_typed_in_one_at_a_time_and_a_silent_program_is_waited_for(server, folder):
    program = "import time\nwhile name := input('> '): time.sleep(int(name)); open(name, 'w')"
    agent = server.define("lines", provider=False, driver="terminal", command=python(program))
    terminal = Terminal.start(server.api, agent=agent, cwd=folder.name)

    slow, quick, keys, long = map(terminal.prompt, ["3", "0", "a\x03", "x" * 5000])

    assert changes(terminal.finish(slow)) == {f"{folder.name}/3": "added"}
    assert changes(terminal.finish(quick)) == {f"{folder.name}/0": "added"}
    assert "control character" in terminal.finish(keys)["error"]
    assert "at most 4095 bytes" in terminal.finish(long)["error"]
    assert terminal.screen() == "> 3\n> 0\n>"


def test_a_machine_that_stood_still_has_not_shown_that_a_program_is_done(monkeypatch):
    monkeypatch.setattr(turn_end, "time", clock := Mock())
    clock.monotonic.return_value = 0
    turn = turn_end.TurnEnd(Console(80, 24, print, Mock()), Mock(busy=False), None)

    def over_after(seconds):
        clock.monotonic.return_value += seconds
        return turn.reached()

    assert not over_after(5)
    assert [over_after(0.25) for _ in range(5)] == [False] * 4 + [True]


def test_a_command_that_works_at_once_is_undone_too(server, folder):
    (folder / "model.py").write_text("rate = 1\n")
    terminal = Terminal.start(server.api, ["sh", "-c", "rm model.py; echo gone"], cwd=folder.name)

    turn = terminal.ended(1)

    assert (turn["state"], turn["origin"]) == ("completed", "launch")
    assert terminal.wait_for("stopped")["error"] is None
    assert terminal.screen() == "gone"
    terminal.undo(turn)
    assert (folder / "model.py").read_text() == "rate = 1\n"
    refusal = server.api.request("post", f"{terminal.path}/input", json={"data": "x"})
    assert refusal.status_code == 409 and "not running" in refusal.text


def test_a_batch_command_is_one_turn_however_long_it_is_silent(server, folder):
    job = f"sleep {SILENT_WORK + 1}; echo 1 > result.csv"
    terminal = Terminal.start(server.api, ["sh", "-c", job], cwd=folder.name)
    assert job in until(lambda: server.api.get(f"{terminal.path}/jobs")["jobs"])[0]["command"]
    assert changes(terminal.ended(1)) == {f"{folder.name}/result.csv": "added"}


def test_enter_does_not_split_a_batch_commands_turn(server, folder):
    job = "import os, time\nprint('begun')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    terminal = Terminal.start(server.api, python(f"{job}\nopen('made', 'w')"), cwd=folder.name)
    terminal.shows("begun")

    terminal.type("impatient\rstill\r")
    terminal.shows("still")
    (folder / "go").touch()

    assert changes(terminal.ended(1)) == {f"{folder.name}/made": "added"}
    assert [turn["origin"] for turn in terminal.turns()] == ["launch"]


def test_whoever_takes_over_can_still_type(server):
    shell = Terminal.shell(server.api)
    shell.wait_for("idle")
    shell.do("take-over")

    shell.type("echo done-$((6 * 7))\r")

    assert "done-42" in shell.ended(1)["reply"]
    assert shell.info()["taken_over"]


def test_a_program_that_fails_says_why_and_is_not_started_for_ever(server):
    terminal = Terminal.start(server.api, ["sh", "-c", "echo no such model; exit 3"])
    turn = terminal.run("Hello")
    assert "exited with code 3" in turn["error"] and "no such model" in turn["error"]
    assert "exited with code 3" in terminal.wait_for("failed")["error"]
    missing = Terminal.start(server.api, ["no-such-program"])
    assert "`no-such-program` was not found" in missing.wait_for("failed")["error"]


def test_one_key_that_answers_a_question_starts_a_turn(server, folder):
    ask = "read -r _; read -rn1 -p 'Delete it? (y/n) '; rm old.txt; echo; echo removed; read -r _"
    (folder / "old.txt").write_text("old")
    terminal = Terminal.start(server.api, ["bash", "-c", ask], cwd=folder.name)
    terminal.wait_for("idle")
    terminal.type("go\r")
    assert changes(terminal.ended(1)) == {}

    terminal.type("y")

    assert changes(terminal.ended(2)) == {f"{folder.name}/old.txt": "deleted"}


def test_interrupting_presses_ctrl_c_and_a_bell_asks_for_attention(server):
    shell = Terminal.shell(server.api)
    turn = shell.prompt("sleep 600")
    until(lambda: server.descendants(lambda p: p.name() == "sleep"))  # Bash misses it as it forks.
    shell.do("interrupt")
    assert (shell.turn(turn)["state"], shell.info()["state"]) == ("interrupted", "idle")

    shell.type("printf '\\a'\r")
    assert shell.wait_for("waiting")["attention"] == ""
    shell.type("printf '\\e]9;Tests passed\\a'\r")
    until(lambda: shell.info()["attention"] == "Tests passed")
    assert shell.type("x")["attention"] is None


def test_a_killed_server_leaves_no_process_no_password_and_a_turn_to_undo(new_server):
    server = new_server().start()
    (server.root / "data.csv").write_text("1,2\n")
    shell = Terminal.shell(server.api)
    shell.type('read -rsp "Pass$(echo word): " secret; echo; echo key=$MODEL_KEY ${#secret}\r')
    shell.shows("Password:")
    shell.type("correct-horse-battery\r")
    shell.shows("key=[hidden] 21")
    until(lambda: shell.info()["state"] == "idle")
    shell.type(
        "rm data.csv; setsid sleep 600 & nohup sleep 601 &>/dev/null & echo up-$?; sleep 602\r"
    )
    until(lambda: stored(server, "up-0"))
    # What history finds only after a restart is ambiguous, and an undo would skip it.
    until(lambda: server.api.get("history/versions", path="data.csv")["versions"][0]["deleted"])
    until(lambda: len(server.descendants(lambda p: p.name() == "sleep")) == 3)
    family = server.descendants(lambda p: p.name() in ("bash", "sleep"))

    server.kill()
    until(lambda: not any(map(alive, family)))
    shell = Terminal(server.start().api, shell.id)

    turn = shell.ended(len(shell.turns()))
    assert (turn["state"], changes(turn)) == ("interrupted", {"data.csv": "deleted"})
    assert "up-0" in shell.screen() and "key=[hidden] 21" in shell.text()
    assert stored(server, "correct-horse") == stored(server, KEY) == []
    shell.undo(turn)
    assert "1,2" in shell.run("cat data.csv")["reply"]
    assert "up-0" in shell.text()
    shell.do("stop")
    assert server.descendants(lambda p: p.name() == "bash") == []
    server.api.call("delete", shell.path)
    assert stored(server, "up-0") == []


def test_refusals_name_their_cause(server):
    chat, shell = server.api.start("fake"), Terminal.shell(server.api)
    for method, path, body, status, cause in [
        ("post", f"{chat.path}/input", {"data": "x"}, 409, "is a chat"),
        ("get", f"{chat.path}/screen", None, 409, "is a chat"),
        ("get", f"{chat.path}/text", None, 409, "is a chat"),
        ("get", f"{chat.path}/terminal", None, 409, "is a chat"),
        ("post", f"{shell.path}/input", {"data": 1}, 400, "data"),
        ("post", f"{shell.path}/input", {"data": "x" * (2 << 20)}, 413, "1 MiB"),
        ("post", "sessions", {"agent": "codex", "command": ["ls"]}, 400, "Only the agent"),
        ("post", "sessions", {"agent": "command", "command": []}, 400, "command"),
        ("post", "sessions", {"agent": "command", "window": {"rows": 0}}, 400, "rows"),
    ]:
        reply = server.api.request(method, path, json=body)
        assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text


def test_built_in_programs_that_are_missing_say_how_to_install_them(server):
    listed = {each["name"]: each for each in server.api.get("definitions")["definitions"]}
    for name in ("codex-terminal", "claude-terminal", "command"):
        assert listed[name]["install"] is None
        assert listed[name]["launchable"] or listed[name]["sign_in"]
    assert not listed["aider"]["launchable"]
    assert listed["aider"]["install"] in listed["aider"]["reason"]
