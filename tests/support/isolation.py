"""Seeing what an agent sees."""

import contextlib

import psutil

from tests.support.notebooks import Hands


def shell(chat, command):
    """What a command prints, run by the fake agent."""
    run = f"subprocess.run({command!r}, shell=True, stdin=-3, stdout=-1, stderr=-2, text=True)"
    turn = chat.run(f"say({run}.stdout)")
    assert turn["state"] == "completed", turn
    return turn["reply"].strip()


def arguments(server):
    words = []
    for process in server.descendants():
        with contextlib.suppress(psutil.Error):
            words += process.cmdline()
    return " ".join(words)


def running(server, command):
    return server.descendants(lambda process: command in " ".join(process.cmdline()))


def launch_log(chat):
    return "".join(step["log"] for step in chat.client.get(f"{chat.path}/launch")["steps"])


class IsolatedHands(Hands):
    """Its agent can write no file for the test to read, so it says what it was given."""

    def begin(self):
        self.turn = self.chat.prompt(
            "say(json.dumps(servers).encode().hex() + '.'); wait_for('/never')"
        )

    def _said(self):
        said = self.chat.turn(self.turn)["reply"]  # In the clear, its token would be masked.
        return said.endswith(".") and bytes.fromhex(said[:-1])
