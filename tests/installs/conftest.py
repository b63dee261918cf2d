"""The wheel in environments of its own, which `make test-installs` makes."""

from pathlib import Path

import pytest

from tests.browser.conftest import browser  # noqa: F401
from tests.browser.lab import Lab
from tests.support.server import Server

ENVIRONMENTS = Path(__file__).parents[2] / ".venv/installs"


class Installed(Server):
    """JupyterLab from one of those environments."""

    def __init__(self, name, *arguments, **more):
        self.python = str(ENVIRONMENTS / name / "bin/python")
        assert Path(self.python).exists(), "`make test-installs` makes this environment."
        super().__init__(*arguments, lab=True, **more)
        self.port = 8888  # With 0, an old Jupyter does not know its own. It moves on if need be.


@pytest.fixture
def visit(browser, tmp_path):  # noqa: F811
    labs = []

    def visit(name, at):
        labs.append(Lab.blank(browser))
        return labs[-1].enter(at, name, f"/workspaces/{name}")

    yield visit
    for number, lab in enumerate(labs):
        lab.page.screenshot(path=tmp_path / f"last-{number}.png")
        lab.page.context.close()
    assert [error for lab in labs for error in lab.errors if "jupyter-agents" in error] == []


@pytest.fixture
def installed(tmp_path, model):
    """`installed(environment, *options)` makes a server that is not yet started."""
    servers = []

    def make(name, *options, **more):
        servers.append(Installed(name, tmp_path / name, model, *options, **more))
        return servers[-1]

    yield make
    for server in servers:
        server.stop()
        print(server.log.read_text() if server.log.exists() else "")
