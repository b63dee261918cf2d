"""Claude Code, through the Claude Agent SDK."""

import asyncio
import os
import uuid
from collections.abc import AsyncIterator

import claude_agent_sdk as sdk
from msgspec.structs import replace

from ...events import Notice, Reasoning, Text
from ...launch import Launch, Settings
from ...mcp_servers import health, own_tools
from ...processes.json_lines import Json
from .. import advice, versions
from ..base import (
    MALFORMED,
    AgentError,
    Capabilities,
    Command,
    ConversationGone,
    Driver,
    Host,
    Model,
)
from ..blocks import images
from ..startup import claude
from . import notices, output, usage
from .calls import ToolCalls
from .transport import ProcessTransport

LOGIN = "auth login"
NOT_AS_ROOT = (
    "Claude Code refuses the `auto` permission mode when it runs as root. "
    "Pick another mode, or run Jupyter as an ordinary user."
)


class Claude(Driver):
    capabilities = Capabilities(steer=True, resume=True)

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self.settings = Settings(permissions="ask")  # the mode in which Claude Code starts
        self._client: sdk.ClaudeSDKClient | None = None
        self._inbox: asyncio.Queue[sdk.Message] = asyncio.Queue()
        self._in_turn = asyncio.Event()
        self._sent = asyncio.Event()
        self._unanswered: set[str] = set()
        self._interrupted = False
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
        await self.spawn(arguments, claude.environment(launch))
        options = sdk.ClaudeAgentOptions(
            can_use_tool=self._calls.approve,
            # The hook may wait for a turn's checkpoint, which waits for first indexing.
            hooks={"PreToolUse": [sdk.HookMatcher(hooks=[self._calls.before], timeout=86400)]},
        )
        self._transport = ProcessTransport(self.process)
        self._output = output.CommandOutput(self, self._transport.ask, self._in_turn)
        self._client = sdk.ClaudeSDKClient(options, self._transport)
        try:
            await self.while_alive(self.client.connect())
        except Exception as error:
            failure = error if isinstance(error, AgentError) else await self.failure(error)
            if "No conversation found" in f"{failure} {error}":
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
        current = launch.definition.model or "default"
        for model in info.get("models") or []:
            name, efforts = model["value"], model.get("supportedEffortLevels") or []
            self.models.append(Model(name, model["displayName"], efforts, name == current))
        if not any(model.default for model in self.models):
            self.models.insert(0, Model(current, current, [], True))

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
        await self._output.catch_up()
        if not self._sent.is_set():  # The turn has ended meanwhile.
            return
        self._interrupted = True
        # Otherwise a steering prompt that is still unread begins a turn of its own.
        await self._transport.tell({"subtype": "interrupt", "cancel_queued": True})

    async def _configure(self, settings: Settings) -> None:
        old = self.settings
        try:
            if settings.permissions != old.permissions:
                mode = claude.MODES[settings.permissions]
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
        if isinstance(message, sdk.SystemMessage) and message.subtype in output.SUBTYPES:
            self._output.heard(message.data)
        elif self._in_turn.is_set() or self.awake:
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
                    self._calls.ended(block, message.tool_use_result, self._interrupted)
        elif isinstance(message, sdk.ResultMessage):
            self.conversation = message.session_id or self.conversation  # `/clear` starts another.
            if not message.is_error and (text := advice.CUT_SHORT.get(message.stop_reason or "")):
                self.host.emit(Notice("warning", text))
            self.host.emit(self._meter.read(message))
        elif isinstance(message, sdk.SystemMessage) and message.subtype == "api_retry":
            self.host.emit(notices.retry(message.data))
        elif isinstance(message, sdk.RateLimitEvent):
            if notice := notices.limit(message.rate_limit_info):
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
                self._calls.started(block)
            elif isinstance(block, sdk.TextBlock) and own and not streamed:
                self.host.emit(Text(block.text, message.uuid))


def _signed_out(account: Json) -> bool:
    return account.get("tokenSource") == "none" and not account.get("apiKeySource")
