"""Codex, through `codex app-server`. `codex app-server generate-ts` prints its protocol."""

import asyncio
import contextlib
import json
import re

from ....core.version import __version__
from ... import events
from ...definitions import Permissions
from ...events import Notice, Plan, Reasoning, Step, Text, Tool
from ...launch import Launch, Settings
from ...mcp_servers import health, own_tools
from ...processes.json_lines import Json
from .. import advice, versions
from ..base import (
    AgentError,
    Capabilities,
    Command,
    ConversationGone,
    Driver,
    Host,
    Model,
    ToolsFailed,
)
from ..blocks import images
from ..startup import codex, providers
from . import errors, items, notices, usage
from .errors import LOGIN
from .jsonrpc import Peer, RpcError
from .requests import Requests

_PAGES = 20
# What a person has approved runs as it would in their own terminal, so it reaches the project's
# services, and works where the kernel allows no sandbox. `untrusted` asks before every edit and
# every command but plain reads; in `edit` mode we answer for edits inside the project.
_MODES: dict[Permissions, tuple[str, Json]] = {
    "read-only": ("never", {"type": "readOnly", "networkAccess": False}),
    "ask": ("untrusted", {"type": "dangerFullAccess"}),
    "edit": ("untrusted", {"type": "dangerFullAccess"}),
    "auto": ("never", {"type": "dangerFullAccess"}),
}


class Codex(Driver):
    capabilities = Capabilities(steer=True, resume=True)

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self._open: dict[str, Tool] = {}
        self._peer = Peer(self, self._notified, Requests(self, self._open).handlers)
        self._turn: str | None = None
        self._started = asyncio.Event()
        self._ended: asyncio.Future[Json] | None = None
        self._default_model = ""
        self._efforts: dict[str, str] = {}
        self._untold: list[str] = []  # context that came with `/compact`, which takes none
        self._skills: dict[str, str] = {}  # their files, by name
        self._streamed: set[str] = set()
        self._warned: set[str] = set()  # Codex repeats itself with each reply.
        self._meter = usage.Meter()
        self._mcp = {n: health.McpStatus(n, "starting") for n in launch.definition.mcp_servers}

    async def start(self) -> None:
        launch = self.launch
        config = [
            f"--config={key}={json.dumps(value)}" for key, value in codex.flags(launch).items()
        ]
        await self.spawn(["app-server", *config], providers.codex_environment(launch))
        self.background.start(self._peer.listen())
        client = {"name": "jupyter_agents", "title": "jupyter-agents", "version": __version__}
        try:
            hello = await self._peer.call(
                "initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}}
            )
        except AgentError as error:
            raise versions.CODEX.explain(self, error) from None
        versions.CODEX.check(self, hello.get("userAgent"))
        await self.process.send({"method": "initialized"})
        account = await self._peer.call("account/read", {})
        if account["requiresOpenaiAuth"] and not account.get("account"):
            raise AgentError(f"{self.title} is not signed in. {advice.sign_in(launch, LOGIN)}")
        try:
            thread = await self._open_thread()
        except (RpcError, ConversationGone) as error:
            if re.search(rf"MCP servers failed.*\b{own_tools.SERVER}: ", str(error)):
                raise ToolsFailed(str(error)) from None
            raise
        self.conversation = thread["thread"]["id"]
        await asyncio.gather(self._list_models(thread["model"]), self._list_commands())

    async def _open_thread(self) -> Json:
        launch, definition = self.launch, self.launch.definition
        # Each turn sets its own permissions. A thread that opens with more makes Codex mark the
        # folder as trusted in the person's own settings.
        params: Json = {
            "cwd": str(launch.cwd),
            "model": definition.model,
            "approvalPolicy": "never",
            "approvalsReviewer": "user",
            "sandbox": "read-only",
            "developerInstructions": own_tools.with_outbox(definition.instructions, launch.outbox),
            "config": {
                # The session waits for the others, and goes on without one that fails.
                f"mcp_servers.{name}": {**server, "required": name == own_tools.SERVER}
                for name, server in codex.mcp_servers(definition).items()
            },
        }
        if definition.provider:
            params["modelProvider"] = providers.codex_name(definition.provider)
        if launch.conversation is None:
            return await self._peer.call("thread/start", params)
        try:
            return await self._peer.call(
                "thread/fork" if launch.fork else "thread/resume",
                {**params, "threadId": launch.conversation, "excludeTurns": True},
            )
        except RpcError as error:
            raise ConversationGone(str(error)) from None

    async def _list_models(self, current: str) -> None:
        self._default_model = current
        offered, cursor = [], None
        with contextlib.suppress(RpcError):
            for _ in range(_PAGES):
                page = await self._peer.call("model/list", {"cursor": cursor})
                offered += page["data"]
                if not (cursor := page.get("nextCursor")):
                    break
        for model in offered:
            efforts = [effort["reasoningEffort"] for effort in model["supportedReasoningEfforts"]]
            name = model["model"]
            self.models.append(Model(name, model["displayName"], efforts, name == current))
            self._efforts[name] = model["defaultReasoningEffort"]
        if current not in self._efforts:
            self.models.insert(0, Model(current, current, [], True))

    async def _list_commands(self) -> None:
        self.commands.append(Command("compact", "Summarize the conversation to make room"))
        with contextlib.suppress(RpcError):
            listed = await self._peer.call("skills/list", {"cwds": [str(self.launch.cwd)]})
            for entry in listed["data"]:
                for skill in entry["skills"]:
                    if skill["enabled"] and skill["name"] not in ("compact", *self._skills):
                        self._skills[skill["name"]] = skill["path"]
                        self.commands.append(Command(skill["name"], skill["description"]))

    def _input(self, blocks: list[str]) -> list[Json]:
        """Codex's own interface reads `/name`, so here the driver must."""
        given = [{"type": "localImage", "path": str(image.path)} for image in images(blocks)]
        given += [{"type": "text", "text": block} for block in blocks]
        if (name := self.command_in(blocks) or "") in self._skills:
            return [{"type": "skill", "name": name, "path": self._skills[name]}, *given]
        return given

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        approval, sandbox = _MODES[settings.permissions]
        model = settings.model or self._default_model
        # An effort stays until another is given, so going back to the default must name it.
        effort = settings.effort or (self._efforts.get(model) if self.settings.effort else None)
        self.settings = settings
        self._ended = asyncio.get_running_loop().create_future()
        blocks, compact = [*self._untold, *blocks], blocks[-1].strip() == "/compact"
        self._untold = blocks[:-1] if compact else []
        try:
            if compact:
                await self._peer.call("thread/compact/start", {"threadId": self.conversation})
            else:
                await self._peer.call(
                    "turn/start",
                    {
                        "threadId": self.conversation,
                        "input": self._input(blocks),
                        "model": model,
                        "effort": effort,
                        "summary": "auto",
                        "approvalPolicy": approval,
                        "sandboxPolicy": sandbox,
                    },
                )
            turn = await self.while_alive(self._ended)
            if turn["status"] == "interrupted":
                await self._end_commands()
        finally:
            self._turn = self._ended = None
            for state in (self._started, self._streamed, self._open):
                state.clear()
        if turn["status"] == "failed":
            raise AgentError(errors.explain(self.launch, turn.get("error")))

    async def steer(self, blocks: list[str]) -> bool:
        try:
            await self._peer.call(
                "turn/steer",
                {
                    "threadId": self.conversation,
                    "expectedTurnId": self._turn,
                    "input": self._input(blocks),
                },
            )
        except RpcError:
            return False
        return True

    async def interrupt(self) -> None:
        await self._started.wait()
        with contextlib.suppress(RpcError):  # The turn may have just ended by itself.
            await self._peer.call(
                "turn/interrupt", {"threadId": self.conversation, "turnId": self._turn}
            )

    async def _end_commands(self) -> None:
        """Codex leaves an interrupted turn's commands running. Earlier turns' jobs stay."""
        thread = {"threadId": self.conversation}
        with contextlib.suppress(RpcError):
            for running in (await self._peer.call("thread/backgroundTerminals/list", thread))[
                "data"
            ]:
                if running["itemId"] in self._open:
                    target = {**thread, "processId": running["processId"]}
                    await self._peer.call("thread/backgroundTerminals/terminate", target)

    def _notified(self, method: str, params: Json) -> None:
        emit = self.host.emit
        if method == "turn/started":
            self._meter.started(params)
        if method == "thread/tokenUsage/updated":
            if spent := self._meter.read(params, self.conversation):
                emit(spent)
        elif method == "mcpServer/startupStatus/updated":
            self._mcp_changed(params)
        elif method in notices.METHODS:
            for text in notices.warnings(method, params):
                if isinstance(text, str) and text not in self._warned:
                    self._warned.add(text)
                    emit(Notice("warning", text))
        elif method == "serverRequest/resolved":
            self._peer.withdraw(params["requestId"])
        elif method in ("item/started", "item/completed"):
            self._item(params, done=method == "item/completed")
        elif method == "item/commandExecution/outputDelta":
            emit(events.ToolOutput(params["itemId"], params["delta"]))
        elif params.get("threadId") != self.conversation or self._ended is None:
            return  # Of a sub-agent, only the tool calls show.
        elif method == "turn/started":
            self._turn = params["turn"]["id"]
            self._started.set()
        elif method == "turn/completed" and not self._ended.done():
            self._ended.set_result(params["turn"])
        elif method in ("item/agentMessage/delta", "item/plan/delta"):
            self._streamed.add(params["itemId"])
            emit(Text(params["delta"], params["itemId"]))
        elif method in ("item/reasoning/summaryTextDelta", "item/reasoning/textDelta"):
            emit(Reasoning(params["delta"], f"{params['itemId']}/{params.get('summaryIndex')}"))
        elif method == "turn/plan/updated":
            states: Json = {"inProgress": "in_progress", "completed": "completed"}
            emit(
                Plan([Step(s["step"], states.get(s["status"], "pending")) for s in params["plan"]])
            )
        elif method == "model/rerouted":
            models = f"{params['toModel']} answers in place of {params['fromModel']}"
            emit(Notice("warning", f"By the provider's choice, {models}."))
        elif method == "error" and params["willRetry"]:
            emit(Notice("warning", f"The model did not answer. {params['error']['message']}"))

    def _mcp_changed(self, params: Json) -> None:
        """Asking with `mcpServerStatus/list` would start every server a second time."""
        if self.conversation and params.get("threadId") not in (None, self.conversation):
            return
        name, states = params["name"], {"starting": "starting", "ready": "connected"}
        self._mcp[name] = health.status(
            name,
            states.get(params["status"], "failed"),
            params.get("error"),
            self.launch.definition,
        )

    async def mcp_servers(self) -> list[health.McpStatus]:
        return list(self._mcp.values())

    def _item(self, params: Json, done: bool) -> None:
        item = params["item"]
        if item["type"] in ("agentMessage", "plan"):
            ours = params["threadId"] == self.conversation
            if done and ours and item["id"] not in self._streamed:
                self.host.emit(Text(item["text"], item["id"]))
        elif tool := items.tool(item, done, self.path):
            if done:
                self._open.pop(tool.call, None)
            else:
                self._open[tool.call] = tool
            if tool.kind == "edit" and tool.status == "completed":
                self.report_edits(tool.paths)
            self.host.emit(tool)
