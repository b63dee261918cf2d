"""`pack` and `unpack`, as two colleagues use them, with the real agents."""

import json
import os
import pty
import subprocess
import sys

from jupyter_agents.testing import Run, Say, Write
from tests.packs.packing import all_bytes
from tests.support.client import Chat, changes
from tests.support.server import KEY, TOKEN
from tests.support.traced import AS_USER

CLI = [sys.executable, "-m", "jupyter_agents.cli"]


def on_a_terminal(server, answer, *arguments):
    ours, theirs = pty.openpty()
    try:
        os.write(ours, answer)
        ends = {"stdin": theirs, "stderr": theirs, "stdout": theirs}
        done = subprocess.run([*CLI, *arguments], cwd=server.root, env=server.env, **ends)
        os.write(theirs, b"THE END")
        shown = b""
        while not shown.endswith(b"THE END"):
            shown += os.read(ours, 1 << 16)
        return done.returncode, shown.decode()
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_colleague_goes_on_with_the_sessions_and_undoes_their_turns(new_server, tmp_path, script):
    ada, bob, pack = new_server(), new_server(), tmp_path / "pack"
    (ada.root / ".env").write_text("RATE=3\n")
    (ada.root / "big.bin").write_bytes(b"large" * 100_000)
    (outside := ada.home / "diary.txt").write_text("written outside\n")
    ada.options += ("--JupyterAgents.history_max_file_size=100000",)
    bob.options = ada.options
    ada.define_fake()
    ada.start()
    turns = {}
    for agent, command in ("codex", f"rm big.bin; echo x > {outside}"), ("claude", "rm .env"):
        chat = ada.api.start(agent)
        chat.configure(permissions="auto" if agent == "codex" else "ask")
        steps = Write(f"{agent}.txt", "new\n"), Run(command), Say(f"{agent} says 42.")
        turns[agent] = chat.id, chat.run(script(*steps))
        assert turns[agent][1]["state"] == "completed", turns[agent][1]["error"]
    assert turns["codex"][1]["outside"]
    ada.api.start("fake").run("say('A private matter.')")
    chosen = [word for id, _ in turns.values() for word in ("--session", id[:8])]

    code, shown = on_a_terminal(ada, b"n\n", "pack", pack, *chosen)
    assert all(s in shown for s in (".env (deleted)", "1 other session", "Pack this?")), shown
    assert (code, pack.exists()) == (1, False)
    assert ada.cli("pack", pack, *chosen).returncode == 0
    ada.stop()
    again = ada.cli("pack", pack, *chosen, "--json")  # with no server
    assert json.loads(again.stdout)["holds"]["deleted"] == [".env", "big.bin"], again.stderr
    held = all_bytes(pack).decode(errors="replace")
    assert not [text for text in ("private matter", "written outside", KEY, TOKEN) if text in held]

    command = [*AS_USER, *CLI, "unpack", pack, bob.root]
    subprocess.run(command, cwd=tmp_path, env=bob.env, stdin=subprocess.DEVNULL, check=True)
    bob.start()

    assert {s["id"] for s in bob.api.get("sessions")["sessions"]} == {i for i, _ in turns.values()}
    for agent, (id, turn) in turns.items():
        chat = Chat(bob.api, id)
        later = chat.run(script(Write(f"{agent}-later.txt", "more\n"), Say("Going on.")))
        assert changes(later) == {f"{agent}-later.txt": "added"}
        assert f"{agent} says 42." in json.dumps(bob.model.requests[-1])
        assert chat.info()["settings"]["permissions"] == "edit"
        assert chat.undo(turn)["complete"]
    assert sorted(os.listdir(bob.root)) == [
        ".env",
        "big.bin",
        "claude-later.txt",
        "codex-later.txt",
    ]
    assert (bob.root / "big.bin").read_bytes() == b"large" * 100_000
    assert outside.read_text() == "x\n"
    assert sorted(os.listdir(ada.root)) == ["claude.txt", "codex.txt"]
