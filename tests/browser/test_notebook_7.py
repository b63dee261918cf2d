"""Jupyter Notebook 7 works as before with the package installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from jupyter_agents.testing import sample
from tests.browser.lab import KEEP_WAITING, PATIENCE_MS
from tests.support.server import QUICK_START, TOKEN
from tests.support.waiting import until

# Apart from the other packages, because it would add its own extension to every JupyterLab.
NOTEBOOK = Path(sys.prefix, "notebook")
FAILED = "jupyterapp.listPlugins().filter(id => !jupyterapp.isPluginActivated(id))"


def test_its_pages_load_cleanly_and_save(new_server, browser, tmp_path):
    assert NOTEBOOK.is_dir(), "`make test` installs Notebook 7."
    schemas = tmp_path / "schemas"
    for prefix in (Path(sys.prefix), NOTEBOOK):
        shutil.copytree(prefix / "share/jupyter/lab/schemas", schemas, dirs_exist_ok=True)
    server = new_server(
        "--ServerApp.jpserver_extensions=notebook=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        *(f"--{app}.schemas_dir={schemas}" for app in ("LabApp", "JupyterNotebookApp")),
        env={"PYTHONPATH": os.pathsep.join([QUICK_START["PYTHONPATH"], str(NOTEBOOK)])},
    )
    server.popen = subprocess.Popen  # A forked one would not read PYTHONPATH.

    work_in_notebook_7(server, browser)


def work_in_notebook_7(server, browser):
    sample.write_project(server.root, server.home / "data")
    server.start()
    errors = []

    def load(context, path):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error.stack)))
        page.on("console", lambda m: m.type == "error" and errors.append(f"{m.text} {m.location}"))
        page.goto(f"{server.url}{path}?token={TOKEN}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        assert page.evaluate("jupyterapp.isPluginActivated('jupyter-agents:client')")
        assert [id for id in page.evaluate(FAILED) if id.startswith("jupyter-agents")] == []
        return page

    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(KEEP_WAITING)
        expect(load(context, "tree").locator(".jp-DirListing")).to_contain_text("weather.py")
        for route, name, text in (
            ("notebooks", sample.NOTEBOOK, "import load"),
            ("edit", "check.py", "import mean"),
        ):
            page = load(context, f"{route}/{name}")
            page.locator(".cm-line", has_text=text).click()
            page.keyboard.press("End")
            page.keyboard.insert_text("  # typed")
            page.keyboard.press("ControlOrMeta+s")
            until(lambda name=name: "# typed" in (server.root / name).read_text())
        assert [error for error in errors if "agents" in error] == []
