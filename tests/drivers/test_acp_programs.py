"""How known ACP agents name calls and models. `make test-others` holds the real ones to this."""

from pathlib import Path

import pytest
from acp import schema

from jupyter_agents.agents.definitions import Definition
from jupyter_agents.agents.drivers.acp import programs
from jupyter_agents.agents.drivers.acp.calls import Calls
from jupyter_agents.agents.drivers.acp.older_models import OlderModels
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
        tool = calls.merge(schema.ToolCallUpdate.model_validate(update), program)
        assert calls.is_own(tool) is own


def test_geminis_models_are_a_picker_and_auto_is_no_model():
    models = OlderModels()
    listed = {"availableModels": [{"modelId": "pro", "name": "Pro"}, 7], "currentModelId": "auto"}
    opened = models.incoming({"id": 1, "result": {"sessionId": "s", "models": listed}})["result"]
    [picker] = schema.NewSessionResponse.model_validate(opened).config_options
    assert (picker.category, [each.value for each in picker.options]) == ("model", ["pro"])

    sent = models.outgoing(
        {"id": 2, "params": {"sessionId": "s", "configId": picker.id, "value": "pro"}}
    )
    assert (sent["method"], sent["params"]["modelId"]) == ("session/set_model", "pro")
    schema.SetSessionConfigOptionResponse.model_validate(
        models.incoming({"id": 2, "result": {}})["result"]
    )

    def answered(picked, *used):
        meta = {"quota": {"model_usage": [{"model": name} for name in used]}}
        return programs.Gemini(LAUNCH).answering_model(picked, meta)

    assert answered("auto", "pro", "auto") == answered("pro", "pro") == "pro"
    assert answered("pro", "pro", "flash") == "flash"
    assert answered("auto", "auto") is answered("pro") is None
