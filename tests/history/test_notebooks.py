"""Notebooks are undone by cell, however they were saved."""

import codecs
import json

import nbformat
import pytest

from tests.history.project import ADA, clean

PATH = "analysis.ipynb"
LAYOUTS = {
    "jupyter": {},
    "no ids": {"ids": False},
    "windows": {"bom": True, "newline": "\r\n"},
    "colab": {"indent": 2, "ids": False},
    "tabs": {"indent": "\t"},
    "one line": {"indent": None},
}


def cell(name, source=None, output=None):
    printed = [{"name": "stdout", "output_type": "stream", "text": [output]}] if output else []
    return {
        "cell_type": "code",
        "execution_count": len(output) if output else None,
        "id": name,
        "metadata": {},
        "outputs": printed,
        "source": (source or f"{name} = compute_{name * 9}()").splitlines(keepends=True),
    }


def notebook(*cells, ids=True, indent=1, bom=False, newline="\n", metadata=None):
    cells = [cell(item) if isinstance(item, str) else item for item in cells]
    document = {
        "cells": [{k: v for k, v in c.items() if ids or k != "id"} for c in cells],
        "metadata": metadata or {"author": "Zoë"},
        "nbformat": 4,
        "nbformat_minor": 5 if ids else 4,
    }
    text = json.dumps(document, indent=indent, ensure_ascii=False) + "\n"
    return codecs.BOM_UTF8 * bom + text.replace("\n", newline).encode()


async def undo_after(make_project, before, by_agent, by_person):
    project = await make_project({PATH: before})
    turn = await project.agent_writes(PATH, by_agent)
    await project.save(PATH, by_person)
    return project, turn, await project.undo(turn)


def saved(project):
    data = (project.root / PATH).read_bytes()
    nbformat.validator.validate(json.loads(data))
    return data


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
async def test_the_agents_cells_go_and_the_persons_stay(make_project, layout):
    old, new = cell("b", "x = 1\ny = 1", "old"), cell("b", "x = 2\ny = 1", "rerun")
    mine = cell("c", "c = compute_ccccccccc(mine)")
    project, _, outcome = await undo_after(
        make_project,
        notebook("a", old, "c", "d", "e", **layout),
        notebook("a", new, "n", "c", "e", **layout),
        notebook("p", cell("a", output="ran"), new, cell("n", output="!"), mine, "e", **layout),
    )
    assert clean(outcome)
    assert saved(project) == notebook("p", cell("a", output="ran"), old, mine, "d", "e", **layout)


async def test_an_untouched_notebook_comes_back_to_the_byte(make_project):
    odd = b'{ "nbformat":4,"cells" : [],\r\n"metadata":{"x":1.50}, "nbformat_minor":2}'
    project = await make_project({PATH: odd})
    for written in (notebook("a"), b'{"cells": [{"cell_ty'):
        await project.undo(await project.agent_writes(PATH, written))
        assert (project.root / PATH).read_bytes() == odd


async def test_running_a_cell_never_conflicts_and_its_earlier_output_returns(make_project):
    before = cell("a", "x = 1\n\ny = 1", "first")
    project, _, outcome = await undo_after(
        make_project,
        notebook(before),
        notebook(cell("a", "x = 2\n\ny = 1", "the agent's")),
        notebook(cell("a", "x = 2\n\ny = 1\nz = 1", "the person's own")),
    )
    assert clean(outcome)
    assert saved(project) == notebook(cell("a", "x = 1\n\ny = 1\nz = 1", "first"))


async def test_a_new_notebook_that_was_only_run_is_removed(make_project):
    project = await make_project()
    turn = await project.agent_writes(PATH, notebook("a"))
    await project.save(PATH, notebook(cell("a", output="ran")))
    assert (await project.undo(turn)).applied == [PATH]


async def test_moves_metadata_and_stripped_ids_are_undone(make_project):
    project, _, outcome = await undo_after(
        make_project,
        notebook("a", "b", "c", "d", metadata={"x": 1, "y": 1}),
        notebook("d", "a", "b", "c", ids=False, metadata={"x": 2, "y": 1}),
        notebook("d", "a", "p", "b", "c", ids=False, metadata={"x": 2, "y": 3}),
    )
    document = json.loads(saved(project))
    assert clean(outcome) and document["metadata"] == {"x": 1, "y": 3}
    assert [c["source"][0][0] for c in document["cells"]] == list("apbcd")
    assert [c["id"] for c in document["cells"] if len(c["id"]) == 1] == list("abcd")


async def test_broken_json_conflicts_with_the_cause_and_the_last_good_version_is_there(
    make_project,
):
    project, turn, outcome = await undo_after(
        make_project, notebook("a"), b'{"cells": [', notebook("a", "p")
    )
    assert "not valid JSON" in outcome.conflicts[0].reason
    assert "not valid JSON" in (await project.history.turn_diff([turn], PATH)).note
    await project.history.restore(ADA, version=(await project.versions(PATH))[-1].id)
    assert saved(project) == notebook("a")


async def test_conflicting_cells_are_resolved_one_by_one(make_project):
    project, turn, outcome = await undo_after(
        make_project,
        notebook(cell("a", "x = 1"), "b"),
        notebook(cell("a", "x = 2"), cell("n", "new"), "b", "z"),
        notebook(cell("a", "x = 3"), cell("n", "new, and mine"), "b", "z"),
    )
    assert "2 cells" in outcome.conflicts[0].reason
    view = await project.history.conflict([turn], PATH)
    edited, added = view.cells
    assert (edited.undone, edited.base, edited.current) == ("x = 1", "x = 2", "x = 3")
    assert added.undone is None

    answers = {edited.id: "x = 4", added.id: None}
    await project.history.resolve([turn], PATH, ADA, view.version, cells=answers)
    assert saved(project) == notebook(cell("a", "x = 4"), "b")


@pytest.mark.parametrize("ids", [True, False])
async def test_cells_are_reviewed_and_rejected_one_by_one(make_project, ids):
    edited = cell("b", "b = compute_bbbbbbbbb(2)", "out")
    before = notebook("a", "b", "c", "d", "e", "f", ids=ids)
    project = await make_project({PATH: before})
    turn = await project.agent_writes(PATH, notebook("f", "a", edited, "c", "e", "n", ids=ids))
    cells = (await project.history.turn_diff([turn], PATH)).cells
    part = {found.status: found.id for found in cells}
    assert " ".join(found.status for found in cells) == (
        "moved unchanged modified unchanged removed unchanged added"
    )

    await project.undo(turn, parts={PATH: [part["removed"], part["moved"]]})
    assert saved(project) == notebook("a", edited, "c", "d", "e", "f", "n", ids=ids)
    await project.undo(turn)
    assert saved(project) == before


async def test_a_cells_conflict_keeps_the_persons_other_lines_on_both_sides(make_project):
    project = await make_project({PATH: notebook(cell("a", "x = 1\n\ny = 1\n\nz = 1"))})
    turn = await project.agent_writes(PATH, notebook(cell("a", "x = 2\n\ny = 2\n\nz = 1")))
    await project.save(PATH, notebook(cell("a", "x = 3\n\ny = 2\n\nz = 3")))
    (conflict,) = (await project.history.conflict([turn], PATH)).cells
    assert (conflict.merged, conflict.forced) == (
        "x = 3\n\ny = 1\n\nz = 3",
        "x = 1\n\ny = 1\n\nz = 3",
    )


async def test_a_notebook_of_100_megabytes_is_compared_and_merged(make_project):
    plots = [cell(f"plot{n}", output=str(n) * 10_000_000) for n in range(10)]
    project = await make_project({PATH: notebook("a", "b", *plots)})
    turn = await project.agent_writes(PATH, notebook(cell("a", "agent"), "b", *plots))
    await project.save(PATH, notebook(cell("a", "agent"), cell("b", "mine"), *plots))

    diff = await project.history.turn_diff([turn], PATH)

    assert [each.status for each in diff.cells[:2]] == ["modified", "unchanged"]
    assert len(repr(diff)) < 100_000
    assert clean(await project.undo(turn))
    assert project.read(PATH).encode() == notebook("a", cell("b", "mine"), *plots)
