"""Any agent that speaks the Agent Client Protocol."""

import asyncio
import os
from pathlib import Path
from typing import Any, TypeVar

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
from ...processes.json_lines import Json
from .. import advice
from ..base import (
    MALFORMED,
    AgentError,
    Capabilities,
    Command,
    ConversationGone,
    Driver,
    Finished,
    Host,
)
from ..blocks import images
from ..jsonrpc import Peer, RpcError
from . import programs, protocol
from .calls import Calls
from .pickers import Pickers
from .pieces import Pieces
from .protocol import read
from .usage import Meter

T = TypeVar("T")

# The agent uses its own file and terminal tools, so we offer none.
_OFFERED: Json = {
    "fs": {"readTextFile": False, "writeTextFile": False},
    "terminal": False,
    "session": {"tokenUsage": {}},
}


class Acp(Driver):
    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        handlers = {"session/request_permission": self._permit}
        self._peer = Peer(self, self._notified, handlers, strict=True)
        self._pieces = Pieces(self._said)
        self._in_turn = False
        self._instructions = launch.definition.instructions
        self._program = programs.named(Path(launch.command[0]).name)(launch)
        self._calls = Calls(self.path)
        self._always: set[tuple[str, ...]] = set()  # what a person allowed for this runtime
        self._asking: set[asyncio.Task[Any]] = set()
        self._pickers = Pickers()
        self._meter = Meter(resumed=bool(launch.conversation))
        self._takes_images = False
        self._answered = False  # in this turn
        self._cut_subagent = False

    async def start(self) -> None:
        launch = self.launch
        await self.spawn(*self._program.start())
        self.background.start(self._peer.listen())
        client = {"name": "jupyter-agents", "version": __version__}
        hello = await self._call(
            "initialize",
            protocol.Hello,
            protocolVersion=protocol.VERSION,
            clientCapabilities=_OFFERED,
            clientInfo=client,
        )
        if hello.protocol_version != protocol.VERSION:
            older = "the agent" if hello.protocol_version < protocol.VERSION else "jupyter-agents"
            raise AgentError(
                f"It speaks version {hello.protocol_version} of the Agent Client Protocol, and "
                f"jupyter-agents speaks version {protocol.VERSION}. Update {older}."
            )
        self._meet(hello.agent_info)
        can = hello.agent_capabilities
        resumes = isinstance(can.session_capabilities.get("resume"), dict)
        self.capabilities = Capabilities(resume=resumes or can.load_session)
        self._takes_images = can.prompt_capabilities.get("image") is True
        servers = self._mcp_servers(can.mcp_capabilities.get("http") is True)
        where: Json = {"cwd": str(launch.cwd), "mcpServers": servers}
        opened: protocol.Options
        if launch.conversation is None:
            opened = new = await self._call("session/new", protocol.NewSession, **where)
            self.conversation = new.session_id
        elif launch.fork or not self.capabilities.resume:
            raise ConversationGone("This agent cannot continue a conversation.")
        else:
            resume = "session/resume" if resumes else "session/load"
            try:
                opened = await self._call(
                    resume, protocol.Options, sessionId=launch.conversation, **where
                )
            except RpcError as error:
                raise ConversationGone(str(error)) from None
            self.conversation, self._instructions = launch.conversation, None
        self._pickers.open(opened)
        self.models = self._pickers.models(self._program.model)

    def _meet(self, info: protocol.Program | None) -> None:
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

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        assert self.conversation
        self.settings = settings
        await self._pick("model", settings.model or self._program.model)
        await self._pick("thought_level", settings.effort)
        if self.command_in(blocks):  # Agents look for a command at the very start.
            blocks = [blocks[-1], *blocks[:-1]]
        elif self._instructions:  # Most agents have no other place for them.
            blocks, self._instructions = [self._instructions, *blocks], None
        content: list[Json] = [{"type": "text", "text": block} for block in blocks]
        content += [
            {"type": "image", "data": image.data, "mimeType": image.type}
            for image in (images(blocks) if self._takes_images else [])
        ]
        self._in_turn, self._answered, reply = True, False, protocol.Ending()
        try:
            reply = await self._call(
                "session/prompt", protocol.Ending, sessionId=self.conversation, prompt=content
            )
        finally:
            self._pieces.flush()
            self._in_turn = False
            if self._answered or self._calls.tools:
                picked = self._pickers.picked.get("model")
                self.host.answered_by(self._program.answering_model(picked, reply.meta))
            self._calls.clear()
        if spent := self._meter.turn(reply.usage):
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
        await self.while_alive(
            self._peer.notify("session/cancel", {"sessionId": self.conversation})
        )
        for asking in self._asking:
            asking.cancel()

    def _said(self, text: str, message: str | None, kind: type[Text] = Text) -> None:
        if self._in_turn:
            self._answered = True
            self.host.emit(kind(text, message or str(len(self._calls.tools))))

    def _notified(self, method: str, params: Json) -> None:
        if method == "$/cancel_request":
            self._peer.withdraw(params["requestId"])
        elif method == "session/update":
            self._updated(params["update"]["sessionUpdate"], params["update"])

    def _updated(self, kind: str, update: Json) -> None:
        # Loading a conversation replays it outside a turn, and the transcript has that already.
        if kind == "agent_message_chunk":
            chunk = read(update, protocol.Chunk)
            if self._in_turn:
                self._pieces.add(_markdown(chunk.content), chunk.message_id)
            return
        self._pieces.flush()
        match kind:
            case "available_commands_update":
                self.commands[:] = [
                    Command(each.name, each.description, each.input.hint if each.input else None)
                    for each in read(update, protocol.Commands).available_commands
                ]
            case "config_option_update":
                self._pickers.changed(read(update, protocol.Options))
            case "usage_update":
                used = self._meter.context(read(update, protocol.ContextUsed))
                if used.cost or self._in_turn:
                    self.host.emit(used)
            case "token_usage":
                self.host.emit(self._meter.call(read(update["usage"], protocol.Tokens)))
            case "agent_thought_chunk":
                chunk = read(update, protocol.Chunk)
                self._said(_markdown(chunk.content), chunk.message_id, Reasoning)
            case "tool_call" | "tool_call_update" if self._in_turn:
                self._show(read(update, protocol.CallUpdate))
            case "plan" if self._in_turn:
                entries = read(update, protocol.Plan).entries
                self.host.emit(Plan([Step(entry.content, entry.status) for entry in entries]))

    async def _permit(self, params: Json) -> Json:
        asked = read(params, protocol.Permission)
        tool = self._show(asked.tool_call)
        offered = [Option(option.option_id, option.name, option.kind) for option in asked.options]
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
            return {"outcome": {"outcome": "cancelled"}}
        if chosen.kind.startswith("reject"):
            tool.status = "declined"
        return {"outcome": {"outcome": "selected", "optionId": chosen.id}}

    def _goes_ahead(self, tool: Tool) -> bool:
        if self.must_ask(tool.command, tool.paths if tool.kind == "edit" else ()):
            return False
        if self.settings.permissions == "auto" or _likeness(tool) in self._always:
            return True
        if tool.kind == "read" and self._program.asks_about_reads:
            return not any(map(os.path.isabs, tool.paths))
        return tool.kind == "edit" and self.may_edit(tool.paths)

    def _show(self, update: protocol.CallUpdate) -> Tool:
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

    async def _call(self, method: str, answer: type[T], **params: object) -> T:
        try:
            return read(await self._peer.call(method, params), answer)
        except RpcError as error:
            if error.code != protocol.AUTH_REQUIRED:
                raise
            raise AgentError(
                f"{self.title} is not signed in. Sign in with its own command in a terminal, "
                f"then restart this session.\n{error}"
            ) from None
        except MALFORMED as error:
            raise await self.failure(error) from None

    async def _pick(self, category: str, wanted: str | None) -> None:
        if value := self._pickers.to_pick(category, wanted):
            method, params = self._pickers.request(category, value)
            await self._call(method, dict, sessionId=self.conversation, **params)
            self._pickers.picked[category] = value

    def _mcp_servers(self, http: bool) -> list[Json]:
        servers: list[Json] = []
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
                env = _pairs(server.env)
                servers.append({"name": name, "command": program, "args": args, "env": env})
            elif not http:  # The protocol forbids it, and some agents would not start.
                self.withheld[name] = "It takes no MCP server by `url`. Give this one a `command`."
            elif server.url:
                headers = _pairs(server.headers)
                servers.append(
                    {"type": "http", "name": name, "url": server.url, "headers": headers}
                )
        return servers


def _pairs(table: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in table.items()]


def _likeness(tool: Tool) -> tuple[str, ...]:
    """What "Always allow" covers: the same command, edits of the same files, or the same call."""
    if tool.kind == "edit" and tool.paths:
        return tool.kind, *tool.paths
    return (tool.kind, tool.command) if tool.command else (tool.kind, tool.title, tool.detail or "")


def _markdown(block: protocol.Block) -> str:
    if block.type == "image":
        return f"\n\n![Image](data:{block.mime_type};base64,{block.data})\n\n"
    if block.type == "resource_link":
        return f"[{block.name}](<{block.uri}>)"
    return block.text
