"""Whose a change is that no guard saw, while a cell was running."""

from contextlib import asynccontextmanager

from jupyter_agents.history.authors.authorship import BUSY_LEAD
from jupyter_agents.history.records import Phase, TurnRef
from tests.history.project import ADA, BOB, clock_passes

BUSY = "A kernel was busy"


@asynccontextmanager
async def cell(project, kernel="k", person=None, turn=None, code=""):
    await clock_passes(BUSY_LEAD + 0.05)
    project.history.note_busy(kernel, BUSY, turn, code)
    if person:
        project.history.note_cell(kernel, BUSY, person)
    yield
    await project.history.refresh()
    project.history.note_busy(kernel, None)
    if person:
        project.history.note_cell(kernel, None, person)


async def author(project, path):
    found = (await project.versions(path))[0].author
    return found.name if found.kind == "person" else found.kind, found.certainty


async def test_a_persons_cell_is_the_author_only_if_nothing_else_was_at_work(make_project):
    project = await make_project({})
    async with cell(project, person=BOB):
        project.write("alone.csv", "1")
        async with cell(project, "other", ADA):
            project.write("two.csv", "2")
        async with cell(project, "terminal"):
            project.write("rivalled.csv", "3")
    async with project.turn() as turn:
        project.history.note_phases(turn, [Phase(0, None)], float("inf"), True)
        async with cell(project, person=BOB):
            project.write("meanwhile.csv", "4")

    assert (await project.undo(turn, also=["meanwhile.csv"])).actions == []
    for path in ("alone.csv", "meanwhile.csv"):
        assert await author(project, path) == (BOB.name, "inferred")
    for path in ("two.csv", "rivalled.csv"):
        assert (await author(project, path))[0] == "unknown"


async def test_an_agents_cell_gets_the_files_that_it_names_and_no_editors_save(make_project):
    project = await make_project({"paper.tex": "draft", "notes.md": "draft"})
    await project.history.begin_turn(TurnRef("s1", "turn", "Codex", "", ADA, True))
    async with cell(project, turn="turn", code="save('./early.h5'); save('late.h5'); save(name)"):
        project.write("early.h5", b"\0early")
        project.write("paper.tex", "final")
        await project.history.end_turn("turn")
        await clock_passes(0.05)
        project.write("late.h5", b"\0late")
        project.write("unnamed.h5", b"\0unnamed")
        project.write("notes.md", "final")

    assert await project.changes("turn") == {
        "early.h5": ("added", "inferred"),
        "late.h5": ("added", "inferred"),
        "paper.tex": ("modified", "ambiguous"),
        "unnamed.h5": ("added", "ambiguous"),
    }
    await project.undo("turn")
    assert sorted(project.snapshot()) == ["notes.md", "paper.tex", "unnamed.h5"]
    assert project.read("paper.tex") == project.read("notes.md") == "final"
