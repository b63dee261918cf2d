"""A large deletion is recorded and undone with few look-ups file by file."""

import os

from jupyter_agents.history.observe import captures


async def test_a_large_deletion_is_read_in_bulk(make_project, monkeypatch):
    files = {f"data/raw/{n % 2}/{n}.txt": str(n) for n in range(1200)}
    project = await make_project(files | {"data/raw-notes.md": "Kept."})
    for path in files:
        os.utime(project.root / path, (1e9, 1e9))
    await project.history.refresh()
    statements = []
    await project.history._write(
        lambda r: r.store._db.connection.set_trace_callback(statements.append)
    )

    async with project.turn() as turn:
        for script in ("rm data/raw/0/1*", "rm -r data/raw/0", "rm -r data/raw"):
            project.sh(script)
            await project.history.refresh()

    assert sum(statement.startswith("SELECT * FROM versions") for statement in statements) < 100
    (deletion,) = await project.history.mass_deletions()
    assert (deletion.count, deletion.folder, deletion.author.turn) == (1200, "data/raw", turn)
    told = [notice["deletion"] for notice in project.heard("mass_deletion")]
    assert [(each["count"], each["folder"]) for each in told] == [
        *((155, "data/raw/0"), (600, "data/raw/0"), (1200, "data/raw"))
    ]
    assert (await project.changes(turn)).keys() == files.keys()

    statements.clear()
    assert (await project.undo(turn)).complete
    assert sum(statement.startswith("SELECT * FROM versions") for statement in statements) < 100
    assert {path: project.read(path) for path in files} == files

    # The next scan reads only what has been written since.
    read, capture = [], captures.capture_file
    monkeypatch.setattr(captures, "capture_file", lambda *a: read.append(a[0]) or capture(*a))
    project.write("data/raw/0/2.txt", "X")
    await project.history.refresh()
    assert [path for path in read if "/raw/" in path] == [f"{project.root}/data/raw/0/2.txt"]
    assert await project.content((await project.versions("data/raw/0/2.txt"))[0].id) == b"X"
