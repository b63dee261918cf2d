"""How known ACP agents name calls and models. `make test-others` holds the real ones to this."""

import json
from pathlib import Path

import msgspec
import pytest
from acp import schema

from jupyter_agents.agents.definitions import Definition
from jupyter_agents.agents.drivers.acp import programs, protocol
from jupyter_agents.agents.drivers.acp.calls import Calls
from jupyter_agents.agents.drivers.acp.pickers import Pickers
from jupyter_agents.agents.launch import Launch, Settings

LAUNCH = Launch(Definition("acp", command=["x"]), ["x"], {}, Path("/p"), Path("/p"), Settings())
OURS = "jupyter_agents-run_code"


def goose(extension, tool):
    return {"_meta": {"goose": {"toolCall": {"extensionName": extension, "toolName": tool}}}}


@pytest.mark.parametrize(
    ("name", "own", "first"),
    [
        ("gemini", True, {"toolCallId": "mcp_jupyter_agents_run_code__1", "kind": "other"}),
        ("gemini", False, {"toolCallId": "mcp_papers_run_code__1", "kind": "other"}),
        ("gemini", False, {"title": "jupyter_agents_run_code", "kind": "execute"}),
        ("copilot", True, {"title": OURS, "kind": "execute"}),
        ("copilot", False, {"title": OURS, "kind": "other", "rawInput": {"description": OURS}}),
        ("goose", True, goose("jupyter_agents", "jupyter_agents__run_code")),
        ("goose", False, {"title": "jupyter_agents_run_code", **goose("developer", "shell")}),
    ],
)
def test_our_calls_are_known_from_their_start_and_nothing_passes_for_one(name, own, first):
    calls, program = Calls(str), programs.named(name)(LAUNCH)
    first = {"toolCallId": "1", "title": "run_code(code: 1)", **first}
    asking = {"toolCallId": first["toolCallId"], "title": "run_code", "kind": "other"}
    for update in (first, asking):
        tool = calls.merge(protocol.read(update, protocol.CallUpdate), program)
        assert calls.is_own(tool) is own


def test_geminis_models_are_a_picker_and_auto_is_no_model():
    listed = {"availableModels": [{"modelId": "pro", "name": "Pro"}, 7], "currentModelId": "auto"}
    pickers = Pickers()
    pickers.open(protocol.read({"sessionId": "s", "models": listed}, protocol.NewSession))
    assert [(each.id, each.default) for each in pickers.models(None)] == [
        ("auto", True),
        ("pro", False),
    ]
    assert (pickers.to_pick("model", None), pickers.to_pick("model", "pro")) == (None, "pro")
    assert pickers.request("model", "pro") == ("session/set_model", {"modelId": "pro"})

    def answered(picked, *used):
        meta = {"quota": {"model_usage": [{"model": name} for name in used]}}
        return programs.Gemini(LAUNCH).answering_model(picked, meta)

    assert answered("auto", "pro", "auto") == answered("pro", "pro") == "pro"
    assert answered("pro", "pro", "flash") == "flash"
    assert answered("auto", "auto") is answered("pro") is None


def test_a_change_of_model_that_overtakes_the_sessions_opening_holds():
    def options(value):
        picker = {"id": "m", "type": "select", "category": "model", "options": []}
        return protocol.read(
            {"configOptions": [picker | {"currentValue": value}]}, protocol.Options
        )

    pickers = Pickers()
    pickers.changed(options("small"))
    pickers.open(options("large"))
    assert (pickers.picked["model"], pickers.to_pick("model", None)) == ("small", "large")


def test_negative_tokens_are_left_out_and_the_rest_is_counted():
    def usage(**given):
        return protocol.read({"usage": given}, protocol.Ending).usage

    assert usage(totalTokens=-5) is None
    assert usage(totalTokens=9, outputTokens=-5) == protocol.Tokens(total_tokens=9)


def test_what_cannot_be_read_of_a_call_is_left_out():
    given = {"toolCallId": "1", "title": 7, "locations": [{"path": "a"}, 7], "content": None}
    call = protocol.read(given, protocol.CallUpdate)
    assert (call.title, [each.path for each in call.locations], call.content) == (None, ["a"], [])
    with pytest.raises(msgspec.ValidationError):
        protocol.read({"title": "No id"}, protocol.CallUpdate)


def test_all_that_we_send_fits_the_protocols_schema(server, folder):
    name = server.define_fake("fake-checked", "http", "resumable")
    chat = server.api.start(name, cwd=folder.name)
    chat.wait_for("idle")
    chat.configure(model="large")
    show = "open('heard.jsonl', 'a').write(''.join(heard))"
    chat.run(f"ask(); {show}", answer="allow_once")
    chat.do("stop")
    chat.run(show)

    models = {
        "initialize": schema.InitializeRequest,
        "session/new": schema.NewSessionRequest,
        "session/load": schema.LoadSessionRequest,
        "session/set_config_option": schema.SetSessionConfigOptionSelectRequest,
        "session/prompt": schema.PromptRequest,
        None: schema.RequestPermissionResponse,
    }
    sent = [json.loads(line) for line in (folder / "heard.jsonl").read_text().splitlines()]
    assert {message.get("method") for message in sent} == set(models)
    for message in sent:
        given = message.get("params") or message["result"]
        understood = models[message.get("method")].model_validate(given)
        assert understood.model_dump(by_alias=True, exclude_unset=True) == given
        assert message["jsonrpc"] == "2.0"
