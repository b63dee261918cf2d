"""Any agent that speaks the Agent Client Protocol."""

import asyncio
import json
import shlex
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, TypeVar, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from ....core.version import __version__
from ... import patches, variables
from ...events import Notice, Option, Plan, Reasoning, Request, Step, Text, Tool, ToolKind
from ...launch import Launch, Settings
from ...mcp_servers import own_tools
from .. import advice
from ..base import AgentError, Capabilities, Command, ConversationGone, Driver, Host, Model
from ..blocks import images
from ..startup import opencode
from .transport import Transport
from .usage import Meter

T = TypeVar("T")

AUTH_REQUIRED = -32000
_KINDS: dict[str, ToolKind] = {
    "execute": "command",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "read": "read",
    "search": "search",
    "fetch": "fetch",
}
# The agent uses its own file and terminal tools, so we offer none.
_OFFERED = schema.ClientCapabilities(
    session=schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities())
)
_CANCELLED = schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


class Refused(AgentError):
    """The agent answered a call with an error."""


class Acp(Driver):
    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self._agent: ClientSideConnection | None = None
        self._in_turn = False
        self._instructions = launch.definition.instructions
        self._tools: dict[str, Tool] = {}
        self._asking: set[asyncio.Task[Any]] = set()
        self._pickers: dict[str | None, schema.SessionConfigOptionSelect] = {}
        self._picked: dict[str, str] = {}
        self._meter = Meter(resumed=bool(launch.conversation))
        self._takes_images = False
        self._model = launch.definition.model

    @property
    def agent(self) -> ClientSideConnection:
        assert self._agent
        return self._agent

    async def start(self) -> None:
        launch = self.launch
        env = variables.with_provider(launch.definition, launch.env)
        if Path(launch.command[0]).name == "opencode":
            # OpenCode must ask about everything, so that the session's permission mode can decide.
            env = opencode.environment(launch, {"permission": opencode.PERMISSIONS["ask"]})
            self._model = opencode.model(launch, self._model)
        await self.spawn([], env)
        self._transport = Transport(self.process, self._said)
        self._agent = ClientSideConnection(cast(acp.Client, self), self._transport)
        client = schema.Implementation(name="jupyter-agents", version=__version__)
        hello = await self._call(self.agent.initialize(acp.PROTOCOL_VERSION, _OFFERED, client))
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            older = (
                "the agent" if hello.protocol_version < acp.PROTOCOL_VERSION else "jupyter-agents"
            )
            raise AgentError(
                f"It speaks version {hello.protocol_version} of the Agent Client Protocol, and "
                f"jupyter-agents speaks version {acp.PROTOCOL_VERSION}. Update {older}."
            )
        can = hello.agent_capabilities or schema.AgentCapabilities()
        resumes = bool(can.session_capabilities and can.session_capabilities.resume)
        self.capabilities = Capabilities(resume=resumes or bool(can.load_session))
        self._takes_images = bool(can.prompt_capabilities and can.prompt_capabilities.image)
        http = bool(can.mcp_capabilities and can.mcp_capabilities.http)
        where: dict[str, Any] = {"cwd": str(launch.cwd), "mcp_servers": self._mcp_servers(http)}
        opened: Any
        if launch.conversation is None:
            opened = await self._call(self.agent.new_session(**where))
            self.conversation = opened.session_id
        elif launch.fork or not self.capabilities.resume:
            raise ConversationGone("This agent cannot continue a conversation.")
        else:
            resume = self.agent.resume_session if resumes else self.agent.load_session
            try:
                opened = await self._call(resume(session_id=launch.conversation, **where))
            except Refused as error:
                raise ConversationGone(str(error)) from None
            self.conversation, self._instructions = launch.conversation, None
        self._read_pickers(opened.config_options or [])

    async def stop(self) -> None:
        await super().stop()
        if self._agent:
            await self._agent.close()

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        assert self.conversation
        self.settings = settings
        await self._pick("model", settings.model or self._model)
        await self._pick("thought_level", settings.effort)
        if self.command_in(blocks):  # Agents look for a command at the very start.
            blocks = [blocks[-1], *blocks[:-1]]
        elif self._instructions:  # Most agents have no other place for them.
            blocks, self._instructions = [self._instructions, *blocks], None
        self._in_turn = True
        self._transport.undelivered = 0  # The library drops an update that it cannot read.
        try:
            content: list[Any] = [schema.TextContentBlock(type="text", text=b) for b in blocks]
            content += [
                schema.ImageContentBlock(type="image", data=image.data, mime_type=image.type)
                for image in (images(blocks) if self._takes_images else [])
            ]
            reply = await self._call(self.agent.prompt(self.conversation, content))
        finally:
            self._in_turn = False
            self._tools.clear()
        if spent := self._meter.turn(self._transport.turn_usage):
            self.host.emit(spent)
        if text := advice.CUT_SHORT.get(reply.stop_reason):
            self.host.emit(Notice("warning", text))

    async def interrupt(self) -> None:
        assert self.conversation
        await self._call(self.agent.cancel(self.conversation))
        for asking in self._asking:
            asking.cancel()

    def _said(self, text: str, message: str | None, kind: type[Text] = Text) -> None:
        if self._in_turn:
            self.host.emit(kind(text, message or str(len(self._tools))))

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self._transport.undelivered = max(self._transport.undelivered - 1, 0)
        if isinstance(update, schema.AvailableCommandsUpdate):
            self.commands[:] = [
                Command(command.name, command.description, _hint(command.input))
                for command in update.available_commands
            ]
        elif isinstance(update, schema.ConfigOptionUpdate):  # Such as a fallback to another model.
            chosen = {
                o.category: o.current_value for o in update.config_options if o.type == "select"
            }
            self._picked |= {category: value for category, value in chosen.items() if category}
        elif isinstance(update, schema.UsageUpdate):
            if (used := self._meter.context(update)).cost or self._in_turn:
                self.host.emit(used)
        elif isinstance(update, schema.SessionUpdateTokenUsage):
            self.host.emit(self._meter.call(update.usage))
        if not self._in_turn:
            return  # Loading a conversation replays it, and the transcript has that already.
        if isinstance(update, schema.AgentMessageChunk | schema.AgentThoughtChunk):
            kind = Text if isinstance(update, schema.AgentMessageChunk) else Reasoning
            self._said(_markdown(update.content), update.message_id, kind)
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            if not _is_own(tool := self._merge(update)):
                self.host.emit(tool)
        elif isinstance(update, schema.AgentPlanUpdate):
            self.host.emit(Plan([Step(entry.content, entry.status) for entry in update.entries]))

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        tool = self._merge(tool_call)
        if not (own := _is_own(tool)):
            self.host.emit(tool)
        offered = [Option(option.option_id, option.name, option.kind) for option in options]
        mode, reading = self.settings.permissions, tool.kind in ("read", "search")
        if mode == "read-only" and not (reading or own):
            chosen = next((o for o in offered if o.kind.startswith("reject")), None)
        elif own or mode == "auto" or (tool.kind == "edit" and self.may_edit(tool.paths)):
            chosen = next((o for o in offered if o.kind == "allow_once"), None)
            chosen = chosen or await self._ask(tool, offered)
        else:
            chosen = await self._ask(tool, offered)
        if chosen is None:
            return _CANCELLED
        if chosen.kind.startswith("reject"):
            self._tools[tool.call].status = "declined"
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def _ask(self, tool: Tool, options: list[Option]) -> Option | None:
        """None when the turn is interrupted: the protocol still wants an answer then."""
        if not options:
            return None
        request = Request(
            "approval",
            "Run this command?" if tool.command else tool.title,
            options,
            detail=tool.detail,
            command=tool.command,
            patches=tool.patches,
            call=tool.call,
        )
        asking = self.background.start(self.host.ask(request))
        self._asking.add(asking)
        try:
            await asyncio.wait([asking])
        finally:
            self._asking.remove(asking)
            asking.cancel()
        return None if asking.cancelled() else asking.result().options[0]

    def _merge(self, update: Any) -> Tool:
        """An update holds only the fields that changed."""
        call = update.tool_call_id
        tool = self._tools.setdefault(call, Tool(call, "other", "Tool", "running"))
        tool.title = update.title or tool.title
        tool.kind = _KINDS.get(update.kind, tool.kind)
        if update.status in ("completed", "failed") and tool.status != "declined":
            tool.status = update.status
        if given := update.raw_input:
            command = given.get("command") if isinstance(given, dict) else None
            if isinstance(command, list):
                command = shlex.join(map(str, command))
            tool.command = command if isinstance(command, str) else None
            plain = tool.command or tool.kind == "edit"
            tool.detail = None if plain else json.dumps(given, indent=2, ensure_ascii=False)
        content = update.content or []
        if edits := [c for c in content if isinstance(c, schema.FileEditToolCallContent)]:
            tool.patches = [
                patches.between(self.path(edit.path), edit.old_text or "", edit.new_text)
                for edit in edits
            ]
        if said := [c.content for c in content if isinstance(c, schema.ContentToolCallContent)]:
            tool.output = "\n".join(block.text for block in said if block.type == "text")
        named = [self.path(place.path) for place in (*(update.locations or []), *edits)]
        tool.paths = list(dict.fromkeys([*tool.paths, *named]))
        if tool.kind == "edit" and tool.status == "completed":
            self.report_edits(tool.paths)
        return tool

    async def _call(self, call: Awaitable[T]) -> T:
        try:
            return await self.while_alive(call)
        except acp.RequestError as error:
            cause = f"{error} {json.dumps(error.data)}" if error.data else str(error)
            if error.code == AUTH_REQUIRED:
                raise AgentError(
                    f"{self.title} is not signed in. Sign in with its own command in a terminal, "
                    f"then restart this session.\n{cause}"
                ) from None
            raise Refused(f"{self.title}: {cause}") from None
        except (ConnectionError, ValueError) as error:
            raise await self.failure(error) from None

    def _read_pickers(self, options: list[Any]) -> None:
        self._pickers = {o.category: o for o in options if o.type == "select"}
        efforts = [choice.value for choice in _choices(self._pickers.get("thought_level"))]
        if picker := self._pickers.get("model"):
            current = self._model or picker.current_value
            self.models = [
                Model(choice.value, choice.name, efforts, choice.value == current)
                for choice in _choices(picker)
            ]

    async def _pick(self, category: str, value: str | None) -> None:
        if (picker := self._pickers.get(category)) and self.conversation:
            value = value or picker.current_value
            if value != self._picked.get(category, picker.current_value):
                await self._call(self.agent.set_config_option(picker.id, self.conversation, value))
                self._picked[category] = value

    def _mcp_servers(self, http: bool) -> list[Any]:
        servers: list[Any] = []
        for name, server in self.launch.definition.mcp_servers.items():
            if name == own_tools.SERVER and not http:
                server = own_tools.over_stdio(server, self.launch.place.python)
            if server.command:
                program, *args = server.command
                env = [schema.EnvVariable(name=k, value=v) for k, v in server.env.items()]
                servers.append(
                    schema.McpServerStdio(name=name, command=program, args=args, env=env)
                )
            elif not http:  # The protocol forbids it, and some agents would not start.
                self.withheld[name] = "It takes no MCP server by `url`. Give this one a `command`."
            elif server.url:
                headers = [schema.HttpHeader(name=k, value=v) for k, v in server.headers.items()]
                servers.append(
                    schema.HttpMcpServer(type="http", name=name, url=server.url, headers=headers)
                )
        return servers


def _hint(given: Any) -> str | None:
    return getattr(getattr(given, "root", given), "hint", None)


def _is_own(tool: Tool) -> bool:
    return tool.kind == "other" and not tool.command and own_tools.is_call(tool.title)


def _choices(picker: Any) -> list[Any]:
    """A picker's options, which may come in groups."""
    entries = picker.options if picker else []
    return [choice for entry in entries for choice in getattr(entry, "options", [entry])]


def _markdown(block: Any) -> str:
    if block.type == "image":
        return f"\n\n![Image](data:{block.mime_type};base64,{block.data})\n\n"
    if block.type == "resource_link":
        return f"[{block.name}](<{block.uri}>)"
    return str(getattr(block, "text", ""))
