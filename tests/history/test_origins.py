"""The record of runs: what it says of a file, and its limits."""

import itertools
import time

import pytest

from jupyter_agents.history.records import Author, FileRead, Run
from tests.history.project import ADA, clock_passes
from tests.support import notebooks

_ids = itertools.count(1)


@pytest.fixture
async def project(make_project):
    return await make_project({"data/a.csv": "1\n"})


async def run(project, code, writes=(), count=None, **more):
    """Ada runs a cell that writes these files."""
    await clock_passes(0.05)
    began = time.time()
    for path, content in dict(writes).items():
        project.write(path, content)
    fields = {
        "id": str(next(_ids)),
        "kernel": "k",
        "kernel_name": "python3",
        "language": "python",
        "notebook": "n.ipynb",
        "folders": [""],
        "count": count,
        "state": "ok",
        "code": code,
        "author": Author("person", "exact", username=ADA.username),
        "began": began,
    }
    await project.history.add_runs([Run(**fields | more, ended=time.time())])
    await clock_passes(0.05)


async def test_a_result_keeps_its_run_through_a_rename_and_an_undo(project):
    await run(project, "x = read('data/a.csv')")
    await run(project, "save(x, 'out.txt')", {"out.txt": "first"})
    await project.history.refresh()
    await project.undo(await project.agent_writes("out.txt", "second"))
    await project.run("mv out.txt result.txt; mv data/a.csv data/b.csv")

    origin = await project.history.origin("result.txt")

    assert [each.code[:4] for each in origin.runs] == ["x = ", "save"]
    assert (origin.author.username, origin.certainty) == ("ada", "inferred")
    assert [(i.path, i.moved_to, i.changed) for i in origin.inputs] == [
        ("data/a.csv", "data/b.csv", False)
    ]


async def test_what_merely_changed_during_a_run_is_not_claimed_for_it(project):
    await run(project, "train()", {"notes.txt": "from an editor"})
    began = time.time()
    await project.save("saved.txt", "from Jupyter")
    await run(project, "save('saved.txt')", began=began)

    assert (await project.history.origin("notes.txt")).certainty == "ambiguous"
    assert (await project.history.origin("saved.txt")).runs == []


async def test_an_edited_cell_is_hidden_and_gaps_are_named(project):
    notebooks.write(project.root / "n.ipynb", "k = 1", "save(k, j, 'out.txt')")
    await project.history.refresh()
    await run(project, "k = 1", count=2)
    await run(project, "save(k, j, 'out.txt')", {"out.txt": "1"}, count=3)
    notebooks.write(project.root / "n.ipynb", "k = 2", "save(k, j, 'out.txt')")

    origin = await project.history.origin("out.txt")

    assert [(each.number, each.why_hidden) for each in origin.runs] == [
        (1, "Its cell has been edited since."),
        (2, None),
    ]
    assert origin.notes == [
        "No run on record sets j, save.",
        "The record lacks 1 earlier run of this kernel.",
    ]


async def test_no_version_is_named_for_a_read_that_history_missed(project):
    project.write("data/a.csv", "1\n2\n")
    status = (project.root / "data/a.csv").stat()
    reads = [FileRead("data/a.csv", status.st_size, status.st_mtime_ns)]
    await run(project, "save(load(), 'out.txt')", {"out.txt": "2"}, reads=reads)
    project.write("data/a.csv", "1\n")

    (read,) = (await project.history.origin("out.txt")).inputs

    assert (read.version, read.known, read.changed) == (None, True, True)


async def test_a_purge_reaches_a_notebooks_runs_and_those_that_name_the_file(project):
    await project.save("old.ipynb", "{}")
    await run(project, "first = 'needle-1'", notebook="old.ipynb")
    await project.run("mv old.ipynb new.ipynb")
    await run(project, "open('data/a.csv', 'w').write('needle-2')")
    await run(project, "kept = 'needle-3' + read('data.csv')")

    assert (await project.history.purge("new.ipynb")).runs == 1
    assert (await project.history.purge("data/a.csv")).runs == 1

    stored = b"".join(file.read_bytes() for file in project.store.glob("history.db*"))
    assert [b"needle-%d" % n in stored for n in (1, 2, 3)] == [False, False, True]


async def test_runs_keep_to_their_share_of_the_budget(make_project):
    project = await make_project(budget=2_000_000)
    for number in range(8):
        await run(project, f"x = x + {number}  # {'padding ' * 5000}")
    await run(project, "save(x, 'out.txt')", {"out.txt": "x"})

    origin = await project.history.origin("out.txt")

    assert [each.code[:9] for each in origin.runs] == ["x = x + 6", "x = x + 7", "save(x, '"]
