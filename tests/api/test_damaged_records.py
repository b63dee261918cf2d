"""A record that cannot be read costs only itself."""

import sqlite3
from contextlib import closing


def test_damaged_records_are_named_skipped_and_left_alone(new_server):
    server = new_server()
    api = server.start().api
    lost, kept = api.start(server.define_fake()), api.start("fake")
    lost.run("say('needle')")
    cut, ended, sound = (kept.run("say('needle')")["id"] for _ in range(3))
    seqs = [event["seq"] for event in kept.events()]
    prompt, _, _ = (event["seq"] for event in kept.events("prompt"))
    garbled, _, wordless = (event["seq"] for event in kept.events("text"))
    torn, whole = (api.post("memory/notes", text=f"needle {n}")["id"] for n in range(2))
    server.stop()
    (database,) = server.home.glob("data/agents/*/sessions.db")
    (file := database.parent / "files" / lost.id / "kept.txt").parent.mkdir(exist_ok=True)
    file.write_text("An attachment")

    def damaged(db):
        rows = "SELECT hex(record) FROM {} WHERE id IN (?, ?, ?)"
        tables = ("sessions", "turns")
        found = [db.execute(rows.format(t), (lost.id, cut, ended)).fetchall() for t in tables]
        found += db.execute("SELECT hex(record) FROM notes WHERE id = ?", (torn,))
        events = "SELECT hex(event) FROM events WHERE session = ? AND seq <= ?"
        return [*found, *db.execute(events, (kept.id, wordless))]

    with closing(sqlite3.connect(database)) as db, db:
        db.execute("UPDATE sessions SET record = CAST(x'7bff' AS TEXT) WHERE id = ?", (lost.id,))
        db.execute(
            "UPDATE turns SET record = '{\"id\": 1}', state = 'running' WHERE id = ?", (cut,)
        )
        db.execute("UPDATE turns SET record = x'' WHERE id = ?", (ended,))
        db.execute("UPDATE notes SET record = CAST(x'7bff' AS TEXT) WHERE id = ?", (torn,))
        for seq, value in {
            prompt: "substr(event, 1, 20)",
            garbled: "replace(event, 'needle', CAST(x'ff' AS TEXT))",
            wordless: """replace(event, '"text":', '"txet":')""",
        }.items():
            sql = f"UPDATE events SET event = {value} WHERE session = ? AND seq = ?"
            db.execute(sql, (kept.id, seq))
        before = damaged(db)

    api = server.start().api
    kept = api.join(kept)

    assert [session["id"] for session in api.get("sessions")["sessions"]] == [kept.id]
    assert [turn["id"] for turn in api.get(f"{kept.path}/turns")["turns"]] == [sound]
    assert {match["session"] for match in api.get("search", query="needle")["matches"]} == {kept.id}
    assert [event["seq"] for event in kept.events()][: len(seqs)] == seqs
    damage = [event["seq"] for event in kept.events("notice") if "damaged" in event["text"]]
    assert damage == [prompt, garbled, wordless]
    export = api.request("get", f"{kept.path}/export", params={"format": "markdown"})
    assert export.text.count("is damaged here") == 3
    assert [note["id"] for note in api.get("memory", query="needle")["notes"]] == [whole]
    status = api.get("status")
    assert status["fault"] is None
    for id in (lost.id, cut, ended, torn, f"Event {garbled} of"):
        assert sum(id in note for note in status["notes"]) == 1
    assert kept.run("say('Still here')  # needle")["reply"] == "Still here"
    server.stop()
    with closing(sqlite3.connect(database)) as db:
        assert damaged(db) == before
    assert file.read_text() == "An attachment"
    assert "Traceback" not in server.log.read_text()
