"""Recording a deletion looks nothing up file by file, which made a large one slow."""


async def test_a_large_deletion_is_read_in_bulk(make_project):
    files = {f"data/raw/{n % 2}/{n}.txt": str(n) for n in range(1200)}
    project = await make_project(files | {"data/raw-notes.md": "Kept."})
    statements = []
    await project.history._write(
        lambda r: r.store._db.connection.set_trace_callback(statements.append)
    )

    turn = await project.run("rm -r data/raw")

    assert sum(statement.startswith("SELECT * FROM versions") for statement in statements) < 100
    (deletion,) = await project.history.mass_deletions()
    assert (deletion.count, deletion.folder, deletion.author.turn) == (1200, "data/raw", turn)
    assert (await project.changes(turn)).keys() == files.keys()
