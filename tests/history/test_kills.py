"""A kill at any moment loses no checkpoint and leaves no file half written."""

import random
import subprocess
import sys

import pytest

from tests.history import kills
from tests.history.project import ADA, clean

# Dies with the third file written but not yet renamed into place.
DIE_IN_RESTORE = """
import asyncio, itertools, os, pathlib, signal, sys
from tests.history.project import ADA, Project

def rename(*args, real=os.rename, calls=itertools.count(), **options):
    if next(calls) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    real(*args, **options)

async def main():
    project = Project(pathlib.Path(sys.argv[1]))
    await project.start()
    os.rename = rename
    await project.history.undo([sys.argv[2]], ADA)

asyncio.run(main())
"""


async def test_kills_while_recording_pruning_and_restoring(tmp_path):
    chance, checkpoints = random.Random(1), {}
    for seed, phase in enumerate(["recording", "pruning", "restoring"] * 2):
        newest, _ = await kills.kill(tmp_path, seed, phase, chance.uniform(0, 0.03))
        checkpoints |= newest
        await kills.verify(tmp_path, checkpoints, newest, chance)


@pytest.mark.parametrize("choice", ["finish", "undo"])
async def test_a_restore_that_was_cut_short_is_finished_or_undone(make_project, choice):
    project = await make_project({"a": "1", "b": "1", "c/x": "1", "d": "1", "e": "1"})
    project.sh("chmod 750 c")
    before = project.snapshot()
    turn = await project.run("rm -r c d; mkdir d; for f in a b c d/y e new; do echo 2 > $f; done")
    after = project.snapshot()
    await project.history.stop()
    subprocess.run([sys.executable, "-c", DIE_IN_RESTORE, project.base, turn], check=False)
    await project.start()

    assert project.snapshot() not in (before, after)
    assert project.snapshot().keys() <= before.keys() | after.keys()
    assert project.history.status().unfinished_restores == 1
    (restore,) = await project.history.restores()
    assert not restore.finished
    if choice == "finish":
        assert clean(await project.history.finish_restore(restore.id))
        assert project.snapshot() == before
        assert all(mark.whole for mark in (await project.history.marks([turn])).undone)
    assert clean(await project.history.undo_restore(restore.id, ADA))
    assert project.snapshot() == after
    assert project.history.status().unfinished_restores == 0
