"""Any agent in a terminal: its turn lasts as long as its work, and it hears of an undo."""

import socket
import sys
import time
from pathlib import Path

import pytest

from jupyter_agents.agents.drivers.terminal import notes
from jupyter_agents.agents.drivers.terminal.keyboard import Line
from jupyter_agents.agents.terminal.turn_end import QUIET, SILENT_WORK
from jupyter_agents.sessions.transcript.path_filter import PathFilter
from tests.support.client import changes
from tests.support.terminal import Terminal
from tests.support.waiting import until

AGENT = Path(__file__).parents[1] / "support/thinking_agent.py"


@pytest.fixture
def gates(server, folder):
    """In the temporary folder, where Undo leaves the agent's list of prompts alone."""
    (gates := Path(server.env["TMPDIR"], folder.name)).mkdir()
    return gates


@pytest.fixture
def start(server, folder, gates):
    def start(way, **env):
        (folder / way).mkdir(exist_ok=True)
        command = [sys.executable, "-I", "-S", str(AGENT), way]
        env["GATES"] = str(gates)
        agent = server.define(way, provider=False, driver="terminal", command=command, env=env)
        return Terminal.start(server.api, agent=agent, cwd=f"{folder.name}/{way}")

    return start


def test_a_turn_lasts_through_silence_however_the_program_is_built(start, folder, gates):
    with socket.create_server(("127.0.0.1", 0)) as model:
        model.settimeout(60)
        ways, port = ("batch", "lines", "raw", "thread", "timer", "socket"), model.getsockname()[1]
        for way in ways:  # A folder made during another's launch would make that launch a turn.
            (folder / way).mkdir()
        terminals = {way: start(way, MODEL=str(port)) for way in ways}
        for way in ways[1:]:
            terminals[way].shows(">")
        for way in ways[1:]:
            terminals[way].type(f"{way}\r")
        asked, _ = model.accept()

    for step, silence in (("1", SILENT_WORK + 4), ("2", 3)):
        time.sleep(silence)  # The silence is what is being tested.
        assert [way for way in ways if not terminals[way].info()["running"]] == []
        asked.close()
        for way in ways:
            (gates / f"{way}.{step}").touch()
        for terminal in terminals.values():
            terminal.shows(f"Wrote {step}.")

    for way, terminal in terminals.items():
        turn = terminal.ended(1)
        own = {f"{folder.name}/{way}/{way}-{step}.txt" for step in "12"}
        assert own <= set(changes(turn)) and len(terminal.turns()) == 1


def test_an_agent_hears_of_an_undo_once_with_its_next_prompt(start, gates):
    for gate in ("one", "two", "y", "three"):
        (gates / f"{gate}.1").touch(), (gates / f"{gate}.2").touch()
    terminal = start("lines")
    terminal.undo(terminal.run("one"))

    terminal.type("y\r")
    terminal.ended(2)
    terminal.type("two please\r")
    terminal.undo(terminal.ended(3))
    terminal.run("y")
    terminal.run("three")
    terminal.run("one")

    first, answer, typed, _, sent, last = (gates / "prompts").read_text().splitlines()
    assert (first, answer, last) == ("one", "y", "one")
    assert typed.startswith("two please # ") and "undid" in typed and "one-1.txt" in typed
    assert sent.startswith("three # ") and "two-2.txt" in sent and "one-1.txt" not in sent


def test_enter_begins_a_new_turn_while_only_a_leftover_holds_the_last_open(server, folder):
    program = """
import threading, time
while name := input("> "):
    open(name, "w")
    threading.Thread(target=time.sleep, args=[600]).start()
"""
    terminal = Terminal.start(server.api, [sys.executable, "-c", program], cwd=folder.name)
    terminal.wait_for("idle")
    terminal.type("first\r")

    def second_turn():
        time.sleep(QUIET + 1)  # Only an Enter after a silence can be the start of something new.
        return terminal.type("later\r") and len(terminal.turns()) > 1

    until(second_turn)
    assert f"{folder.name}/first" in changes(terminal.ended(1))


def test_a_turn_is_titled_by_what_it_changed(server, folder):
    for name in ("fit.py", "old.txt", "a", "b", "c"):
        (folder / name).write_text(name)
    shell = Terminal.shell(server.client("Ada"), cwd=folder.name)
    shell.type("echo >>fit.py; mv old.txt new.txt; echo 1 >.env; rm a b c; echo '<b>'\r")

    title = "Edited fit.py, renamed old.txt to new.txt, added .env, deleted 3 files"
    assert shell.ended(1)["title"] == shell.events("changes")[0]["title"] == title
    assert server.api.get(f"{shell.path}/review")["turns"][0]["title"] == title
    exported = server.api.request("get", f"{shell.path}/export").text
    assert f"## Ada: {title}\n\n## env\n\n```text\n" in exported
    assert title in server.api.request("get", f"{shell.path}/hand-in").text
    for_a_viewer = PathFilter(lambda path: "/." not in path).within(shell.events("changes"))
    assert for_a_viewer[0]["title"] == title.replace("added .env, ", "")


def test_nothing_is_typed_into_a_shell(server, folder):
    agent = server.define("shell", provider=False, driver="terminal", command=["sh", "-i"])
    shell = Terminal.start(server.api, agent=agent, cwd=folder.name)
    shell.undo(shell.run("touch new.txt"))
    assert "undid" not in shell.run("echo hello there")["reply"]


def test_only_prose_takes_a_note_and_a_note_is_one_plain_line():
    for text in ("", "/model", "!ls", "Yes", "2", "see @src/fi", "two lines\\"):
        assert not notes.is_prompt(text)
    line = Line()
    line.add(b"gone\x15\x1b[200~a\rb\x1b[201~ agaim\x7fn")
    assert (line.text, line.moved) == ("a\rb again", False)
    line.add(b"\x1b[D")
    assert line.moved
    note = notes.as_line(["<project-note>\n- a\x03\x1b\rb\n</project-note>", "x " * 5000])
    assert note.isprintable() and "- a b x" in note and len(note) < 1000
