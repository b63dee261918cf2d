import gc
import itertools
import re
import signal

import pytest

from jupyter_agents.testing import ScriptedModel
from tests.support.server import QUICK_START, Server
from tests.support.zygote import Zygote

# `make test-others` and `make test-installs` install what these need, and run them.
collect_ignore = ["other_agents", "installs"]
_numbers = itertools.count()
# jupyter-collaboration logs this when it writes to a tab that has just closed.
TAB_HAS_GONE = re.compile(
    r"Traceback.*\n(?:(?!.*(?:jupyter_agents/|Traceback)) .*\n)+? *tornado\.\w+\.\w+ClosedError"
)
LONGEST_FIRST = ["soak", "hub", "fuzz", "browser", "environments", "terminals", "course"]
# A shell's background job ignores Ctrl+C, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a worker, as do the Hub's, and no long test is left for the end."""

    def place(item):
        area = item.path.parent.name
        return LONGEST_FIRST.index(area) if area in LONGEST_FIRST else len(LONGEST_FIRST)

    items.sort(key=place)
    for item in items:
        area = item.path.parent.name
        item.add_marker(
            pytest.mark.xdist_group(area if area == "hub" else f"{area}.{item.path.stem}")
        )


def pytest_collection_finish():
    gc.freeze()  # What has been imported stays, so the collector need not go through it again.


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(autouse=True)
def no_script_left(model):
    """A script for "Again" would answer a later test's note that has that word in it."""
    yield
    model.forget()


@pytest.fixture
def script(model):
    """`script(*steps)` gives a prompt of its own that the model answers with those steps."""
    return lambda *steps: model.script(f"Do job {next(_numbers)}.", *steps)


@pytest.fixture(scope="session")
def zygote(tmp_path_factory):
    zygote = Zygote(
        {"HOME": str(tmp_path_factory.mktemp("zygote")), "LANG": "C.UTF-8", **QUICK_START}
    )
    yield zygote
    zygote.close()


@pytest.fixture
def new_server(tmp_path, model, zygote):
    """Makes servers, not yet started, for a test that needs its own. See `Server`."""
    servers = []

    def make(*options, folder=None, **more):
        servers.append(Server(folder or tmp_path / f"s{len(servers)}", model, *options, **more))
        servers[-1].popen = zygote.popen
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


@pytest.fixture(scope="module")
def no_kernel_left(shared_server):
    """Which file's tests come next on this server differs from run to run."""
    yield
    http = shared_server.api.http
    for kind in ("sessions", "kernels"):
        for each in http.get(f"api/{kind}").json():
            http.delete(f"api/{kind}/{each['id']}")


@pytest.fixture
def server(shared_server, no_kernel_left):
    """A server that tests take turns with. Each leaves no session, definition or traceback."""
    start = shared_server.log.stat().st_size
    with shared_server.borrowed():
        yield shared_server
    log = shared_server.log.read_bytes()[start:].decode()
    assert "Traceback" not in TAB_HAS_GONE.sub("", log), log


@pytest.fixture
def no_guard(server):
    """The server's agents run with no guard, as on macOS."""
    for file in (server.home / ".jupyter/agents").iterdir():
        file.write_text(f"guard = false\n{file.read_text()}")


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
