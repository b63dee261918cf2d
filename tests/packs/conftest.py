import pytest

from tests.packs.packing import Packable


@pytest.fixture
async def projects(tmp_path):
    """Makes projects with their stores open, from `files` or from a pack."""
    made = []

    async def make(files=(), pack=None, **settings):
        project = Packable(tmp_path / f"machine{len(made)}", **settings)
        for path, content in dict(files).items():
            project.write(path, content)
        await project.open(pack)
        made.append(project)
        return project

    yield make
    for project in made:
        await project.close()
