"""`jupyter agents run -- COMMAND`."""

import json
import sys

from pyghostty import Terminal as Emulator

from jupyter_agents.cli.attach import Filter
from tests.support.client import changes
from tests.support.terminal import Terminal


def test_a_command_in_a_jupyter_terminal_becomes_a_session_whose_work_is_its_own(server, folder):
    name = server.api.http.post("api/terminals", json={"cwd": folder.name}).json()["name"]
    shell, screen = server.api.socket(f"terminals/websocket/{name}").connection, Emulator(80, 24)

    def type_and_wait(keys, text):
        shell.send(json.dumps(["stdin", keys]))
        while text not in screen.contents():
            if (message := json.loads(shell.recv()))[0] == "stdout":
                screen.feed(message[1])

    command = "sh -c 'echo > first; echo name-$((1 + 1)); read name; echo > $name; exit 7'"
    type_and_wait(
        f"{sys.executable} -m jupyter_agents.cli run -- {command}; echo code-$?\r", "name-2"
    )
    terminal = Terminal(server.api, server.api.get("sessions")["sessions"][0]["id"])
    terminal.wait_for("idle")
    type_and_wait("second\r", "code-7")

    start, typed = terminal.turns()
    assert "2 files changed" in screen.contents()
    assert changes(start) == {f"{folder.name}/first": "added"}
    assert changes(typed) == {f"{folder.name}/second": "added"}
    assert [turn["changes"][0]["certainty"] for turn in (start, typed)] == ["exact"] * 2
    server.api.http.delete(f"api/terminals/{name}")


def test_a_command_that_cannot_start_says_why(server):
    ran = server.cli("run", "--", "no-such-program")
    assert (ran.returncode, "`no-such-program` was not found" in ran.stderr) == (1, True)


def test_queries_and_the_clipboard_do_not_reach_the_outer_terminal_however_they_are_split():
    output = b"a\x1b[6n\x1b[31mb\x1b]52;c;aGk=\x07c\x1b]11;?\x1b\\d\x1b]\x1b[c52;c;\x07"
    for cut in range(len(output)):
        withhold = Filter()
        passed = withhold(output[:cut]) + withhold(output[cut:])
        assert passed.replace(b"\x1b\\", b"") == b"a\x1b[31mbcd52;c;\x07"
