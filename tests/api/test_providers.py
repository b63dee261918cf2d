"""Each definition has its own model, provider and MCP servers, in the real programs."""

import json
import socket
import sys

import pytest

from jupyter_agents.agents.definitions import Definition, Provider
from jupyter_agents.agents.drivers.startup import providers
from jupyter_agents.agents.launch import Launch, Settings
from jupyter_agents.testing import Call, Say
from tests.support import mcp_server
from tests.support.isolation import arguments
from tests.support.recorder import recording
from tests.support.server import KEY


def test_a_provider_wins_over_the_persons_own_settings(server, agent, script, tmp_path):
    with recording(lambda _: (400, {})) as (theirs, asked):
        own = {"ANTHROPIC_BASE_URL": theirs, "ANTHROPIC_API_KEY": "own", "ANTHROPIC_MODEL": "own"}
        (tmp_path / "settings.json").write_text(
            json.dumps({"env": own, "apiKeyHelper": "echo own"})
        )
        (tmp_path / "config.toml").write_text(
            f'model = "own"\nmodel_provider = "t"\n'
            f'model_providers.t = {{name = "t", base_url = "{theirs}"}}\n'
            + (server.home / ".codex/config.toml").read_text()
        )
        env = {"CODEX_HOME": str(tmp_path), "CLAUDE_CONFIG_DIR": str(tmp_path)}
        chat = server.api.start(server.define("local", driver=agent, model="qwen", env=env))

        assert chat.run(script(Say("Hello.")))["reply"] == "Hello."

    request = server.model.requests[-1]
    keys = [request["headers"].get(name, "") for name in ("authorization", "x-api-key")]
    assert (request["model"], "".join(keys).removeprefix("Bearer "), asked) == ("qwen", KEY, [])


def test_a_provider_takes_no_model_or_account_from_the_servers_variables(tmp_path):
    chosen = {"ANTHROPIC_DEFAULT_OPUS_MODEL": "large"}
    servers = dict.fromkeys(
        ("ANTHROPIC_MODEL", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_USE_VERTEX", "AWS_PROFILE"),
        "1",
    )
    env = {**servers, **chosen, "AWS_BEARER_TOKEN_BEDROCK": "1", "ANTHROPIC_API_KEY": "1"}
    definition = Definition(
        "claude", provider=Provider(service="bedrock", profile="lab"), env=chosen
    )

    given = providers.claude_environment(
        Launch(definition, [], env, tmp_path, tmp_path, Settings()), env
    )

    assert given == {
        **chosen,
        "AWS_PROFILE": "lab",
        "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
        "CLAUDE_CODE_USE_BEDROCK": "1",
    }


@pytest.mark.parametrize("service", ["bedrock", "vertex"])
def test_a_cloud_gets_the_model_and_the_key_in_its_own_format(server, agent, service):
    # With a key and an address of our own, and these, neither program looks for a cloud.
    env = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}
    with recording(lambda _: (400, {"error": {"message": "Not today"}})) as (address, asked):
        provider = {"service": service, "base_url": address, "api_key_env": "MODEL_KEY"}
        provider |= {"region": "europe-west1"} | ({"project": "lab"} if service == "vertex" else {})
        name = server.define("cloud", provider, driver=agent, model="the-model", env=env)

        assert "Not today" in server.api.start(name).run("Hello")["error"]

    path, headers, body = asked[0]
    assert headers["authorization"] == f"Bearer {KEY}"
    if agent == "codex":
        assert (path, body["model"]) == ("/responses", "the-model")
    elif service == "bedrock":
        assert path == "/model/the-model/invoke-with-response-stream"
    else:
        assert path.startswith(
            "/projects/lab/locations/europe-west1/publishers/anthropic/models/the-model"
        )


def statuses(chat):
    return {s["name"]: s for s in chat.client.get(f"{chat.path}/mcp-servers")["servers"]}


def over_http(message):
    return (200, mcp_server.answer(message, ["open"])) if "id" in message else (202, None)


def test_restart_reloads_settings_and_mcp_servers_and_each_has_a_status(server, agent, script):
    chat = server.api.start(server.define("growing", driver=agent, model="small"))
    chat.run(first := script(Say("One.")))
    assert {n: s["state"] for n, s in statuses(chat).items()} == {"jupyter_agents": "connected"}
    with recording(over_http) as (address, asked):
        servers = {
            "papers": {"command": [sys.executable, "-I", "-S", mcp_server.__file__, "find"]},
            "tickets": {"url": address, "headers": {"X-Token": "for-tickets"}},
            "absent": {"command": ["not-installed"]},
        }
        keys = {"model": "large", "instructions": "Answer in Welsh.", "permissions": "ask"}
        server.define("growing", driver=agent, title="Grown", mcp_servers=servers, **keys)

        chat.do("restart")
        calls = Call("find", {}, "papers"), Call("open", {}, "tickets")
        turn = chat.run(script(*calls, Say("Two.")))
        found = statuses(chat)
        assert f'"{address}"' not in arguments(server)

    assert turn["reply"] == "Two."
    assert [tool["output"] for tool in chat.tools()] == ["find was here", "open was here"]
    assert asked[-1][1]["x-token"] == "for-tickets"
    request = server.model.requests[-1]
    assert request["model"] == "large"
    assert "Answer in Welsh." in json.dumps(request) and first in json.dumps(request)
    assert (chat.info()["agent_title"], chat.info()["settings"]["permissions"]) == ("Grown", "ask")
    assert [found[name]["state"] for name in servers] == ["connected", "connected", "failed"]
    assert found["absent"]["error"].startswith("The program `not-installed` was not found.")
    assert any("without the MCP server `absent`" in e["text"] for e in chat.events("notice"))


def test_an_agent_that_reports_on_no_mcp_server_gets_what_we_can_find_out(server):
    def told(chat):
        return {n: f"{s['state']}: {s['error'] or s['note']}" for n, s in statuses(chat).items()}

    with (
        recording(over_http) as (address, asked),
        recording(lambda _: (401, None)) as (locked, _),
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        servers = {
            "papers": {"command": [sys.executable, "-I", "-S", mcp_server.__file__, "find"]},
            "absent": {"command": ["not-installed"]},
            "tickets": {"url": address, "headers": {"X-Token": "for-tickets"}},
            "expired": {"url": locked, "headers": {"X-Token": "old"}},
            "private": {"url": locked},
            "down": {"url": f"http://127.0.0.1:{closed.getsockname()[1]}"},
        }
        chat = server.api.start(server.define_fake("silent", "http", mcp_servers=servers))
        chat.wait_for("idle")
        before = told(chat)
        chat.run(
            "p, ours = servers[0], servers[-1]\n"
            "servers.append(subprocess.Popen([p['command'], *p['args']], stdin=subprocess.PIPE))\n"
            "from urllib.request import Request, urlopen\n"
            "headers = {h['name']: h['value'] for h in ours['headers']}\n"
            """urlopen(Request(ours['url'], b'{"id": 1, "method": "ping"}', headers))"""
        )
        after = told(chat)

    assert before["papers"].startswith("unknown: No process has its command")
    assert after["papers"] == "unknown: Its process is running."
    assert (before["jupyter_agents"], after["jupyter_agents"]) == (
        "unknown: None",
        "connected: None",
    )
    assert after["absent"].startswith("failed: The program `not-installed` was not found.")
    assert after["tickets"] == "unknown: It answered our own request."
    assert asked[-1][1]["x-token"] == "for-tickets"
    assert after["expired"].startswith("failed: It answered our own request with HTTP 401")
    assert after["private"].startswith("unknown: It wants a sign-in")
    assert after["down"].startswith("failed: We could not reach it")
    assert sum("without the MCP server" in e["text"] for e in chat.events("notice")) == 3


def test_an_mcp_server_that_a_program_cannot_be_given_says_so(server):
    servers = {"tickets": {"url": server.model.url}}
    server.define("plain", False, driver="terminal", command=["cat"], mcp_servers=servers)
    server.define_fake("stdio-only", mcp_servers=servers)

    for name, why in (("plain", "its own settings"), ("stdio-only", "no MCP server by `url`")):
        (chat := server.api.start(name)).wait_for("idle")
        assert why in statuses(chat)["tickets"]["error"]
        assert why in chat.events("notice")[0]["text"]


def test_restart_keeps_what_a_person_picked(server):
    chat = server.api.start(server.define_fake("picked"))
    chat.wait_for("idle")
    chat.configure(permissions="read-only", model="large")
    server.define_fake("picked", permissions="auto", effort="high")

    chat.do("restart")

    settings = chat.wait_for("idle")["settings"]
    expected = {"permissions": "read-only", "model": "large", "effort": "high", "planning": False}
    assert settings == expected
