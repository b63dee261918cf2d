"""The state folder is damaged or deleted: people are told, and all that can be is salvaged."""

import shutil

import psutil

from tests.support.waiting import until


def worked(server):
    server.define_fake()
    chat = server.start().api.start("fake")
    (store,) = server.home.glob("data/agents/*/store.json")
    return chat, chat.run("sh('touch made')"), store.parent


def notes(server):
    return " ".join(server.api.get("status")["notes"])


def test_a_store_outlives_its_label_and_its_own_deletion(new_server):
    chat, turn, store = worked(server := new_server())

    process = psutil.Process(server.process.pid)
    process.suspend()  # Or it may write the store out again while that is being deleted.
    until(lambda: process.status() == "stopped")
    shutil.rmtree(store.parent)
    process.resume()
    until(lambda: "written out again" in notes(server))
    server.kill()
    (store / "store.json").write_bytes(b"")
    server.start()

    assert "store.json was damaged" in notes(server)
    assert server.api.join(chat).undo(turn)["applied"] == ["made"]


def test_a_store_that_is_gone_is_not_replaced_in_silence(new_server):
    chat, turn, store = worked(server := new_server())
    server.stop()
    shutil.move(store, server.folder / "backup")

    server.start()
    assert "found deleted" in notes(server) and server.api.get("sessions")["sessions"] == []
    server.stop()
    shutil.move(server.folder / "backup", store)
    (store / "store.json").write_bytes(b"")
    server.start()
    assert f"jupyter agents adopt {store.name}" in notes(server)
    server.stop()

    assert server.cli("adopt", store.name).returncode == 0
    assert server.start().api.join(chat).undo(turn)["applied"] == ["made"]
