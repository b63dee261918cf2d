"""Who can reach the tools, by which protocol, and what happens when nobody can."""

import asyncio
import json

import httpx
import mcp

from jupyter_agents.testing import Say
from tests.support import notebooks
from tests.support.notebooks import Hands, use

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def test_the_mcp_packages_own_client_understands_us(tools, folder):
    notebooks.write(folder / "a.ipynb", "x = 1")
    env = {variable["name"]: variable["value"] for variable in tools.server["env"]}
    relay = mcp.StdioServerParameters(
        command=tools.server["command"], args=tools.server["args"], env=env
    )

    async def visit():
        async with mcp.Client(mcp.stdio_client(relay)) as client:
            listed = await client.list_tools()
            return listed.tools, await client.call_tool("read_notebook", {"path": "a.ipynb"})

    listed, result = asyncio.run(visit())

    assert "1. id=a code: x = 1" in result.content[0].text
    schemas = {tool.name: tool.input_schema for tool in listed}
    assert schemas["insert_cells"]["required"] == ["path", "cells"]
    assert "$ref" not in json.dumps(schemas) and "null" not in json.dumps(schemas)


def test_a_token_opens_only_the_tools_and_ends_with_its_runtime(tools, server, folder):
    notebooks.write(folder / "a.ipynb", "x")
    assert tools.post(json=PING).json()["result"] == {}
    for route in ("api/contents", "api/kernels", "api/agents/sessions"):
        reply = httpx.get(server.url + route, headers=tools.headers, trust_env=False)
        assert reply.status_code == 403
    assert server.api.request("post", "mcp", json=PING).status_code == 403
    assert httpx.post(tools.url, json=PING, trust_env=False).status_code == 403
    for garbage in (b"{", b"[]", b'{"id": {}}'):
        assert tools.post(content=garbage).status_code == 400

    tools.end()
    assert "No turn is running" in tools.refused("delete_cells", path="a.ipynb", cells=[1])
    assert "No turn is running" in tools.refused("run_cells", path="a.ipynb")
    assert server.api.http.get("api/kernels").json() == []
    tools.chat.do("restart")

    assert tools.post(json=PING).status_code == 403


def test_an_approval_is_withdrawn_when_its_turn_ends(server, folder, meanwhile):
    file = notebooks.write(folder / "a.ipynb", "x")
    tools = Hands(server, folder, "ask")
    deleting = meanwhile(tools.refused, "delete_cells", path="a.ipynb", cells=[1])
    tools.chat.request()

    tools.chat.do("interrupt")

    assert deleting.result() == "It was interrupted."
    assert (tools.chat.info()["requests"], notebooks.sources(file)) == ([], ["x"])


def test_an_acp_agent_is_not_asked_about_our_tools_nor_shown_them_twice(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.configure(permissions="read-only")

    ours, other = "ask('jupyter_agents_run_cells')", "ask('jupyter_agents_x', kind='execute')"
    turn = chat.run(f"say({ours} + ' ' + {other})", answer=None)

    assert turn["reply"] == "yes no"
    assert [call["title"] for call in chat.tools()] == ["jupyter_agents_x"]


def test_under_a_prefix_and_a_proxy_or_with_the_tools_broken(new_server, script, model):
    # The scripted model stands in for a proxy that knows nothing of our route.
    proxy = {"http_proxy": model.url.removesuffix("/v1"), "no_proxy": "localhost"}
    server = new_server(base_url="/user/ada/", env=proxy).start()
    notebooks.write(server.root / "a.ipynb", "x")
    for agent in ("codex", "claude"):
        chat = server.api.start(agent)
        chat.run(script(use("read_notebook", path="a.ipynb")))
        assert [call["status"] for call in chat.tools()] == ["completed"]
    server.stop()

    (server.home / ".jupyter/jupyter_server_config.py").write_text(
        "from jupyter_agents.tools import protocol\ndel protocol.VERSIONS\n"
    )
    server.start()
    for agent in ("codex", "claude"):
        chat = server.api.start(agent)
        assert chat.run(script(Say("Here anyway.")))["reply"] == "Here anyway."
        assert ["no notebook tools" in n["text"] for n in chat.events("notice")] == [True]
