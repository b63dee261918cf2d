"""A record that cannot be read costs only itself."""

import sqlite3
from contextlib import closing


def test_damaged_records_are_named_skipped_and_left_alone(new_server):
    server = new_server()
    api = server.start().api
    lost, kept = api.start(server.define_fake()), api.start("fake")
    lost.run("say('needle')")
    cut, ended, sound = (kept.run("say('needle')")["id"] for _ in range(3))
    server.stop()
    (database,) = server.home.glob("data/agents/*/sessions.db")
    (file := database.parent / "files" / lost.id / "kept.txt").parent.mkdir(exist_ok=True)
    file.write_text("An attachment")

    def damaged(db):
        rows = "SELECT hex(record) FROM {} WHERE id IN (?, ?, ?)"
        tables = ("sessions", "turns")
        return [db.execute(rows.format(t), (lost.id, cut, ended)).fetchall() for t in tables]

    with closing(sqlite3.connect(database)) as db, db:
        db.execute("UPDATE sessions SET record = CAST(x'7bff' AS TEXT) WHERE id = ?", (lost.id,))
        db.execute(
            "UPDATE turns SET record = '{\"id\": 1}', state = 'running' WHERE id = ?", (cut,)
        )
        db.execute("UPDATE turns SET record = x'' WHERE id = ?", (ended,))
        before = damaged(db)

    api = server.start().api
    kept = api.join(kept)

    assert [session["id"] for session in api.get("sessions")["sessions"]] == [kept.id]
    assert [turn["id"] for turn in api.get(f"{kept.path}/turns")["turns"]] == [sound]
    assert {match["session"] for match in api.get("search", query="needle")["matches"]} == {kept.id}
    status = api.get("status")
    assert status["fault"] is None
    for id in (lost.id, cut, ended):
        assert sum(id in note for note in status["notes"]) == 1
    assert kept.run("say('Still here')")["reply"] == "Still here"
    server.stop()
    with closing(sqlite3.connect(database)) as db:
        assert damaged(db) == before
    assert file.read_text() == "An attachment"
    assert "Traceback" not in server.log.read_text()
