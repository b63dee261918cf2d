import itertools
import re

import pytest

from jupyter_agents.testing import ScriptedModel
from tests.support.server import Server

_numbers = itertools.count()


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def script(model):
    """`script(*steps)` gives a prompt of its own that the model answers with those steps."""
    return lambda *steps: model.script(f"Do job {next(_numbers)}.", *steps)


@pytest.fixture
def new_server(tmp_path, model):
    """Makes servers, not yet started, for a test that needs its own. See `Server`."""
    servers = []

    def make(*options, folder=None, **more):
        servers.append(Server(folder or tmp_path / f"s{len(servers)}", model, *options, **more))
        return servers[-1]

    yield make
    for server in servers:
        server.stop()
        print(server.log.read_text() if server.log.exists() else "")


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, model):
    server = Server(tmp_path_factory.mktemp("shared"), model)
    server.define_fake()
    yield server.start()
    server.stop()


@pytest.fixture
def server(shared_server):
    """A server that tests take turns with. Each leaves no session behind, and no traceback."""
    start = shared_server.log.stat().st_size
    yield shared_server
    for session in shared_server.api.get("sessions")["sessions"]:
        shared_server.api.request(
            "delete", f"sessions/{session['id']}"
        )  # A task goes with its parent.
    log = shared_server.log.read_bytes()[start:].decode()
    assert "Traceback" not in log, log


@pytest.fixture
def folder(server, request):
    """An empty folder of the shared server's project. Its `name` is its project path."""
    name = re.sub(r"\W+", "-", request.node.name)[:40]
    (server.root / (name := f"{name}{next(_numbers)}")).mkdir()
    return server.root / name


@pytest.fixture(params=["codex", "claude"])
def agent(request):
    """Each of the real programs."""
    return request.param
