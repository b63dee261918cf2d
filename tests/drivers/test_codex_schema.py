"""The Codex driver's source, held to the schema that the installed program prints.

Codex ignores a field that it does not know, so one that is renamed would fail silently.
"""

import ast
import json
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest

from jupyter_agents.agents.drivers import DRIVERS, versions
from jupyter_agents.agents.drivers.codex import driver, errors, goals, items, permissions

SOURCE = [
    node
    for file in Path(driver.__file__).parent.glob("*.py")
    if file.name != "jsonrpc.py"  # The envelope is JSON-RPC's, and not in the schema.
    for node in ast.walk(ast.parse(file.read_text()))
]
# The fields that it uses, by the type that has them. Those of `call("method", {…})` are found.
FIELDS = {
    "InitializeResponse": "userAgent",
    "GetAccountResponse": "requiresOpenaiAuth account",
    "ThreadStartParams": "cwd model modelProvider approvalPolicy approvalsReviewer sandbox config",
    "ThreadResumeParams": "threadId excludeTurns developerInstructions modelProvider config",
    "ThreadForkParams": "threadId excludeTurns developerInstructions modelProvider config",
    "ThreadStartResponse": "thread model",
    "TurnStartParams": "threadId input summary approvalPolicy sandboxPolicy permissions "
    "collaborationMode",
    "CollaborationMode": "mode settings",
    "Settings": "model reasoning_effort developer_instructions",
    "ConfigReadResponse": "config",
    "Config": "model model_reasoning_effort developer_instructions sandbox_workspace_write",
    "SandboxWorkspaceWrite": "writable_roots network_access",
    "ConfigRequirementsReadResponse": "requirements",
    "ConfigRequirements": "allowedApprovalPolicies allowedSandboxModes allowedPermissionProfiles",
    "HooksListEntry": "hooks",
    "HookMetadata": "key currentHash source sourcePath",
    "HookCompletedNotification": "run",
    "HookRunSummary": "status entries sourcePath",
    "HookOutputEntry": "kind text",
    "ThreadGoalSetParams": "threadId status objective",
    "ThreadGoalUpdatedNotification": "threadId goal",
    "ThreadGoal": "status objective",
    "AsyncUserInputQuestion": "title options",
    "ModelListResponse": "data nextCursor",
    "Model": "model displayName supportedReasoningEfforts",
    "ReasoningEffortOption": "reasoningEffort",
    "SkillsListEntry": "skills",
    "SkillMetadata": "name path enabled description",
    "Thread": "id path",
    "ThreadBackgroundTerminal": "itemId processId",
    "TurnCompletedNotification": "threadId turn",
    "Turn": "id status error",
    "TurnError": "message additionalDetails codexErrorInfo",
    "ErrorNotification": "error willRetry",
    "ModelReroutedNotification": "fromModel toModel",
    "WarningNotification": "message",
    "ConfigWarningNotification": "summary path details",
    "AccountRateLimitsUpdatedNotification": "rateLimits",
    "RateLimitSnapshot": "primary secondary",
    "RateLimitWindow": "usedPercent resetsAt",
    "ServerRequestResolvedNotification": "requestId",
    "McpServerStatusUpdatedNotification": "name status error threadId",
    "AgentMessageDeltaNotification": "itemId delta",
    "CommandExecutionOutputDeltaNotification": "itemId delta",
    "ReasoningSummaryTextDeltaNotification": "itemId delta summaryIndex",
    "TurnPlanUpdatedNotification": "plan",
    "TurnPlanStep": "step status",
    "ThreadTokenUsageUpdatedNotification": "threadId turnId tokenUsage",
    "ThreadTokenUsage": "last total modelContextWindow",
    "TokenUsageBreakdown": "inputTokens outputTokens totalTokens",
    "ItemCompletedNotification": "item threadId",
    "ThreadItem": "id type text status command commandActions aggregatedOutput exitCode changes "
    "server tool arguments result error query path questions kind agentThreadId agentPath "
    "receiverThreadIds prompt",
    "FileUpdateChange": "path kind diff",
    "PatchChangeKind": "type move_path",
    "McpToolCallResult": "content",
    "CommandExecutionRequestApprovalParams": "itemId command reason kind networkApprovalContext "
    "cwd additionalPermissions",
    "NetworkApprovalContext": "host",
    "FileChangeRequestApprovalParams": "itemId reason",
    "PermissionsRequestApprovalParams": "permissions reason",
    "McpServerElicitationRequestParams": "serverName message requestedSchema url _meta",
    "ToolRequestUserInputParams": "questions",
    "ToolRequestUserInputQuestion": "id question options isSecret",
    "ToolRequestUserInputOption": "label description",
}
# In `_meta`, in errors, and among the variables that we give it.
UNDESCRIBED = {"tool_params", "codex_approval_kind", "httpStatusCode", "VIRTUAL_ENV"}
UNDESCRIBED |= {"payload", "output", "session_id"}  # of a thread's log


@pytest.fixture(scope="module")
def run_codex(tmp_path_factory):
    home = tmp_path_factory.mktemp("codex")
    options = {"env": {"HOME": str(home)}, "cwd": home, "capture_output": True, "text": True}
    program = DRIVERS["codex"].bundled()
    return home, lambda *words: subprocess.run([program, *words], check=True, **options).stdout


@pytest.fixture(scope="module")
def schema(run_codex):
    home, run = run_codex
    run("app-server", "generate-json-schema", "--experimental", "--out", "schema")
    return json.loads((home / "schema/codex_app_server_protocol.schemas.json").read_text())


@pytest.fixture(scope="module")
def types(schema):
    return schema["definitions"] | schema["definitions"]["v2"]


def variants(kind):
    yield kind
    for variant in kind.get("oneOf", []) + kind.get("anyOf", []):
        yield from variants(variant)


def fields(kind):
    return {name for variant in variants(kind) for name in variant.get("properties", {})}


def words(kind, field=None):
    kinds = [v.get("properties", {}).get(field, {}) if field else v for v in variants(kind)]
    return {word for each in kinds for word in each.get("enum", [])}


def text(node):
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def calls(name):
    return [n for n in SOURCE if isinstance(n, ast.Call) and getattr(n.func, "attr", "") == name]


def test_its_methods_and_their_parameters_exist(types):
    unions = ("ClientRequest", "ServerRequest", "ServerNotification")
    methods = {
        variant["properties"]["method"]["enum"][0]: variant["properties"].get("params")
        for union in unions
        for variant in types[union]["oneOf"]
    }
    named = {text(node) for node in SOURCE if re.fullmatch(r"\w+(/\w+)+", text(node) or "")}
    assert len(named) > 25 and named <= methods.keys()

    written = [c.args for c in calls("call") if text(c.args[0]) and isinstance(c.args[1], ast.Dict)]
    assert len(written) > 5
    for method, params in written:
        named = methods[method.value].get("$ref", "").rpartition("/")[2]
        kind = types[named] if named else {}
        assert set(kind.get("required", [])) <= set(map(text, params.keys)) <= fields(kind)


def test_the_fields_that_it_reads_exist(types):
    for name, used in FIELDS.items():
        assert set(used.split()) <= fields(types[name]), name

    lookups = [n.slice for n in SOURCE if isinstance(n, ast.Subscript) and type(n.ctx) is ast.Load]
    read = set(map(text, lookups + [call.args[0] for call in calls("get")])) - {None}
    assert read - UNDESCRIBED <= set(" ".join(FIELDS.values()).split()), "Add it to FIELDS."


def test_its_words_exist(schema, types):
    assert errors.HTTP_STATUS.keys() <= words(types["CodexErrorInfo"])
    assert items._TITLES.keys() <= words(types["ThreadItem"], "type")
    assert items._ACTIONS.keys() <= words(types["CommandAction"], "type")
    assert goals.NEWS.keys() == words(types["ThreadGoalStatus"])
    for tool in ("CommandExecution", "PatchApply", "McpToolCall", "CollabAgentToolCall", "Turn"):
        assert words(types[f"{tool}Status"]) <= items.STATUS.keys()
    for asking in ("CommandExecution", "FileChange"):
        decisions = words(types[f"{asking}ApprovalDecision"])
        assert {"accept", "acceptForSession", "decline"} <= decisions
    sandboxes = jsonschema.Draft7Validator({**schema, "$ref": "#/definitions/v2/SandboxPolicy"})
    allowed = permissions.Allowed(None, {}, None)
    for approval, name in permissions.CHOICES["auto"]:
        assert approval in words(types["AskForApproval"]) and name in words(types["SandboxMode"])
        sandbox = allowed.for_turn(permissions.Policy(approval, name))["sandboxPolicy"]
        sandboxes.validate(sandbox)
        assert sandbox.keys() <= fields(types["SandboxPolicy"])


def test_the_installed_version_is_a_known_one(run_codex):
    version = tuple(map(int, re.findall(r"\d+", run_codex[1]("--version"))))

    assert versions.CODEX.oldest <= version < versions.CODEX.untried
