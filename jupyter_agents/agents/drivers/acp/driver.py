"""Any agent that speaks the Agent Client Protocol."""

import asyncio
import json
import os
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, TypeVar, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from ....core.text import one_line
from ....core.version import __version__
from ...events import (
    ALLOW,
    ALWAYS,
    REJECT,
    Notice,
    Option,
    Plan,
    Reasoning,
    Request,
    Step,
    Text,
    Tool,
)
from ...launch import Launch, Settings
from ...mcp_servers import own_tools
from .. import advice
from ..base import (
    AgentError,
    Capabilities,
    Command,
    ConversationGone,
    Driver,
    Finished,
    Host,
    Model,
)
from ..blocks import images
from . import programs
from .calls import Calls
from .transport import Transport
from .usage import Meter

T = TypeVar("T")

AUTH_REQUIRED = -32000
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
        self._program = programs.named(Path(launch.command[0]).name)(launch)
        self._calls = Calls(self.path)
        self._always: set[tuple[str, ...]] = set()  # what a person allowed for this runtime
        self._asking: set[asyncio.Task[Any]] = set()
        self._pickers: dict[str | None, schema.SessionConfigOptionSelect] = {}
        self._picked: dict[str, str] = {}
        self._meter = Meter(resumed=bool(launch.conversation))
        self._takes_images = False
        self._answered = False  # in this turn
        self._cut_subagent = False

    @property
    def agent(self) -> ClientSideConnection:
        assert self._agent
        return self._agent

    async def start(self) -> None:
        launch = self.launch
        await self.spawn(*self._program.start())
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
        self._meet(hello.agent_info)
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

    def _meet(self, info: schema.Implementation | None) -> None:
        if info:
            if type(self._program) is programs.Program:
                self._program = programs.named(info.name)(self.launch)
                if isinstance(self._program, programs.OpenCode):  # It would ask about nothing.
                    raise AgentError(
                        "OpenCode follows the permission mode only when its command is named "
                        "`opencode`. Start it directly, or through a script of that name."
                    )
            name = self._program.title or info.title or info.name
            self.program = one_line(f"{name} {info.version}", 200)

    async def stop(self) -> None:
        await super().stop()
        if self._agent:
            await self._agent.close()

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        assert self.conversation
        self.settings = settings
        await self._pick("model", settings.model or self._program.model)
        await self._pick("thought_level", settings.effort)
        if self.command_in(blocks):  # Agents look for a command at the very start.
            blocks = [blocks[-1], *blocks[:-1]]
        elif self._instructions:  # Most agents have no other place for them.
            blocks, self._instructions = [self._instructions, *blocks], None
        self._in_turn, self._answered, meta = True, False, None
        self._transport.undelivered = 0  # The library drops an update that it cannot read.
        try:
            content: list[Any] = [schema.TextContentBlock(type="text", text=b) for b in blocks]
            content += [
                schema.ImageContentBlock(type="image", data=image.data, mime_type=image.type)
                for image in (images(blocks) if self._takes_images else [])
            ]
            reply = await self._call(self.agent.prompt(self.conversation, content))
            meta = reply.field_meta
        finally:
            self._in_turn = False
            if self._answered or self._calls.tools:
                self.host.answered_by(self._program.answering_model(self._model_now, meta or {}))
            self._calls.clear()
        if spent := self._meter.turn(self._transport.turn_usage):
            self.host.emit(spent)
        if text := advice.CUT_SHORT.get(reply.stop_reason):
            self.host.emit(Notice("warning", text))
        if self._cut_subagent:
            # OpenCode goes on aborting after it has answered, and would abort the next prompt too.
            raise Finished(f"{self.title} was stopped with its sub-agent.")

    async def interrupt(self) -> None:
        assert self.conversation
        calls = self._calls.tools.values()
        self._cut_subagent = any(
            call.kind == "agent" and call.status == "running" for call in calls
        )
        await self._call(self.agent.cancel(self.conversation))
        for asking in self._asking:
            asking.cancel()

    def _said(self, text: str, message: str | None, kind: type[Text] = Text) -> None:
        if self._in_turn:
            self._answered = True
            self.host.emit(kind(text, message or str(len(self._calls.tools))))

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
            self._show(update)
        elif isinstance(update, schema.AgentPlanUpdate):
            self.host.emit(Plan([Step(entry.content, entry.status) for entry in update.entries]))

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        tool = self._show(tool_call)
        offered = [Option(option.option_id, option.name, option.kind) for option in options]
        allow = next((o for o in offered if o.kind == "allow_once"), None)
        reject = next((o for o in offered if o.kind == "reject_once"), None)
        own, reading = self._calls.is_own(tool), tool.kind in ("read", "search")
        if self.settings.permissions == "read-only" and not (reading or own):
            chosen = reject or next((o for o in offered if o.kind == "reject_always"), None)
        elif allow and (own or self._goes_ahead(tool)):
            chosen = allow
        elif allow and reject and not self._program.keeps_always:
            answer = await self._ask(tool, [ALLOW, ALWAYS, REJECT])
            if answer == ALWAYS:
                self._always.add(_likeness(tool))
            chosen = answer and (reject if answer == REJECT else allow)
        else:
            chosen = await self._ask(tool, offered)
        if chosen is None:
            return _CANCELLED
        if chosen.kind.startswith("reject"):
            tool.status = "declined"
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.id)
        return schema.RequestPermissionResponse(outcome=outcome)

    def _goes_ahead(self, tool: Tool) -> bool:
        if self.must_ask(tool.command):
            return False
        if self.settings.permissions == "auto" or _likeness(tool) in self._always:
            return True
        if tool.kind == "read" and self._program.asks_about_reads:
            return not any(map(os.path.isabs, tool.paths))
        return tool.kind == "edit" and self.may_edit(tool.paths)

    def _show(self, update: Any) -> Tool:
        tool = self._calls.merge(update, self._program)
        if not self._calls.is_own(tool):
            if tool.kind == "edit" and tool.status == "completed":
                self.report_edits(tool.paths)
            self.host.emit(tool)
        return tool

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
            current = self._program.model or picker.current_value
            self.models = [
                Model(choice.value, choice.name, efforts, choice.value == current)
                for choice in _choices(picker)
            ]
            if not any(model.default for model in self.models):
                self.models.insert(0, Model(current, current, efforts, True))

    @property
    def _model_now(self) -> str | None:
        picker = self._pickers.get("model")
        return self._picked.get("model", picker.current_value if picker else None)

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
            if name in self._program.given:
                continue
            if refusal := self._program.refusal(bool(server.command)):
                self.withheld[name] = refusal
                if name == own_tools.SERVER:
                    self.host.emit(own_tools.missing(refusal))
            elif server.command:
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


def _likeness(tool: Tool) -> tuple[str, ...]:
    """What "Always allow" covers: the same command, edits of the same files, or the same call."""
    if tool.kind == "edit" and tool.paths:
        return tool.kind, *tool.paths
    return (tool.kind, tool.command) if tool.command else (tool.kind, tool.title, tool.detail or "")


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
