"""Several windows on one terminal, and output that is odd or endless."""

import sys

import psutil

from tests.support.terminal import Terminal
from tests.support.waiting import until

WATCHERS_ONLY = """
from jupyter_server.auth import Authorizer

class ByName(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return resource != "agents" or action == "read" or user.name != "Guest"

c.ServerApp.authorizer_class = ByName
"""


def test_control_is_one_persons_and_the_size_follows_it(server):
    shell = Terminal.shell(server.client("Ada"))
    ada = shell.window(window={"columns": 90, "rows": 20}, control="if-free")
    ada.type("stty size\r")
    ada.shows("20 90")
    grace = shell.window(
        server.client("Grace"), window={"columns": 50, "rows": 10}, control="if-free"
    )
    assert (grace.state["control"]["name"], grace.emulator.size) == ("Ada", (90, 20))
    grace.type("exit\r")
    assert "Ada has control" in grace.refused()

    grace.send(control="take")
    grace.type("stty size\r")

    ada.shows("10 50")
    assert (ada.state["mine"], ada.emulator.size) == (False, (50, 10))
    assert shell.info()["control"]["name"] == "Grace"
    grace.close()
    ada.until(lambda: ada.state["control"] is None)
    assert shell.type("x")["control"]["name"] == "Ada"
    for wrong in ({}, {"window": {"columns": 10**6}}, {"control": "mine"}):
        ada.send(**wrong)
        assert all(key in ada.refused() for key in wrong or ["window"])


def test_the_screen_shrinks_for_a_small_window_while_that_is_in_view(server):
    shell = Terminal.shell(server.client("Ada"))
    ada = shell.window(window={"columns": 120, "rows": 30}, control="if-free")
    grace = shell.window(server.client("Grace"), most={"columns": 70, "rows": 50})
    for most, size in (({}, (120, 30)), ({"columns": 5, "rows": 5}, (40, 10))):
        ada.until(lambda: ada.emulator.size == (70, 30))
        grace.send(most=most)
        ada.until(lambda size=size: ada.emulator.size == size)
        grace.send(most={"columns": 70, "rows": 50})
    ada.until(lambda: ada.emulator.size == (70, 30))
    grace.close()
    ada.until(lambda: ada.emulator.size == (120, 30))


def test_someone_who_may_only_read_can_watch_but_not_type_or_resize(new_server):
    server = new_server()
    (server.home / ".jupyter/jupyter_server_config.py").write_text(WATCHERS_ONLY)
    shell, person = Terminal.shell(server.start().api), server.client("Guest")
    small = {"columns": 5, "rows": 5}
    guest = shell.window(person, window=small, most=small, control="if-free")

    guest.type("touch mine\r")
    assert "may watch" in guest.refused()
    guest.send(control="take")
    assert "may watch" in guest.refused()
    assert person.request("post", f"{shell.path}/input", json={"data": "x"}).status_code == 403

    shell.type("stty size\r")
    guest.shows("30 100")
    assert "touch" not in shell.screen()


def test_queries_are_answered_once_however_many_watch(server):
    ask = r"read -r _; printf '\e[3;7H\e[6n\e[?u\e]11;?\a\e]52;c;?\a\e[5n'; read -rsdn got"
    ask += r"; printf '%q' $got; read -r _"
    terminal = Terminal.start(
        server.api, ["bash", "-c", f"stty -echo; {ask}"], window={"dark": True}
    )
    windows = [terminal.window(), terminal.window()]
    terminal.type("\r")
    for window in windows:
        window.shows(r"$'\E[3;7R\E]11;rgb:1111/1111/1111\a\E[0'")


def test_odd_output_harms_nothing(server):
    program = r"""
import os
os.write(1, b"bad:\xff\xfe\x00 \x1b[?99999;1z\x1bP+zzz\x1b\\\x1b[99999999999999999999m\x1b[0m")
os.write(1, b"\x1b]52;c;" + b"A" * 3_000_000 + b"\x07wide:\xe6\xbc")
os.read(0, 1)
os.write(1, b"\xa2\xe5\xad\x97.\x1b]0;" + b"t" * 200_000)
os.read(0, 1)
"""
    command = ["sh", "-c", 'stty raw -echo; exec "$@"', "sh", sys.executable, "-c", program]
    terminal = Terminal.start(server.api, command)
    terminal.shows("wide:")
    joined_within_a_character = terminal.window()
    terminal.type("x")

    joined_within_a_character.shows("wide:漢字.")
    assert terminal.screen() == "bad:�� wide:漢字."
    terminal.window().shows("wide:漢字.")


def test_an_endless_flood_is_bounded_and_ctrl_c_ends_it(server):
    shell = Terminal.shell(server.api)
    asleep, awake = shell.window(), shell.window()
    jupyter = psutil.Process(server.process.pid)
    awake.type(f"yes {'flood ' * 12}\r")
    awake.until(lambda: awake.received > 4 << 20)
    memory = jupyter.memory_info().rss
    awake.until(lambda: awake.received > 24 << 20)
    assert jupyter.memory_info().rss - memory < 60 << 20  # A few copies of the scrollback.

    awake.type("\x03")
    until(lambda: shell.screen().endswith("ready>"))
    awake.type("echo after-$((1 + 1))\r")

    awake.shows("after-2")
    asleep.shows("after-2")
    assert asleep.received < 4 << 20
    assert len(shell.ended(1)["reply"]) < 70_000 and len(shell.text()) < 1 << 20
