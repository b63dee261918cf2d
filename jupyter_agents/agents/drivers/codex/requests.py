"""Answers what Codex asks: its approvals and its questions."""

import asyncio
import json
import shlex
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from ... import events
from ...events import ALLOW, ALWAYS, REJECT, Notice, Request, Tool
from ...processes.json_lines import Json
from ...shell import reads
from .. import forms
from ..base import Driver
from . import items


class Requests:
    def __init__(
        self, driver: Driver, open: Mapping[str, Tool], in_turn: Callable[[], bool]
    ) -> None:
        """`open` has the tool calls that have begun and not ended."""
        self._driver, self._open, self._in_turn = driver, open, in_turn
        self.screening = False  # In Never ask, Codex asks only so that we see each command first.
        self.handlers: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "item/commandExecution/requestApproval": self._approve_command,
            "item/fileChange/requestApproval": self._approve_edit,
            "item/permissions/requestApproval": self._approve_access,
            "item/tool/requestUserInput": self._ask_questions,
            "mcpServer/elicitation/request": self._elicit,
        }

    @property
    def _may_ask(self) -> bool:
        """Requirements can make Codex ask even in Read only, where the answer is no."""
        return self._in_turn() and self._driver.settings.permissions != "read-only"

    async def _decide(self, request: Request) -> Json:
        if not self._may_ask:
            return {"decision": "decline"}
        answer = await self._driver.host.ask(request)
        decisions = {ALLOW: "accept", ALWAYS: "acceptForSession", REJECT: "decline"}
        return {"decision": decisions[answer.options[0]]}

    async def _only_reads(self, params: Json) -> bool:
        """Codex's own `commandActions` are for display: they call `rg --pre` a search.

        With a reason, a person's own rule asks for this, or the command would leave the sandbox.
        """
        special = ("reason", "networkApprovalContext", "additionalPermissions")
        if params.get("kind") == "writeStdin" or any(map(params.get, special)):
            return False
        launch, command = self._driver.launch, items.unwrap(params.get("command") or "")
        cwd = Path(params.get("cwd") or launch.cwd)
        venv = launch.env.get("VIRTUAL_ENV")
        seen = [
            launch.place.outside(path) if path.is_relative_to(launch.root) else path
            for path in ([cwd, Path(venv)] if venv else [cwd])
        ]
        return await asyncio.to_thread(reads.only_reads, command, *seen)

    async def _approve_command(self, params: Json) -> Json:
        command = items.unwrap(params.get("command") or "")
        if (cwd := params.get("cwd")) and self._driver.launch.in_copy(Path(cwd)):
            command = f"cd {shlex.quote(cwd)} && {command}"
        passes = self.screening and self._may_ask and not self._driver.must_ask(command)
        if passes or await self._only_reads(params):
            return {"decision": "accept"}
        title = "Run this command?"
        if network := params.get("networkApprovalContext"):
            title = f"Let a command reach {network['host']}?"
        elif params.get("kind") == "writeStdin":
            title = "Type this into a running command?"
        return await self._decide(
            Request(
                "approval",
                title,
                [ALLOW, ALWAYS, REJECT],
                detail=params.get("reason"),
                command=command,
                call=params["itemId"],
            )
        )

    async def _approve_edit(self, params: Json) -> Json:
        tool = self._open[params["itemId"]]  # The request itself names no paths.
        unasked = self._driver.may_edit(tool.paths) and not self._driver.must_ask(None, tool.paths)
        if self._in_turn() and unasked:
            return {"decision": "accept"}
        return await self._decide(
            Request(
                "approval",
                f"{tool.title}?",
                [ALLOW, ALWAYS, REJECT],
                detail=params.get("reason"),
                patches=tool.patches,
                call=tool.call,
            )
        )

    async def _approve_access(self, params: Json) -> Json:
        wanted = {kind: access for kind, access in params["permissions"].items() if access}
        detail = f"{params.get('reason') or ''}\n{json.dumps(wanted, indent=2)}".strip()
        request = Request("approval", "Grant more access?", [ALLOW, REJECT], detail=detail)
        allowed = self._may_ask and (await self._driver.host.ask(request)).allowed
        return {"permissions": wanted if allowed else {}, "scope": "turn"}

    async def _elicit(self, params: Json) -> Json:
        """Codex asks in one way both for its own approval of a call, and for a server's form."""
        host, server, meta = self._driver.host, params["serverName"], params.get("_meta") or {}
        if meta.get("codex_approval_kind") == "mcp_tool_call":
            arguments = meta.get("tool_params")
            detail = json.dumps(arguments, indent=2) if arguments else None
            call = self._mcp_call(server, arguments)
            request = Request(
                "approval", params["message"], [ALLOW, REJECT], detail=detail, call=call
            )
            allowed = self._may_ask and (await host.ask(request)).allowed
            return {"action": "accept", "content": {}} if allowed else {"action": "decline"}
        if "message" not in params:
            text = f"The MCP server {server} asked for a proof of identity, which cannot be given."
            host.emit(Notice("warning", text))
            return {"action": "decline"}
        schema, url = params.get("requestedSchema"), params.get("url")
        return await forms.elicit(host.ask, server, params["message"], schema, url)

    def _mcp_call(self, server: str, arguments: Json | None) -> str | None:
        """The request names no call, so this is the server's only open one with those arguments."""
        calls = [
            tool.call
            for tool in self._open.values()
            if tool.title.startswith(f"{server}: ") and tool.kind == "other"
            if arguments is None or json.loads(tool.detail or "null") == arguments
        ]
        return calls[0] if len(calls) == 1 else None

    async def _ask_questions(self, params: Json) -> Json:
        answers: Json = {}
        for asked in params["questions"]:
            if asked.get("isSecret"):
                text = "asked for a secret. It gets none: answers are shown to all."
                self._driver.host.emit(Notice("warning", f"{self._driver.title} {text}"))
                answers[asked["id"]] = {"answers": []}
                continue
            choices = [(o["label"], o.get("description")) for o in asked.get("options") or []]
            answer = await self._driver.host.ask(events.question(asked["question"], choices))
            answers[asked["id"]] = {"answers": answer.words if answer.allowed else []}
        return {"answers": answers}
