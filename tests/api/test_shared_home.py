"""Two servers with one home folder, as on NFS, where SQLite's shared memory is not shared."""

import psutil

from jupyter_agents.testing import Say


def databases(server):
    found = set()
    for process in server.descendants():
        try:
            found |= {file.path for file in process.open_files() if ".sqlite" in file.path}
        except psutil.Error:  # Only root may look into a process that is ending.
            continue
    return found


def test_no_database_of_codex_is_opened_by_two_servers(server, new_server, script):
    second = new_server().start()
    env = {"CODEX_HOME": str(home := second.home / ".codex")}
    chats = [s.api.start(s.define("homely", driver="codex", env=env)) for s in (server, second)]

    turns = [chat.prompt(script(Say("Hello."))) for chat in chats]

    assert [c.finish(t)["reply"] for c, t in zip(chats, turns, strict=True)] == ["Hello."] * 2
    assert databases(server) and databases(second)
    assert databases(server).isdisjoint(databases(second))
    assert list(home.glob("*.sqlite*")) == []
