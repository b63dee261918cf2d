import contextlib
import itertools
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import PATIENCE_MS, SHORT_LIVED, Lab, launch_chromium
from tests.support.server import Server

_workspaces = itertools.count()
_BROWSER = pytest.StashKey()
_FAILED = pytest.StashKey()
# A tab that has shown JupyterLab before loads it in half the time.
_used_tabs: list[Lab] = []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    item.stash[_FAILED] = report.failed
    return report


@pytest.fixture
def browser(request):
    """Playwright's event loop must be gone before any asyncio test runs. This folder has none, so
    its tests share a browser. Elsewhere, only a module's do."""
    here = request.path.parent == Path(__file__).parent
    owner = request.node.getparent(pytest.Dir if here else pytest.Module)
    if _BROWSER not in owner.stash:
        expect.set_options(timeout=PATIENCE_MS)
        stack = contextlib.ExitStack()
        owner.addfinalizer(stack.close)
        owner.stash[_BROWSER] = launch_chromium(
            stack.enter_context(sync_playwright()), *SHORT_LIVED
        )
        stack.callback(owner.stash.__delitem__, _BROWSER)
        stack.callback(_used_tabs.clear)
    return owner.stash[_BROWSER]


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory, model):
    forgetful = "--YDocExtension.document_cleanup_delay=0.2"  # The next test reuses file names.
    server = Server(tmp_path_factory.mktemp("lab"), model, forgetful, lab=True)
    server.define_fake()
    server.define_fake("unguarded", guard=False)
    server.define("trusted", driver="codex", title="Trusted", permissions="auto")
    yield server.start()
    server.stop()


@pytest.fixture
def server(lab_server):
    """A JupyterLab that tests take turns with. Each finds an empty project and no session."""
    with lab_server.borrowed():
        yield lab_server
    api = lab_server.api
    for kernel in api.http.get("api/sessions").json():
        api.http.delete(f"api/sessions/{kernel['id']}")
    for path in lab_server.root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)  # A save's draft.
    # Emptying the project is a mass deletion, whose notice would cover the next test's page.
    api.post("history/recoveries", paths=[], preview=True)
    for deletion in api.get("history/deletions")["deletions"]:
        api.call("delete", f"history/deletions/{deletion['id']}")


@pytest.fixture
def visit(browser, server, tmp_path, request):
    """`visit(name)` opens JupyterLab as that person, with cookies and a layout of their own."""
    labs, reusable = [], []

    def visit(name, at=server, query=""):
        lab = _used_tabs.pop() if _used_tabs and at is server else Lab.blank(browser)
        lab.page.emulate_media(reduced_motion="reduce")  # A spinner takes a tenth of a core.
        labs.append(lab)
        reusable.extend([lab] if at is server else [])
        return lab.enter(at, name, f"/workspaces/w{next(_workspaces)}{query}")

    yield visit
    errors = [error for lab in labs for error in lab.errors if "jupyter-agents" in error]
    failed = request.node.stash[_FAILED] or errors
    for number, lab in reversed(list(enumerate(labs))):
        if failed and not lab.page.is_closed():
            lab.page.screenshot(path=tmp_path / f"last-{number}.png")
        if not failed and lab in reusable and lab.page.context.pages == [lab.page]:
            lab.forget(server)
            _used_tabs.append(lab)
        else:
            lab.page.context.close()
    assert errors == []


@pytest.fixture
def lab(visit):
    return visit("Ada")
