"""Who can reach the tools, by which protocol, and what happens when nobody can."""

import asyncio
import json

import httpx
import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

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

    async def visit(transport, mode):
        async with mcp.Client(transport, mode=mode) as client:
            listed = await client.list_tools()
            result = await client.call_tool("read_notebook", {"path": "a.ipynb"})
            assert "1. id=a code: x = 1" in result.content[0].text
            assert (await client.call_tool("résumé", {})).is_error
            assert "inside JupyterLab" in client.instructions
            assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
            return listed.tools

    async def over_http(mode):
        async with httpx2.AsyncClient(headers=tools.headers, trust_env=False) as http:
            return await visit(streamable_http_client(tools.url, http_client=http), mode)

    for mode in ("legacy", "auto"):
        listed = asyncio.run(visit(mcp.stdio_client(relay), mode))
        assert asyncio.run(over_http(mode)) == listed

    schemas = {tool.name: tool.input_schema for tool in listed}
    assert schemas["insert_cells"]["required"] == ["path", "cells"]
    assert "$ref" not in json.dumps(schemas) and "null" not in json.dumps(schemas)


def test_a_request_that_breaks_the_newest_revisions_rules_is_told_which(tools):
    def refusal(method="tools/list", revision="2026-07-28", able=True, **instead):
        meta = {"protocolVersion": revision} | ({"clientCapabilities": {}} if able else {})
        meta = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
        body = PING | {"method": method, "params": {"name": "run_code", "_meta": meta}}
        headers = {"MCP-Protocol-Version": revision, "Mcp-Method": instead.get("header", method)}
        reply = httpx.post(tools.url, json=body, headers=tools.headers | headers, trust_env=False)
        error = reply.json()["error"]
        return reply.status_code, error["code"], *error.get("data", {}).get("supported", [])[:1]

    assert refusal(able=False) == (400, -32602)
    assert refusal(header="tools/call") == refusal("tools/call") == (400, -32020)
    assert refusal(revision="2099-01-01") == (400, -32022, "2026-07-28")
    assert refusal("ping") == (404, -32601)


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
        "from jupyter_agents.tools import protocol\ndel protocol.INSTRUCTIONS\n"
    )
    server.start()
    for agent in ("codex", "claude"):
        chat = server.api.start(agent)
        assert chat.run(script(Say("Here anyway.")))["reply"] == "Here anyway."
        assert ["no notebook tools" in n["text"] for n in chat.events("notice")] == [True]
