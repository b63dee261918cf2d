"""Jupyter AI and this package in one JupyterLab."""

import json
import socket
import subprocess

from playwright.sync_api import expect

from benchmarks.chats import JupyterAiChat
from jupyter_agents.testing import Say
from tests.browser.lab import button
from tests.browser.test_notebook_tools import cell, open_with_kernel
from tests.installs.conftest import ENVIRONMENTS
from tests.support import notebooks
from tests.support.notebooks import use
from tests.support.waiting import until

PLUGINS = "jupyterapp.listPlugins().map(id => [id, jupyterapp.isPluginActivated(id)])"
CALL = """
import asyncio, json, sys, fastmcp
async def call(url, tool, arguments):
    async with fastmcp.Client(url) as client:
        await client.call_tool(tool, json.loads(arguments))
asyncio.run(call(*sys.argv[1:]))
"""


class Both(JupyterAiChat):
    def __init__(self, folder, model):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.mcp_port = free.getsockname()[1]
        super().__init__(folder, model, str(ENVIRONMENTS / "jupyter-ai/bin/python"), self.mcp_port)
        self.other_ports = [self.mcp_port]
        self.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

    def call_its_tool(self, tool, **arguments):
        url = f"http://127.0.0.1:{self.mcp_port}/mcp"
        command = [self.python, "-c", CALL, url, tool, json.dumps(arguments)]
        subprocess.run(command, env=self.env, check=True)


def test_both_chat_and_both_edit_one_notebook(tmp_path, model, script, visit):
    server = Both(tmp_path, model)
    server.define("trusted", driver="codex", title="Trusted", permissions="auto")
    file = notebooks.write(server.root / "a.ipynb", "mine = 1", "ours = 1", "theirs = 1")
    with server:
        lab = visit("Ada", at=server)
        assert server.api.get("status")["notes"] == []
        plugins = dict(lab.page.evaluate(PLUGINS))
        assert plugins["@jupyterlab/completer-extension:inline-completer"]
        assert plugins["@jupyter-ai/jupyternaut:plugin"]
        assert [id for id, active in plugins.items() if "jupyter-a" in id and not active] == []
        # jupyter-live-content would reload documents too. It stands down beside collaboration.
        assert "disabling live-content" in server.log.read_text()

        command, arguments = server.make(2)
        lab.command(command, **arguments)
        expect(lab.page.locator(server.replies).last).to_contain_text("Step 0")
        expect(lab.page.get_by_role("button", name="Small")).to_be_visible()  # its agent's model
        for number in (1, 2):  # Each is sent while the chat's last change is still unsaved.
            server.send(lab, f"say('Answer ' + '{number}')")
            expect(lab.page.locator(server.replies).last).to_contain_text(f"Answer {number}")

        open_with_kernel(lab, file.name)
        chat = lab.start("trusted")
        edit = use("edit_cell", path=file.name, cell=2, source="ours = 2")
        chat.ask(script(edit, Say("Ours answers.")), "Ours answers.")
        expect(cell(lab, 2)).to_contain_text("ours = 2")

        cell(lab, 1).locator(".cm-line").click()
        lab.page.keyboard.press("End")
        lab.page.keyboard.type("0")
        server.call_its_tool("edit_cell", file_path=file.name, cell_id="c", content="print(6 * 7)")
        server.call_its_tool("run_cell", file_path=file.name, cell_id="c")
        until(lambda: notebooks.printed(file, 2) == "42\n")

        button(chat.changes, "Undo").click()
        lab.confirm("Undo")
        expect(cell(lab, 2)).to_contain_text("ours = 1")
        assert notebooks.sources(file) == ["mine = 10", "ours = 1", "print(6 * 7)"]
        assert "Answer 2" in (server.root / arguments["filepath"]).read_text()
    assert server.process.returncode == 0
