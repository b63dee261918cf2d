"""Answers what Codex asks: its approvals and its questions."""

import json
from collections.abc import Awaitable, Callable, Mapping

from ... import events
from ...events import ALLOW, ALWAYS, REJECT, Notice, Request, Tool
from ...processes.json_lines import Json
from ..base import Driver
from . import items


class Requests:
    def __init__(self, driver: Driver, open: Mapping[str, Tool]) -> None:
        """`open` has the tool calls that have begun and not ended."""
        self._driver, self._open = driver, open
        self.handlers: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "item/commandExecution/requestApproval": self._approve_command,
            "item/fileChange/requestApproval": self._approve_edit,
            "item/permissions/requestApproval": self._approve_access,
            "item/tool/requestUserInput": self._ask_questions,
            "mcpServer/elicitation/request": self._approve_mcp,
        }

    async def _decide(self, request: Request) -> Json:
        answer = await self._driver.host.ask(request)
        decisions = {ALLOW: "accept", ALWAYS: "acceptForSession", REJECT: "decline"}
        return {"decision": decisions[answer.options[0]]}

    async def _approve_command(self, params: Json) -> Json:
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
                command=items.unwrap(params.get("command") or ""),
                call=params["itemId"],
            )
        )

    async def _approve_edit(self, params: Json) -> Json:
        tool = self._open[params["itemId"]]  # The request itself names no paths.
        if self._driver.may_edit(tool.paths):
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
        answer = await self._driver.host.ask(request)
        return {"permissions": wanted if answer.allowed else {}, "scope": "turn"}

    async def _approve_mcp(self, params: Json) -> Json:
        if "message" not in params or (params.get("requestedSchema") or {}).get("required"):
            text = f"The MCP server {params['serverName']} asked for a form, which cannot be shown."
            self._driver.host.emit(Notice("warning", text))
            return {"action": "decline"}
        arguments = (params.get("_meta") or {}).get("tool_params")
        detail = json.dumps(arguments, indent=2) if arguments else params.get("url")
        call = self._mcp_call(params["serverName"], arguments)
        request = Request("approval", params["message"], [ALLOW, REJECT], detail=detail, call=call)
        answer = await self._driver.host.ask(request)
        return {"action": "accept", "content": {}} if answer.allowed else {"action": "decline"}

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
