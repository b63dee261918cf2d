"""Files that a program holds open, and SQLite databases with their side files."""

import contextlib
import sqlite3
import subprocess
import sys

import pytest

from jupyter_agents.history.observe import captures
from tests.history.project import ADA, clean, clock_passes, paths

PROGRAM = "import sqlite3, sys\nfor line in sys.stdin: exec(line); print(flush=True)"
FILL = (
    "db.execute('CREATE TABLE t (n)'); db.executemany('INSERT INTO t VALUES (?)', zip(range(100)))"
)


@contextlib.contextmanager
def program(project):
    """Another process, which runs each line that it is given."""
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM], cwd=project.root, stdin=-1, stdout=-1, text=True
    ) as process:

        def run(*lines):
            for line in lines:
                print(line, file=process.stdin, flush=True)
                assert process.stdout.readline() == "\n"

        run.pid = process.pid
        yield run


def connect(mode):
    return f"db = sqlite3.connect('d/x.db'); db.execute('PRAGMA journal_mode = {mode}').fetchall()"


def rows(project):
    with contextlib.closing(sqlite3.connect(project.root / "d/x.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute("SELECT count(*) FROM t").fetchone()[0]


@pytest.mark.parametrize("mode", ["WAL", "DELETE", "PERSIST"])
@pytest.mark.parametrize(
    "harm", ["db.execute('DELETE FROM t'); db.commit()", "import shutil; shutil.rmtree('d')"]
)
async def test_an_open_database_is_held_back_and_undone_once_it_is_closed(make_project, mode, harm):
    project = await make_project({"d/notes": "1"})
    with program(project) as kernel:
        kernel(connect(mode), FILL, "db.commit()")
        async with project.turn() as turn:
            project.write("d/notes", "2")
            with program(project) as agent:
                agent(connect(mode), harm)
        assert sorted(await project.changes(turn)) == ["d/notes", "d/x.db"]

        outcome = await project.undo(turn)

        assert (outcome.applied, paths(outcome.failed)) == (["d/notes"], ["d/x.db"])
        assert f"process {kernel.pid}" in outcome.failed[0].reason and not outcome.complete
        kernel("db.close()")
        assert (await project.undo(turn)).complete
    assert rows(project) == 100


async def test_a_checkpoint_has_the_rows_that_were_only_in_the_log(make_project):
    project = await make_project({"d/notes": "1"})
    with program(project) as kernel:
        kernel(connect("WAL"), FILL, "db.commit()")
        checkpoint = await project.history.checkpoint("", ADA)
        kernel(
            "db.execute('DELETE FROM t WHERE n > 9'); db.commit()", "db.execute('DELETE FROM t')"
        )
        # It is killed with its log on the disk, and the last deletion not committed.
        kernel("import os; os.closerange(3, 99)")
        outcome = await project.history.restore(ADA, checkpoint)

    assert outcome.applied == ["d/x.db"]
    assert sorted(project.snapshot()) == ["d", "d/notes", "d/x.db"] and rows(project) == 100
    await project.history.undo_restore(outcome.id, ADA)
    assert rows(project) == 10


async def test_a_transaction_that_is_under_way_is_no_part_of_a_version(make_project):
    project = await make_project({"d/notes": "1"})
    with program(project) as kernel:
        kernel(connect("DELETE"), FILL, "db.commit(); db.execute('PRAGMA cache_size = 1')")
        kernel("db.executemany('INSERT INTO t VALUES (?)', [['x' * 999]] * 500)")
        assert (project.root / "d/x.db").stat().st_size > 100_000
        checkpoint = await project.history.checkpoint("", ADA)
        kernel("db.commit(); db.close()")
    await project.history.restore(ADA, checkpoint)
    assert rows(project) == 100


async def test_a_file_that_is_only_named_like_a_side_file_is_covered(make_project):
    project = await make_project({"travel": "plans", "travel-journal": "day one"})
    await project.undo(await project.run("rm travel-journal"))
    assert project.read("travel-journal") == "day one"


async def test_an_open_log_loses_none_of_its_later_lines(make_project):
    project = await make_project({"run.log": "one\ntwo\n"})
    with program(project) as job:
        job("log = open('run.log', 'a', buffering=1)")
        turn = await project.agent_writes("run.log", "ONE\ntwo\n")
        assert paths((await project.undo(turn)).failed) == ["run.log"]
        job("print('three', file=log)")
    assert clean(await project.undo(turn))
    assert project.read("run.log") == "one\ntwo\nthree\n"


async def test_a_reader_holds_back_only_what_it_would_not_see(make_project):
    project = await make_project({"rewritten": "1", "replaced": "1"})
    with program(project) as reader:
        reader("files = [open('rewritten'), open('replaced')]")
        turn = await project.run("echo 2 > rewritten; sed -i s/1/2/ replaced; echo 2 > new")
        reader("files.append(open('new'))")
        outcome = await project.undo(turn)
    assert (outcome.applied, paths(outcome.failed)) == (["new", "replaced"], ["rewritten"])


async def test_an_open_file_that_was_moved_does_not_come_back_as_a_copy(make_project):
    project = await make_project({"run.log": "one\n"})
    with program(project) as job:
        job("log = open('run.log', 'a', buffering=1)")
        turn = await project.run("mv run.log old.log")
        assert (await project.undo(turn)).applied == []
        job("print('two', file=log)")
    assert clean(await project.undo(turn)) and list(project.snapshot()) == ["run.log"]
    assert project.read("run.log") == "one\ntwo\n"


async def test_a_database_that_is_only_being_read_is_not_read_at_each_scan(
    make_project, monkeypatch
):
    project = await make_project({"d/notes": "1"})
    with program(project) as kernel:
        kernel(connect("WAL"), FILL, "db.commit(); db.close()")
        kernel(connect("WAL"), "db.execute('SELECT * FROM t').fetchall()")
        await clock_passes(0.05)
        await project.history.refresh()
        read = []
        monkeypatch.setattr(captures, "capture_file", lambda location, *_: read.append(location))
        await project.history.refresh()
    assert read == []
