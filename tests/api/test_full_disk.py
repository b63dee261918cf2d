"""The disk fills up while sessions are at work, and gets its space back later."""

import contextlib
import sqlite3

import psutil
import pytest

from tests.support.client import changes
from tests.support.server import Server
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(
    not psutil.LINUX, reason="Only Linux can limit the files of another process."
)


@pytest.fixture(scope="module")
def server(tmp_path_factory, model):
    server = Server(tmp_path_factory.mktemp("full"), model)
    server.define_fake()
    yield server.start()
    server.stop()


@contextlib.contextmanager
def full_disk(server):
    """The server's writes fail, as over a quota. Agents that are running can still write."""
    process = psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, limits)


def recovered(server):
    until(lambda: server.api.get("status")["fault"] is None)
    until(lambda: server.api.get("history/status")["state"] == "ready")


def test_a_turn_ends_on_a_full_disk_and_is_whole_once_there_is_room(server, folder):
    (folder / "results.txt").write_text("a year of work")
    chat = server.api.start("fake", cwd=folder.name)
    turn = chat.prompt("ask(); os.remove('results.txt'); say('Tidied.')")
    request, queued = chat.request(), chat.prompt("sh('touch ran')")

    with full_disk(server):
        assert "free some space" in server.api.request("delete", f"{chat.path}/turns/{queued}").text
        chat.answer(request)
        chat.wait_for("idle")
        ended, failed = server.api.get(f"{chat.path}/turns")["turns"]
        assert (ended["state"], failed["state"]) == ("completed", "failed")
        assert "space" in ended["unprotected"][0]["reason"] and "space" in failed["error"]
        refused = server.api.request("post", f"{chat.path}/prompts", json={"text": "say('no')"})
        assert refused.status_code == 409

    recovered(server)
    turn = until(lambda: (now := chat.turn(turn))["changes"] and now)
    assert changes(turn) == {f"{folder.name}/results.txt": "deleted"}
    assert (turn["reply"], turn["unprotected"]) == ("Tidied.", [])
    assert [event for event in chat.events("changes") if event["turn"] == turn["id"]][-1]["total"]
    chat.undo(turn, paths=[folder.name])
    assert [file.name for file in folder.iterdir()] == ["results.txt"]


def test_a_turn_is_protected_after_all_when_room_was_made_before_going_on(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    watcher = server.api.socket()
    watcher.send(subscribe=chat.id)
    until(lambda: chat.info()["watchers"])
    chat.prompt("ask()")
    first, turn = chat.request(), chat.prompt("sh('echo x > new.txt')")

    with full_disk(server):
        chat.answer(first)
        request = chat.request()
    recovered(server)
    chat.answer(request)

    assert request["title"] == "Go on unprotected?"
    turn = chat.finish(turn)
    assert turn["unprotected"] == []
    assert chat.undo(turn)["applied"] == [f"{folder.name}/new.txt"]
    watcher.close()


def test_a_prompt_does_not_run_unless_it_will_read_as_begun(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    watcher = server.api.socket()
    watcher.send(subscribe=chat.id)
    until(lambda: chat.info()["watchers"])
    chat.prompt("ask()")
    first, turn = chat.request(), chat.prompt("sh('touch ran')")

    with full_disk(server):
        chat.answer(first)
        chat.answer(chat.request())
        chat.wait_for("idle")
    recovered(server)

    assert "free some space" in chat.turn(turn)["error"]
    assert not (folder / "ran").exists()
    watcher.close()


def test_a_session_that_is_deleted_while_writes_are_held_back_stays_deleted(server):
    chat = server.api.start("fake")
    chat.prompt("ask(); say('a secret')")
    request = chat.request()
    with full_disk(server):
        chat.answer(request)
        chat.wait_for("idle")

    server.api.call("delete", chat.path)

    recovered(server)
    server.stop()
    (database,) = server.home.glob("data/agents/*/sessions.db")
    with contextlib.closing(sqlite3.connect(database)) as db:
        assert not [line for line in db.iterdump() if chat.id in line]
    server.start()
