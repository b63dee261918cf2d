"""Whoever has control sees a terminal as it is. Those who watch see no secret."""

import json

from jupyter_agents.agents.terminal.screen import Screen
from jupyter_agents.sessions.transcript.masking import Mask
from jupyter_agents.sessions.transcript.terminal_masking import TerminalMask
from tests.support.secrets import made_up
from tests.support.terminal import Terminal

SECRET, TOKEN = made_up(50), f"sk-ant-api03-{made_up(60)}"


def fragments(text, *secrets):
    return [s[at : at + 6] for s in secrets for at in range(len(s) - 5) if s[at : at + 6] in text]


def test_a_watcher_is_never_sent_a_secret_and_control_shows_it(server, folder):
    (folder / ".env").write_text(f"LAB_TOKEN={SECRET}\nPGPASSWORD=mole77\n")
    (folder / "token").write_text(TOKEN)
    shell = Terminal.shell(server.client("Ada"), cwd=folder.name)
    ada = shell.window(window={"columns": 40, "rows": 20}, control="take")
    grace, sent = shell.window(server.client("Grace")), []
    receive = grace.connection.recv_data
    grace.connection.recv_data = lambda **how: sent.append(receive(**how)) or sent[-1]

    ada.type("cat .env; . .env; echo $LAB_TOKEN | fold -w 30; cat token; echo; echo end-$?\r")

    ada.shows("end-0")
    grace.shows("end-0\nready>")
    late, turn = shell.window(server.client("Lin")), shell.ended(1)
    assert "PGPASSWORD=mole77" in ada.emulator.text()
    assert "PGPASSWORD=******" in grace.emulator.text() == late.emulator.text()
    for shown in (repr(sent), shell.screen(), shell.text(), json.dumps(turn)):
        assert "[hidden]" in shown and fragments(shown, SECRET, TOKEN, "mole77") == []
    grace.send(control="take")
    grace.shows("PGPASSWORD=mole77")


def test_a_secret_is_covered_however_a_program_draws_it():
    coloured = f"{SECRET[:9]}\x1b[1;31m{SECRET[9:]}\x1b[0m"
    boxed = f"\x1b[2;1H│ {TOKEN[:36]} │\x1b[3;1H│ {TOKEN[36:72]} │\x1b[4;1H│ {TOKEN[72:]}"
    hyphenated = f"It is {TOKEN[:13]}\r\n{TOKEN[13:50]}\r\n{TOKEN[50:]}"
    redrawn = [SECRET[:40], f"{SECRET[40:]}\r\n", f"\x1b[1;11H{SECRET[10:20]}"]
    linked = f"\x1b]8;;https://example.org/?token={SECRET}\x1b\\a link\x1b]8;;\x1b\\"
    for pieces in ([coloured], [*SECRET], [*f"{TOKEN} "], [boxed], [hyphenated], redrawn, [linked]):
        screen, sent = Screen(40, 6, print, print), b""
        mask = TerminalMask(lambda: Mask([SECRET]))
        for piece in map(str.encode, pieces):
            screen.feed(piece)
            passes = mask.passes(piece, screen)
            sent += piece if passes else mask.cover(40)(screen.snapshot().drawing())
        assert fragments(sent.decode() + "".join(mask.rows(screen)), SECRET, TOKEN) == []

        screen.feed(harmless := b"\x1b[6;1HThinking for 3 s.")
        mask.passes(harmless, screen)
        assert mask.passes(harmless, screen)  # A spinner needs no redrawing of the screen.
