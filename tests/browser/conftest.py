import itertools
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.lab import PATIENCE_MS, Lab, launch_chromium
from tests.support.server import Server

_workspaces = itertools.count()


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright's event loop must be gone before any asyncio test runs."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory, model):
    forgetful = "--YDocExtension.document_cleanup_delay=0.2"  # The next test reuses file names.
    server = Server(tmp_path_factory.mktemp("lab"), model, forgetful, lab=True)
    server.define_fake()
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
def visit(browser, server, tmp_path):
    """`visit(name)` opens JupyterLab as that person, with cookies and a layout of their own."""
    labs = []

    def visit(name, at=server, query=""):
        labs.append(Lab.visit(browser, at, name, f"/workspaces/w{next(_workspaces)}{query}"))
        return labs[-1]

    yield visit
    for number, lab in enumerate(labs):
        if not lab.page.is_closed():
            lab.page.screenshot(path=tmp_path / f"last-{number}.png")  # To look at after a failure.
        lab.page.context.close()
    assert [error for lab in labs for error in lab.errors if "jupyter-agents" in error] == []


@pytest.fixture
def lab(visit):
    return visit("Ada")
