"""Large scans share their work with second processes, and find just what they would alone."""

import os
import select
import sys

import psutil
import pytest

from jupyter_agents.core import disk
from jupyter_agents.history.observe import subprocesses
from jupyter_agents.history.store.blobs import Blobs
from tests.history.project import ADA, clock_passes, paths

LATIN = os.fsdecode(b"caf\xe9")
FILES = {f"d{n % 7}/e{n % 3}/f{n}": f"{n}\n" * n for n in range(150)} | {
    "d0/large": os.urandom(200_000),
    "d1/empty": "",
    f"d1/{LATIN}": "latin",
    "d1/caf\uefe9": "private use",
    "d2/é\n.txt": "odd",
}


@pytest.fixture(autouse=True)
def every_project_is_large(monkeypatch):
    monkeypatch.setattr(subprocesses, "MANY_ENTRIES", 1)
    monkeypatch.setattr(subprocesses, "MANY_FILES", 1)


@pytest.fixture
def checked(monkeypatch):
    """The folders that the checker reported on. It is given the time to finish first."""
    folders, of = [], subprocesses.Checked.of

    def waiting(self, folder):
        while self._output and folder in self._due:
            select.select([self._output], [], [])
            of(self, None)
        found = of(self, folder)
        folders.extend([folder] * (found is not None))
        return found

    monkeypatch.setattr(subprocesses.Checked, "of", waiting)
    return folders


async def change_and_undo(project):
    await clock_passes(disk.FINE_TICK)
    await project.history.checkpoint("", ADA)  # Fresh files are trusted only from now on.
    before = project.snapshot()
    turn = await project.run(
        "touch -r d3/e0/f3 ../time; printf X | dd of=d3/e0/f3 conv=notrunc;"
        "touch -r ../time d3/e0/f3; rm d4/e1/f4; echo new > d5/e2/new; chmod +x d6/e0/f6;"
        'rm -r d2/e1; for f in d1/caf* d2/*.txt; do echo more >> "$f"; done'
    )
    changed = paths((await project.history.end_turn(turn)).changes)
    assert {"d3/e0/f3", "d4/e1/f4", "d5/e2/new", "d6/e0/f6", "d2/é\n.txt"} < set(changed)
    await project.undo(turn)
    assert project.snapshot() == before


async def test_changes_in_the_checkers_folders_are_found(make_project, checked):
    await change_and_undo(await make_project(FILES))

    assert {"d1", "d2", "d3/e0", "d4/e1", "d5/e2", "d6/e0"} < set(checked)


async def test_what_the_packer_read_comes_back_exactly(make_project, monkeypatch):
    others = set(psutil.Process().children())
    with monkeypatch.context() as patch:
        patch.delattr(Blobs, "put")  # No small file may be read on this side.
        project = await make_project(FILES)
    before, checkpoint = project.snapshot(), await project.history.checkpoint("", ADA)
    project.sh("rm -r d*")

    await project.history.restore(ADA, checkpoint)

    assert project.snapshot() == before
    assert set(psutil.Process().children()) <= others


@pytest.mark.parametrize("program", ["/bin/false", "/no/such/program"])
async def test_history_does_without_an_assistant_that_fails(make_project, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)

    await change_and_undo(await make_project(FILES))
