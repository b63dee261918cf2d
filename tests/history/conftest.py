import ctypes
import os
import sys

import pytest

from tests.history.project import Project


@pytest.fixture
async def make_project(tmp_path):
    """Starts a history on a new project that holds `files`."""
    made = []

    async def make(files=(), watch=False, **settings):
        project = Project(tmp_path / str(len(made)), **settings)
        made.append(project)
        for path, content in dict(files).items():
            project.write(path, content)
        await project.start(watch)
        return project

    yield make
    for project in made:
        await project.history.stop()


@pytest.fixture
def ordinary_user():
    """Makes file permissions bind root too, in this thread and those that it starts."""
    if os.geteuid() != 0:
        yield
        return
    if sys.platform != "linux":
        pytest.skip("root's powers can only be put aside on Linux")
    libc = ctypes.CDLL(None, use_errno=True)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b1110  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH and CAP_FOWNER
    assert libc.capset(header, sets) == 0
    yield
    sets[0] = effective
    assert libc.capset(header, sets) == 0
