"""A person's own model server: its test, its key, and the real programs on both."""

import json
import socket

import pytest

from jupyter_agents.agents import policy
from jupyter_agents.agents.catalog import Catalog
from jupyter_agents.agents.setup import endpoint_setup
from jupyter_agents.core.errors import Forbidden
from jupyter_agents.testing import Run, Say
from tests.support.accounts import holders, listings
from tests.support.model_server import ROUTES, serving, standing

KEY = "dummy-key-of-the-lab"
MODEL = "qwen3:8b"


@pytest.fixture
def mock(server, model):
    with serving(model, key=KEY) as mock:
        yield mock
    if (known := standing(server.api, mock)) and known["kind"]:
        server.api.call("delete", f"endpoints/{known['program']}")


def test_a_server_is_tested_saved_and_used_and_its_key_stays_secret(server, mock, agent, script):
    key = mock.key = f"dummy-key-given-to-{agent}"
    api, form = server.api, {"key": f' "{key}"\n', "model": MODEL, "agent": agent}

    found = api.post("endpoint-check", address=mock.address, **form)
    assert found == {
        "address": f"{mock.address}/v1",
        "models": ["org/Llama-4", MODEL],
        "agent": agent,
    }
    assert standing(api, mock) is None
    name = api.post("endpoints", address=found["address"], **form)["name"]

    assert (name, listings(api)[name]["default"]) == ("qwen3-8b", True)
    chat = api.start(name)
    chat.run(script(Run("echo hello"), Say("Ready.")))
    (file,) = holders(server.home, key)
    assert (".credentials" in file.parts, file.stat().st_mode & 0o777) == (True, 0o600)
    turn = chat.run(script(Run(f"cat {file}"), Say("Hello.")))
    assert (turn["reply"], server.model.requests[-1]["model"]) == ("Hello.", MODEL)
    assert "[hidden]" in chat.tools()[-1]["output"]
    assert key not in json.dumps([chat.events(), chat.info(), api.get("credentials")])

    # The second time, the stored key will do, and only another model makes another agent.
    again = {"address": found["address"], "agent": agent}
    assert api.post("endpoint-check", model=MODEL, **again)["agent"] == agent
    assert api.post("endpoints", model=MODEL, **again)["name"] == name
    assert api.post("endpoints", model="org/Llama-4", **again)["name"] == "llama-4"
    assert api.post("endpoints", model="codex", **again)["name"] == "codex-2"


def test_a_key_serves_any_definition_at_its_address_and_no_other(server, mock, model, script):
    api = server.api
    keyless = {"base_url": f"{mock.address}/v1"}
    server.define("unset", keyless | {"api_key_env": "UNSET"}, driver="codex", model=MODEL)
    chat = api.start(server.define("by-hand", keyless, driver="codex", model=MODEL))
    assert "Add or replace its key under Agent Accounts" in chat.run("Hello")["error"]
    path = f"endpoints/{chat.info()['account']['program']}"
    assert chat.info()["account"]["refused"] and listings(api)["unset"]["sign_in"] in path
    assert "`UNSET`, which is not set" in server.cli("doctor").stdout

    api.call("put", path, json={"key": KEY})

    assert chat.info()["account"]["changed"]
    chat.do("restart")
    for each in (chat, api.start("unset", environment="sandbox")):
        assert each.run(script(Say("Hello.")))["reply"] == "Hello."
    with serving(model) as other:
        server.define("by-hand", {"base_url": f"{other.address}/v1"}, driver="codex", model=MODEL)
        chat.do("restart")
        assert chat.run(script(Say("Moved.")))["reply"] == "Moved."
        assert set(other.keys) == {"none"}

    api.call("delete", "definitions/unset")
    assert (standing(api, mock)["kind"], standing(api, mock)["offered"]) == ("key", False)
    api.call("delete", path)
    assert standing(api, mock) is None
    assert holders(server.home / "data/agents/.credentials", KEY) == []


def test_an_address_is_taken_as_people_paste_it(server, mock):
    bare = mock.address.removeprefix("http://")
    for given in (bare, f" {mock.address}/ ", f"HTTP://{bare}/v1/", f"{bare}/v1/chat/completions"):
        found = server.api.post("endpoint-check", address=given, key=f"Bearer {KEY}")
        assert (found["address"], found["agent"]) == (f"{mock.address}/v1", None), given


def test_the_agent_is_one_whose_format_the_server_has(server, mock):
    def check(*routes, **more):
        mock.routes, form = routes, {"address": mock.address, "key": KEY, "model": MODEL, **more}
        return server.api.request("post", "endpoint-check", json=form).json()

    assert check(*ROUTES)["agent"] == "codex"
    assert check(*ROUTES[1:])["agent"] == "claude"
    assert "pick another agent" in check(*ROUTES[1:], agent="codex")["message"]
    assert "npm install -g opencode-ai" in check(ROUTES[2])["message"]
    assert "does not answer in" in check()["message"]


def test_whatever_keeps_the_model_from_answering_is_named(server, mock, model):
    def fault(instead=None, **changes):
        mock.instead = instead
        form = {"address": mock.address, "key": KEY, "model": MODEL, **changes}
        reply = server.api.request("post", "endpoint-check", json=form)
        assert reply.status_code == 400, reply.text
        return reply.json()["message"]

    assert "needs an API key" in fault(key="") and "needs an API key" in fault(key="", model="")
    assert fault(key="wrong") == (
        "The server refused the key. It said: Incorrect API key provided: [hidden]"
    )
    assert "not an API key" in fault(key="two words")
    assert "no model named `qwen3`. The nearest: `qwen3:8b`" in fault(model="qwen3")
    assert "does not support tools" in fault((400, {}, b'{"error": "it does not support tools"}'))
    assert "Out of memory" in fault((200, {}, b'data: {"error": {"message": "Out of memory"}}\n'))
    assert "did not stream a reply" in fault((200, {}, b"<html>Welcome</html>"))
    assert "begins with http" in fault(address="ftp://127.0.0.1")
    assert "its own box" in fault(address=f"{mock.address}/v1?key=1")
    with serving(model) as other:
        assert "redirects to" in fault((307, {"Location": f"{other.address}/v1/responses"}, b""))
        assert other.keys == []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "could not be reached" in fault(address=f"127.0.0.1:{closed.getsockname()[1]}")
    assert standing(server.api, mock) is None


@pytest.mark.parametrize("rule", ["own_definitions = false", 'provider.base_url = "{address}"'])
async def test_a_site_that_decides_on_the_model_is_not_bypassed(model, monkeypatch, rule):
    with serving(model) as mock:
        rules = policy.read_toml(rule.format(address=mock.address).encode(), policy.Policy)
        monkeypatch.setattr(policy, "refresh", lambda: rules)
        form = endpoint_setup.EndpointForm(mock.address, KEY, MODEL)

        with pytest.raises(Forbidden, match="This site"):
            await endpoint_setup.check(None, None, None, form)
        with pytest.raises(Forbidden, match="This site"):
            endpoint_setup.save(None, None, None, form)

    assert mock.keys == []


@pytest.mark.parametrize("by_policy", [True, False])
async def test_no_server_is_probed_for_an_agent_that_is_not_allowed(
    model, monkeypatch, tmp_path, by_policy
):
    with serving(model, key=KEY) as mock:

        async def check(allowed, name):
            rules = policy.Policy(allowed_agents=allowed if by_policy else None)
            for getter in ("refresh", "current"):
                monkeypatch.setattr(policy, getter, lambda: rules)
            agents = Catalog([tmp_path], None if by_policy else allowed)
            form = endpoint_setup.EndpointForm(mock.address, KEY, name)
            return await endpoint_setup.check(agents, None, None, form)

        for allowed, name in [(["codex"], MODEL), (["codex"], None), (["qwen3-8b"], "other")]:
            with pytest.raises(Forbidden, match="allow"):
                await check(allowed, name)
        assert mock.keys == []

        assert MODEL in (await check(["codex", "qwen3-8b"], None)).models
