"""Claude Code, through the Claude Agent SDK."""

import asyncio
import os
import uuid
from collections.abc import AsyncIterator
from typing import Any

import claude_agent_sdk as sdk
from msgspec.structs import replace

from .. import events, mcp, own_tools
from ..events import ALLOW, ALWAYS, REJECT, Notice, Patch, Reasoning, Request, Text, Tool
from ..process import Json
from . import advice, claude_launch, claude_notices, claude_tools, claude_usage, versions
from .base import (
    MALFORMED,
    AgentError,
    Capabilities,
    Command,
    ConversationGone,
    Driver,
    Host,
    Launch,
    Model,
    Settings,
)
from .blocks import images
from .claude_transport import ProcessTransport

LOGIN = "auth login"
READ_ONLY = "This session is read-only. Do not change anything."
NOT_AS_ROOT = (
    "Claude Code refuses the `auto` permission mode when it runs as root. "
    "Pick another mode, or run Jupyter as an ordinary user."
)


class Claude(Driver):
    capabilities = Capabilities(steer=True, resume=True)

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self.settings = Settings(permissions="ask")  # as `start` leaves it
        self._client: sdk.ClaudeSDKClient | None = None
        self._inbox: asyncio.Queue[sdk.Message] = asyncio.Queue()
        self._in_turn = asyncio.Event()
        self._sent = asyncio.Event()
        self._unanswered: set[str] = set()
        self._interrupted = False
        self._uses: dict[str, sdk.ToolUseBlock] = {}
        self._patches: dict[str, list[Patch]] = {}
        self._declined: set[str | None] = set()
        self._tasks_list = claude_tools.Tasks()
        self._message = ""
        self._streamed: set[str | None] = set()
        self._meter = claude_usage.Meter()
        self._lacks_tools = False
        self._version = ""

    @property
    def client(self) -> sdk.ClaudeSDKClient:
        assert self._client
        return self._client

    async def start(self) -> None:
        launch = self.launch
        resumed = None if launch.fork else launch.conversation
        self.conversation = resumed or str(uuid.uuid4())
        arguments = claude_launch.arguments(launch, self.conversation, os.geteuid() == 0)
        await self.spawn(arguments, claude_launch.environment(launch))
        options = sdk.ClaudeAgentOptions(
            can_use_tool=self._approve,
            # The hook may wait for a turn's checkpoint, which waits for first indexing.
            hooks={"PreToolUse": [sdk.HookMatcher(hooks=[self._before_tool], timeout=86400)]},
        )
        self._transport = ProcessTransport(self.process)
        self._client = sdk.ClaudeSDKClient(options, self._transport)
        try:
            await self.while_alive(self.client.connect())
        except Exception as error:
            failure = error if isinstance(error, AgentError) else await self.failure(error)
            if "No conversation found" in f"{failure} {error}":
                raise ConversationGone(str(failure)) from None
            if "root/sudo" in str(failure):
                raise AgentError(NOT_AS_ROOT) from None
            raise versions.CLAUDE.unknown(self, failure) from None
        self.background(self._listen())
        info = await self.client.get_server_info() or {}
        self._check_version(info)
        if launch.conversation:
            asking = self._transport.ask({"subtype": "get_usage", "skip_behaviors": True}, 10)
            self._meter.resumed(await self.while_alive(asking))
        if _signed_out(info.get("account") or {}):
            raise AgentError(f"{self.title} is not signed in. {advice.sign_in(launch, LOGIN)}")
        self.commands += [
            Command(command["name"], command["description"], command.get("argumentHint") or None)
            for command in info.get("commands") or []
            if not command["name"].startswith("_")
        ]
        current = launch.definition.model or "default"
        for model in info.get("models") or []:
            name, efforts = model["value"], model.get("supportedEffortLevels") or []
            self.models.append(Model(name, model["displayName"], efforts, name == current))
        if not any(model.default for model in self.models):
            self.models.insert(0, Model(current, current, [], True))

    def _check_version(self, said: Json) -> None:
        """An older one names its version only as each turn begins."""
        if not self._version and (version := said.get("claude_code_version")):
            versions.CLAUDE.check(self, version)
            self._version = str(version)

    async def mcp_servers(self) -> list[mcp.McpStatus]:
        try:
            listed = (await self.while_alive(self.client.get_mcp_status()))["mcpServers"]
        except AgentError:
            raise
        except Exception:  # The SDK raises a bare Exception for a refusal.
            return await super().mcp_servers()
        definition, states = self.launch.definition, {"pending": "starting"}
        return [
            mcp.status(s["name"], states.get(s["status"], s["status"]), s.get("error"), definition)
            for s in listed
        ]

    async def stop(self) -> None:
        await super().stop()
        if self._client:
            await self._client.disconnect()

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        self.awake = self._interrupted = False
        self._in_turn.set()
        try:
            await self._configure(settings)
            if blocks:
                await self._send(blocks)
            self._sent.set()
            result = await self.while_alive(self._follow())
        finally:
            for state in (self._in_turn, self._sent, self._unanswered, self._streamed):
                state.clear()
            self._wake_for_leftovers()
        if result.is_error and not self._interrupted:
            # A failed result may have the subtype "success".
            message = result.result or "; ".join(result.errors or [result.subtype])
            status = result.api_error_status
            if status is None and "connect" in message.lower():
                status = 0
            raise AgentError(advice.model_failure(self.launch, status, message, LOGIN))

    async def steer(self, blocks: list[str]) -> bool:
        if not self._sent.is_set() or self._interrupted:
            return False
        await self._send(blocks)
        return True

    async def interrupt(self) -> None:
        await self._sent.wait()
        self._interrupted = True
        # Otherwise a steering prompt that it has not read yet begins a turn of its own.
        await self._transport.tell({"subtype": "interrupt", "cancel_queued": True})

    async def _configure(self, settings: Settings) -> None:
        old = self.settings
        try:
            if settings.permissions != old.permissions:
                mode = claude_launch.MODES[settings.permissions]
                await self.while_alive(self.client.set_permission_mode(mode))
                self.settings = replace(old, permissions=settings.permissions)
            if settings.model != old.model:
                model = settings.model or self.launch.definition.model
                await self.while_alive(self.client.set_model(model))
        except AgentError:
            raise
        except Exception as error:  # The SDK raises a bare Exception for a refusal.
            as_root = "bypassPermissions" in str(error) and os.geteuid() == 0
            raise AgentError(NOT_AS_ROOT if as_root else f"{self.title}: {error}") from None
        if settings.effort != old.effort:
            flags = {"effortLevel": settings.effort}
            await self._transport.tell({"subtype": "apply_flag_settings", "settings": flags})
        self.settings = settings

    async def _send(self, blocks: list[str]) -> None:
        self._unanswered.add(identity := str(uuid.uuid4()))

        async def message() -> AsyncIterator[Json]:
            sources = [{"media_type": i.type, "data": i.data} for i in images(blocks)]
            content: list[Json] = [
                *({"type": "image", "source": {"type": "base64", **each}} for each in sources),
                *({"type": "text", "text": block} for block in blocks),
            ]
            body = {"role": "user", "content": content}
            yield {"type": "user", "message": body, "parent_tool_use_id": None, "uuid": identity}

        await self.client.query(message())

    async def _listen(self) -> None:
        while True:
            try:
                async for message in self.client.receive_messages():
                    self._received(message)
                return
            except (sdk.ClaudeSDKError, *MALFORMED) as error:
                self.process.skip(error)

    def _received(self, message: sdk.Message) -> None:
        if self._in_turn.is_set() or self.awake:
            self._inbox.put_nowait(message)
        elif isinstance(message, sdk.SystemMessage) and message.subtype == "init":
            self.awake = True
            self.host.woke()

    def _wake_for_leftovers(self) -> None:
        for message in [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]:
            self._received(message)

    async def _follow(self) -> sdk.ResultMessage:
        """Report messages until every prompt that was sent has its result.

        A steering prompt that comes during the last text gets a result of its own.
        """
        while True:
            message = await self._inbox.get()
            try:
                self._report(message)
            except MALFORMED as error:
                self.process.skip(error)
            if isinstance(message, sdk.ResultMessage):
                self._unanswered -= {message.user_message_uuid, *(message.user_message_uuids or [])}
                named = message.user_message_uuid or message.origin
                if not self._unanswered or not named or message.is_error:
                    self._sent.clear()
                    return message

    def _report(self, message: sdk.Message) -> None:
        if isinstance(message, sdk.StreamEvent):
            if message.parent_tool_use_id is None:
                self._stream(message.event)
        elif isinstance(message, sdk.AssistantMessage):
            self._assistant(message)
        elif isinstance(message, sdk.UserMessage):
            for block in message.content:
                if isinstance(block, sdk.ToolResultBlock):
                    self._tool_result(block, message.tool_use_result)
        elif isinstance(message, sdk.ResultMessage):
            self.conversation = message.session_id or self.conversation  # `/clear` starts another.
            if not message.is_error and (text := advice.CUT_SHORT.get(message.stop_reason or "")):
                self.host.emit(Notice("warning", text))
            self.host.emit(self._meter.read(message))
        elif isinstance(message, sdk.SystemMessage) and message.subtype == "api_retry":
            self.host.emit(claude_notices.retry(message.data))
        elif isinstance(message, sdk.RateLimitEvent):
            if notice := claude_notices.limit(message.rate_limit_info):
                self.host.emit(notice)
        elif isinstance(message, sdk.ConversationResetMessage):
            self._meter.cleared()
        elif isinstance(message, sdk.SystemMessage) and message.subtype == "init":
            self._check_version(message.data)
            states = {s["name"]: s["status"] for s in message.data.get("mcp_servers") or []}
            if states.get(own_tools.SERVER) == "failed" and not self._lacks_tools:
                self._lacks_tools = True
                self.host.emit(own_tools.missing(f"{self.title} could not connect to them."))
        elif isinstance(message, sdk.SystemMessage) and message.subtype == "compact_boundary":
            self.host.emit(Notice("info", "The conversation was summarized to make room."))
            self._meter.compacted(message.data)

    def _stream(self, event: Json) -> None:
        if event["type"] == "message_start":
            self._message = event["message"]["id"]
            self._streamed.add(self._message)
        elif event["type"] == "content_block_delta":
            delta, block = event["delta"], f"{self._message}/{event['index']}"
            if delta["type"] == "text_delta":
                self.host.emit(Text(delta["text"], block))
            elif delta["type"] == "thinking_delta":
                self.host.emit(Reasoning(delta["thinking"], block))

    def _assistant(self, message: sdk.AssistantMessage) -> None:
        own = message.parent_tool_use_id is None and message.error is None
        streamed = message.message_id in self._streamed  # A slash command's reply is not.
        if own and message.usage:
            self._meter.answered(message.usage, message.model)
        for block in message.content:
            if isinstance(block, sdk.ToolUseBlock):
                self._uses[block.id] = block
                if block.name not in claude_tools.UNSHOWN and not claude_tools.is_own(block.name):
                    self.host.emit(self._tool(block.id, block.name, block.input))
            elif isinstance(block, sdk.TextBlock) and own and not streamed:
                self.host.emit(Text(block.text, message.uuid))

    def _tool(self, call: str, name: str, given: Json) -> Tool:
        tool = claude_tools.tool(call, name, given, self.path)
        return replace(tool, patches=self._patches.get(call, []))

    def _tool_result(self, block: sdk.ToolResultBlock, result: Any) -> None:
        use = self._uses.pop(block.tool_use_id)
        if claude_tools.is_own(use.name):
            return
        tool = self._tool(use.id, use.name, use.input)
        self._patches.pop(use.id, None)
        if use.name in claude_tools.UNSHOWN:
            if not block.is_error and (plan := self._tasks_list.apply(use.name, use.input, result)):
                self.host.emit(plan)
            return
        tool.output = claude_tools.text(block.content)
        if use.id in self._declined:
            self._declined.remove(use.id)
            tool.status, tool.output = "declined", None
        elif block.is_error:
            tool.status = "interrupted" if self._interrupted else "failed"
        elif tool.kind == "edit":
            tool.status, tool.output = "completed", None
            self.report_edits(tool.paths)
        else:
            tool.status = "background" if use.input.get("run_in_background") else "completed"
        self.host.emit(tool)

    async def _before_tool(self, hook: Any, call: str | None, _: Any) -> sdk.HookJSONOutput:
        """Runs before every tool, whatever the person's own settings allow unasked."""
        await self._in_turn.wait()
        name, given = hook["tool_name"], hook["tool_input"]
        if name not in claude_tools.EDITS or call is None:
            return {}
        if self.settings.permissions == "read-only":
            self._declined.add(call)
            return {
                "hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "deny",
                    "permissionDecisionReason": READ_ONLY,
                }
            }
        self._patches[call] = [
            await asyncio.to_thread(
                claude_tools.proposed,
                name,
                given,
                self.launch.place.outside(self.launch.root / path),
                path,
            )
            for path in self._tool(call, name, given).paths
        ]
        return {}

    async def _approve(
        self, name: str, given: Json, context: sdk.ToolPermissionContext
    ) -> sdk.PermissionResult:
        if name == "AskUserQuestion":
            return await self._ask_questions(given)
        if claude_tools.is_own(name):
            return sdk.PermissionResultAllow()
        tool = self._tool(context.tool_use_id or "", name, given)
        if self.settings.permissions == "read-only":
            self._declined.add(tool.call)
            return sdk.PermissionResultDeny(message=READ_ONLY)
        # Rules for this runtime alone: no settings file appears, and the mode stays as picked.
        rules = [
            sdk.PermissionUpdate("addRules", rule.rules, "allow", destination="session")
            for rule in context.suggestions
            if rule.type == "addRules"
        ]
        answer = await self.host.ask(
            Request(
                "approval",
                "Run this command?" if tool.command else f"{tool.title}?",
                [ALLOW, ALWAYS, REJECT] if rules else [ALLOW, REJECT],
                detail=tool.detail or given.get("description"),
                command=tool.command,
                patches=tool.patches,
                call=tool.call,
            )
        )
        if not answer.allowed:
            self._declined.add(tool.call)
            return sdk.PermissionResultDeny(message="The person rejected this.")
        if name == "ExitPlanMode":
            mode = claude_launch.MODES[self.settings.permissions]
            back = sdk.PermissionUpdate("setMode", mode=mode, destination="session")
            return sdk.PermissionResultAllow(updated_permissions=[back])
        return sdk.PermissionResultAllow(
            updated_permissions=rules if ALWAYS in answer.options else None
        )

    async def _ask_questions(self, given: Json) -> sdk.PermissionResult:
        answers = {}
        for asked in given["questions"]:
            choices = [(o["label"], o.get("description")) for o in asked["options"]]
            question = events.question(asked["question"], choices, asked.get("multiSelect", False))
            if (answer := await self.host.ask(question)).allowed:
                answers[asked["question"]] = ", ".join(answer.words)
        return sdk.PermissionResultAllow(updated_input={**given, "answers": answers})


def _signed_out(account: Json) -> bool:
    return account.get("tokenSource") == "none" and not account.get("apiKeySource")
