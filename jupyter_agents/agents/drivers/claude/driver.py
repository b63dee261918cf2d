"""Claude Code, through the Claude Agent SDK."""

import asyncio
import os
import re
import uuid
from collections.abc import AsyncIterator
from typing import Any

import claude_agent_sdk as sdk
from msgspec.structs import replace

from ...events import Notice, Reasoning, Text
from ...launch import Launch, Settings
from ...mcp_servers import health, own_tools
from ...processes.json_lines import Json
from .. import advice, forms, versions
from ..base import (
    MALFORMED,
    AgentError,
    Capabilities,
    Command,
    ConversationGone,
    Driver,
    Host,
)
from ..blocks import images
from ..startup import claude
from . import notices, output, subagents, usage
from .calls import ToolCalls
from .folder import FolderSettings
from .models import Models
from .transport import ProcessTransport

LOGIN = "auth login"
NOT_AS_ROOT = (
    "Claude Code refuses the `auto` permission mode when it runs as root. "
    "Pick another mode, or run Jupyter as an ordinary user."
)
_REPLY_PATIENCE = 2.0  # seconds for Claude Code to begin its reply to a sub-agent's report


class Claude(Driver):
    capabilities = Capabilities(steer=True, resume=True)
    plans = follows_jobs = reports_jobs = lists_own_servers = True

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self.settings = Settings(permissions="ask")  # the mode in which Claude Code starts
        self._client: sdk.ClaudeSDKClient | None = None
        self._inbox: asyncio.Queue[sdk.Message] = asyncio.Queue()
        self._in_turn = asyncio.Event()
        self._sent = asyncio.Event()
        self._unanswered: set[str] = set()
        self._interrupted = False
        self._replying = False  # Claude Code itself is at work, whatever its sub-agents do.
        self._has_answered = False  # The model has, in this runtime.
        self._failure: str | None = None  # of the running turn
        self._folder = FolderSettings(launch)
        self._calls = ToolCalls(self, self._in_turn)
        self._message = ""
        self._streamed: set[str | None] = set()
        self._meter = usage.Meter()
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
        arguments = claude.arguments(launch, self.conversation, os.geteuid() == 0)
        await self._folder.starting()
        states = {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"}
        await self.spawn(arguments, claude.environment(launch) | states)
        # The first hook may wait for a turn's checkpoint, which waits for first indexing.
        hooks: dict[Any, list[sdk.HookMatcher]] = {
            "PreToolUse": [sdk.HookMatcher(hooks=[self._calls.before], timeout=86400)],
            "ConfigChange": [sdk.HookMatcher(hooks=[self._folder.before_reload])],
            "UserPromptSubmit": [sdk.HookMatcher(hooks=[self._before_prompt])],
        }
        options = sdk.ClaudeAgentOptions(can_use_tool=self._calls.approve, hooks=hooks)
        self._transport = ProcessTransport(self.process, self.background, self._elicit)
        self._output = output.CommandOutput(self, self._transport.ask, self._in_turn)
        self._client = sdk.ClaudeSDKClient(options, self._transport)
        try:
            await self.while_alive(self.client.connect())
        except Exception as error:
            failure = error if isinstance(error, AgentError) else await self.failure(error)
            if re.search("No (conversation|message) found", f"{failure} {error}"):
                raise ConversationGone(str(failure)) from None
            if "root/sudo" in str(failure):
                raise AgentError(NOT_AS_ROOT) from None
            raise versions.CLAUDE.explain(self, failure) from None
        self.background.start(self._listen())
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
        await self._apply(claude.PLANNING)
        settings = await self.while_alive(self._transport.ask({"subtype": "get_settings"}, 10))
        settings = settings or {}
        self._calls.plans_folder = (settings.get("effective") or {}).get("plansDirectory")
        self._models = Models(launch, info.get("models") or [], settings)
        self.models = self._models.offered

    async def _before_prompt(self, hook: Any, *_: Any) -> sdk.HookJSONOutput:
        """Claude Code's notice of a job's end names the output's file, and has none of it."""
        if not (told := await self._output.of_jobs_in(str(hook.get("prompt")))):
            return {}
        added: Any = {"hookEventName": "UserPromptSubmit", "additionalContext": told}
        return {"hookSpecificOutput": added}

    async def _apply(self, settings: Json) -> None:
        """These settings outrank the person's. Claude Code also reads all its files again."""
        await self._transport.tell({"subtype": "apply_flag_settings", "settings": settings})

    async def _elicit(self, request: Json) -> Json:
        server, schema = request["mcp_server_name"], request.get("requested_schema")
        message, url = request["message"], request.get("url")
        return await forms.elicit(self.host.ask, server, message, schema, url)

    def _check_version(self, said: Json) -> None:
        """An older Claude Code names its version only as each turn begins."""
        if not self._version and (version := said.get("claude_code_version")):
            versions.CLAUDE.check(self, version)
            self._version = str(version)

    async def mcp_servers(self) -> list[health.McpStatus]:
        try:
            listed = (await self.while_alive(self.client.get_mcp_status()))["mcpServers"]
        except AgentError:
            raise
        except Exception:  # The SDK raises a bare Exception for a refusal.
            return await super().mcp_servers()
        definition, states = self.launch.definition, {"pending": "starting"}
        return [
            health.status(
                s["name"], states.get(s["status"], s["status"]), s.get("error"), definition
            )
            for s in listed
        ]

    async def stop(self) -> None:
        await super().stop()
        if self._client:
            await self._client.disconnect()

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        self.awake = self._interrupted = False
        self._failure = None
        self._in_turn.set()
        try:
            await self._configure(settings)
            if blocks:
                await self._send(blocks)
            self._sent.set()
            await self.while_alive(self._follow())
        finally:
            for state in (self._in_turn, self._sent, self._unanswered, self._streamed):
                state.clear()
            self._replying = False
            self._calls.turn_ended()
            self._wake_for_leftovers()
        if self._failure:
            raise AgentError(self._failure)

    async def steer(self, blocks: list[str]) -> bool:
        if not self._sent.is_set() or self._interrupted:
            return False
        await self._send(blocks)
        return True

    async def interrupt(self) -> None:
        await self._sent.wait()
        await self._output.catch_up()
        if not self._sent.is_set():  # The turn has ended meanwhile.
            return
        await self._halt()

    async def stop_job(self, call: str) -> None:
        try:
            await self.while_alive(self._output.let_go(call, self.client.stop_task))
        except Exception as error:  # The SDK raises a bare Exception for a refusal.
            raise AgentError(f"{self.title}: {error}") from None

    async def _halt(self) -> None:
        """This ends the sub-agents too."""
        self._interrupted = True
        # Otherwise a steering prompt that is still unread begins a turn of its own.
        await self._transport.tell({"subtype": "interrupt", "cancel_queued": True})

    async def _configure(self, settings: Settings) -> None:
        old = self.settings
        try:
            if (mode := claude.mode(settings)) != claude.mode(old):
                await self.while_alive(self.client.set_permission_mode(mode))
            self.settings = replace(settings, effort=old.effort)
            if (model := self._models.named(settings.model)) != self._models.in_use:
                await self.while_alive(self.client.set_model(model))
                self._models.in_use = model
        except AgentError:
            raise
        except Exception as error:  # The SDK raises a bare Exception for a refusal.
            as_root = "bypassPermissions" in str(error) and os.geteuid() == 0
            raise AgentError(NOT_AS_ROOT if as_root else f"{self.title}: {error}") from None
        if settings.effort != old.effort:
            if await self._folder.changed():
                raise AgentError(
                    "Changing the effort would load this folder's changed settings, which nobody "
                    "has trusted yet. Put the effort back, or restart the agent."
                )
            await self._apply({"effortLevel": settings.effort})
        self.settings = settings

    async def _send(self, blocks: list[str]) -> None:
        self._unanswered.add(identity := str(uuid.uuid4()))
        self.last_entry = identity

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
        if isinstance(message, sdk.SystemMessage) and message.subtype in output.SUBTYPES:
            self._output.heard(message.data)
        self._route(message)

    def _route(self, message: sdk.Message) -> None:
        """Work that begins outside a turn calls for one, and its tools wait until that runs."""
        if self._in_turn.is_set() or self.awake:
            self._inbox.put_nowait(message)
        elif isinstance(message, sdk.SystemMessage) and (
            message.subtype == "init" or subagents.starts_one(message.data)
        ):
            self._inbox.put_nowait(message)
            self.awake = True
            self.host.woke()

    def _wake_for_leftovers(self) -> None:
        for message in [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]:
            self._route(message)

    async def _follow(self) -> None:
        """Report messages until every prompt has its result, and every sub-agent has ended.

        A steering prompt that comes during the last text gets a result of its own, and so does a
        sub-agent's report.
        """
        while message := await self._next_message():
            try:
                await self._report(message)
            except MALFORMED as error:
                self.process.skip(error)
            if not (self._busy or self._calls.subagents.unreported):
                break
        self._sent.clear()

    @property
    def _busy(self) -> bool:
        return self._replying or bool(self._unanswered) or self._calls.subagents.running

    async def _next_message(self) -> sdk.Message | None:
        while True:
            try:
                async with asyncio.timeout(None if self._busy else _REPLY_PATIENCE):
                    return await self._inbox.get()
            except TimeoutError:
                if not self._busy:  # A steering prompt may have come meanwhile.
                    return None

    async def _report(self, message: sdk.Message) -> None:
        if (
            isinstance(message, sdk.AssistantMessage | sdk.UserMessage)
            and message.parent_tool_use_id is None
        ):
            self.last_entry = message.uuid or self.last_entry
        if isinstance(message, sdk.StreamEvent):
            if message.parent_tool_use_id is None:
                self._stream(message.event)
        elif isinstance(message, sdk.AssistantMessage):
            self._assistant(message)
        elif isinstance(message, sdk.UserMessage):
            for block in message.content:
                if isinstance(block, sdk.ToolResultBlock) and (
                    tool := self._calls.ended(block, message.tool_use_result, self._interrupted)
                ):
                    self._output.call_ended(tool)
        elif isinstance(message, sdk.ResultMessage):
            self._result(message)
        elif isinstance(message, sdk.RateLimitEvent):
            if notice := notices.limit(message.rate_limit_info):
                self.host.emit(notice)
        elif isinstance(message, sdk.ConversationResetMessage):
            self._meter.cleared()
        elif isinstance(message, sdk.SystemMessage):
            await self._system(message.subtype, message.data)

    def _result(self, result: sdk.ResultMessage) -> None:
        self._replying = False
        self._unanswered -= {result.user_message_uuid, *(result.user_message_uuids or [])}
        if result.is_error or not (result.user_message_uuid or result.origin):
            self._unanswered.clear()
        self.conversation = result.session_id or self.conversation  # `/clear` starts another.
        if not result.is_error:
            if text := advice.CUT_SHORT.get(result.stop_reason or ""):
                self.host.emit(Notice("warning", text))
        elif not (self._interrupted or self._calls.halted):
            # A failed result may have the subtype "success".
            message = result.result or "; ".join(result.errors or [result.subtype])
            status = result.api_error_status
            if status is None and "connect" in message.lower():
                status = 0
            self._failure = advice.model_failure(self.launch, status, message, LOGIN)
        self.host.emit(self._meter.read(result))

    async def _system(self, subtype: str, data: Json) -> None:
        if subtype in subagents.SUBTYPES:
            self._calls.subagents.heard(data)
        elif subtype == "session_state_changed" and data["state"] == "idle":
            self._calls.subagents.unreported = False
        elif subtype == "api_retry":
            await self._retrying(data)
        elif subtype == "informational" and (notice := notices.informational(data)):
            if data.get("prevent_continuation") and not self._streamed:
                self._failure = f"A hook kept the prompt from the model.\n{notice.text}"
            else:
                self.host.emit(notice)
        elif subtype == "init":
            self._replying = True
            self._check_version(data)
            states = {s["name"]: s["status"] for s in data.get("mcp_servers") or []}
            if states.get(own_tools.SERVER) == "failed" and not self._lacks_tools:
                self._lacks_tools = True
                self.host.emit(own_tools.missing(f"{self.title} could not connect to them."))
        elif subtype == "compact_boundary":
            self.host.emit(Notice("info", "The conversation was summarized to make room."))
            self._meter.compacted(data)

    async def _retrying(self, data: Json) -> None:
        if (status := notices.hopeless(data, self._has_answered)) is not None:
            answer = f"Its answer was {status}." if status else "There was no answer."
            self._failure = advice.model_failure(self.launch, status, answer, LOGIN)
            await self._halt()
        elif data.get("error_status") not in (401, 403):
            self.host.emit(notices.retry(data))

    def _stream(self, event: Json) -> None:
        if event["type"] == "message_start":
            self._message = event["message"]["id"]
            self._streamed.add(self._message)
            self._has_answered = True
            self.host.answered_by(event["message"].get("model"))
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
        if own and message.model != "<synthetic>":  # Claude Code made that one up itself.
            self.host.answered_by(message.model)
        for block in message.content:
            if isinstance(block, sdk.ToolUseBlock):
                self._calls.started(block, message.parent_tool_use_id)
            elif isinstance(block, sdk.TextBlock) and own and not streamed:
                self.host.emit(Text(block.text, message.uuid))


def _signed_out(account: Json) -> bool:
    return account.get("tokenSource") == "none" and not account.get("apiKeySource")
