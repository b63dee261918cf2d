"""Who wrote each line and cell."""

import json

import pytest

from jupyter_agents.core.errors import Invalid, Missing
from tests.history.project import ADA, BOB


@pytest.fixture
async def project(make_project):
    return await make_project()


async def authors(project, path, **options):
    """For each line: its turn, its person, or "unknown"."""
    found = await project.history.blame(path, **options)
    return [
        span.turn or span.author.username or "unknown"
        for span in found.spans
        for _ in range(span.start, span.end + 1)
    ]


def notebook(**cells):
    listed = [{"id": id, "cell_type": "code", "source": text} for id, text in cells.items()]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


async def test_lines_keep_their_authors_through_renames_undo_and_line_endings(project):
    await project.save("a.py", "one\ntwo\nthree\n")
    first = await project.agent_writes("a.py", "one\n2\n2.5\nthree\n")
    await project.run("mkdir src; mv a.py src/b.py")
    await project.save("src/b.py", "one\r\n2\r\n2.5\r\nthree\r\nfour", BOB)
    expected = ["ada", first, first, "ada", "bob"]
    assert await authors(project, "src/b.py") == expected

    undo = await project.undo(first)
    assert await authors(project, "src/b.py") == ["ada", "ada", "ada", "bob"]
    await project.history.undo_restore(undo.id, BOB)
    assert await authors(project, "src/b.py") == expected

    await project.undo(await project.run("rm src/b.py"))
    assert await authors(project, "src/b.py") == expected
    oldest = (await project.versions("src/b.py"))[-1].id
    assert await authors(project, "src/b.py", version=oldest) == ["ada"] * 3


async def test_a_second_agent_that_writes_the_same_after_an_undo_is_the_author(project):
    await project.undo(await project.agent_writes("a.py", "one\n"))
    second = await project.agent_writes("a.py", "one\n")

    assert await authors(project, "a.py") == [second]


async def test_an_outside_editors_short_line_is_not_given_to_whoever_once_had_one(project):
    theirs = "if not rows_are_left:\n    pass\n"
    turn = await project.agent_writes("a.py", theirs)
    await project.save("a.py", "for row in rows:\n")

    project.write("a.py", "for row in rows:\n    pass\n")
    assert await authors(project, "a.py") == ["ada", "unknown"]
    project.write("a.py", theirs + "\n")
    assert await authors(project, "a.py") == [turn, "unknown", "unknown"]


async def test_cells_keep_their_authors_when_moved_split_or_typed_in(project):
    turn = await project.agent_writes("n.ipynb", notebook(a="import numpy\nprint(numpy.pi)", b=""))
    await project.save("n.ipynb", notebook(b="", a="import numpy\nx = 1", c="print(numpy.pi)"))

    spans = (await project.history.blame("n.ipynb")).spans
    assert [(s.cell, s.number, s.start, s.end, s.turn) for s in spans] == [
        ("b", 1, 1, 1, turn),
        ("a", 2, 1, 1, turn),
        ("a", 2, 2, 2, None),
        ("c", 3, 1, 1, turn),
    ]
    assert spans[2].author.username == ADA.username
    typed = json.loads(notebook(a="# new\nimport numpy"))
    (span,) = (await project.history.blame("n.ipynb", typed=typed)).spans
    assert (span.start, span.end, span.turn) == (2, 2, turn)


async def test_lines_of_a_purged_version_are_not_given_to_the_next_author(project):
    await project.agent_writes("a.py", "one\n")
    await project.save("a.py", "one\ntwo\n")
    assert (await authors(project, "a.py"))[1] == "ada"
    await project.history.purge("a.py", keep_current=True)

    assert await authors(project, "a.py") == ["unknown", "unknown"]


async def test_what_has_no_lines_is_refused(project):
    await project.save("a.bin", b"\0\1")
    await project.save("b.txt", "b")
    other = (await project.versions("b.txt"))[0].id

    with pytest.raises(Invalid, match="not text"):
        await project.history.blame("a.bin")
    with pytest.raises(Invalid, match="not one of"):
        await project.history.blame("a.bin", other)
    with pytest.raises(Missing):
        await project.history.blame("nothing.txt")
