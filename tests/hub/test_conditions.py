"""Two named servers in one home, and the idle culler."""

import asyncio
import contextlib
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psutil
import pytest
from jupyterhub_idle_culler import cull_idle

from jupyter_agents.testing import Say, Write
from tests.support.client import changes
from tests.support.jobs import pid_of, waiting_command
from tests.support.waiting import until

LEAD = 4  # seconds by which one server's last activity must follow the other's


@pytest.fixture(scope="module")
def servers(hub):
    env = {"JUPYTERHUB_ACTIVITY_INTERVAL": "1"}
    pair = [hub.server("student", name, env=env) for name in ("first", "second")]
    with ThreadPoolExecutor() as pool:
        yield list(pool.map(lambda server: server.start(), pair))
        list(pool.map(lambda server: server.stop(), pair))


def last_activity(server):
    return datetime.fromisoformat(server.as_listed()["last_activity"])


def databases(server):
    for process in (server.process, *server.descendants()):
        with contextlib.suppress(psutil.Error):  # Only root may look into one that is ending.
            if process.name().startswith(("codex", "jupyter", "python")):
                paths = (file.path for file in process.open_files())
                yield from (path for path in paths if ".db" in path or ".sqlite" in path)


def test_two_servers_in_one_home_share_no_database(servers, script):
    chats = [server.api.start("codex") for server in servers]

    turns = [
        chat.prompt(script(Write(f"{server.name}.txt", "Hello\n"), Say("Done.")))
        for server, chat in zip(servers, chats, strict=True)
    ]

    for server, chat, turn in zip(servers, chats, turns, strict=True):
        assert changes(chat.finish(turn))[f"{server.name}.txt"] == "added"
        assert [session["id"] for session in server.api.get("sessions")["sessions"]] == [chat.id]
        assert server.api.post("history/check")["ok"]
    # Over NFS, SQLite is safe as long as no two machines have one file open.
    first, second = (set(databases(server)) for server in servers)
    assert any(path.endswith(".sqlite") for path in first), "Codex's own are among them."
    # Jupyter's own index of file ids keeps no write-ahead log, and takes file locks.
    assert {os.path.basename(path) for path in first & second} <= {"file_id_manager.db"}
    for server, chat in zip(servers, chats, strict=True):
        server.api.call("delete", chat.path)


def test_the_culler_spares_a_working_agent_but_not_an_open_panel(hub, servers):
    working, idle = servers
    hub.api.post("users/culler", json={"admin": True}).raise_for_status()
    scopes = ("list:users", "read:users:activity", "read:servers", "delete:servers")
    token = hub.token("culler", [f"{scope}!user=student" for scope in scopes])
    chat, watched, panel = working.api.start("fake"), idle.api.start("fake"), idle.api.socket()
    turn = chat.prompt(f"sh('{waiting_command(working.root)} > /dev/null &'); wait_for('end')")
    pid_of(working.root)
    watched.wait_for("idle")
    panel.send(follow=True)

    def ahead():
        panel.send(subscribe=watched.id)  # All this passes through the proxy.
        for route in ("status", "definitions", "history/status", "history/timeline"):
            idle.api.get(route)
        return (last_activity(working) - last_activity(idle)).total_seconds() > LEAD

    def culled():
        if (listed := idle.as_listed()) is None:
            return True
        since = datetime.fromisoformat(listed["last_activity"])
        if (last_activity(working) - since).total_seconds() > LEAD:
            limit = (datetime.now(UTC) - since).total_seconds()
            asyncio.run(cull_idle(f"{hub.url}hub/api", token, limit, logging.getLogger()))
        return False

    until(ahead, timeout=90)
    until(culled)

    assert working.as_listed()["ready"]
    # Once the turn has ended, its background job keeps the server in use.
    (working.root / "end").touch()
    assert chat.finish(turn)["state"] == "completed"
    ended = datetime.now(UTC)
    until(lambda: last_activity(working) > ended)
    (working.root / "go").touch()
