"""Follows each of Claude Code's tool calls: it is shown, permitted or not, and ended."""

import asyncio
import os
from pathlib import Path
from typing import Any

import claude_agent_sdk as sdk
from msgspec.structs import replace

from ... import events
from ...credentials.claude import Claude
from ...environments import home
from ...events import ALLOW, ALWAYS, REJECT, Patch, Request, Tool
from ...processes.json_lines import Json
from ..base import Driver
from ..startup import claude
from . import tools
from .subagents import SubAgents

READ_ONLY = "This session is read-only. Do not change anything."
PLANNING = "Nothing may be changed until the plan is approved."


class ToolCalls:
    def __init__(self, driver: Driver, in_turn: asyncio.Event) -> None:
        self._driver, self._in_turn = driver, in_turn
        self._uses: dict[str, sdk.ToolUseBlock] = {}
        self._patches: dict[str, list[Patch]] = {}
        self._declined: set[str | None] = set()
        self._parents: dict[str, str | None] = {}
        self._tasks_list = tools.Tasks()
        self.subagents = SubAgents(driver.host.emit, lambda call: self._parents.get(call))
        self.plans_folder: str | None = None  # where the person's settings move the drafts
        self.halted = False  # A person has put a plan aside, which ends Claude Code's turn.

    def turn_ended(self) -> None:
        """The results of an interrupted sub-agent's calls may come after the turn."""
        for calls in (self._uses, self._patches, self._declined, self._parents):
            calls.clear()
        self.subagents.turn_ended()
        self.halted = False

    def started(self, block: sdk.ToolUseBlock, parent: str | None) -> None:
        self._uses[block.id], self._parents[block.id] = block, parent
        if block.name not in tools.UNSHOWN and not self._shown_elsewhere(block):
            self._driver.host.emit(self._tool(block.id, block.name, block.input))

    def ended(self, block: sdk.ToolResultBlock, result: Any, interrupted: bool) -> Tool | None:
        use = self._uses.pop(block.tool_use_id, None)
        if use is None or self._shown_elsewhere(use):
            return None
        if use.name == "EnterPlanMode" and not block.is_error:
            self._driver.settings = self._driver.host.began_planning()
        tool = self._tool(use.id, use.name, use.input)
        self._patches.pop(use.id, None)
        if use.name in tools.UNSHOWN:
            if not block.is_error and (plan := self._tasks_list.apply(use.name, use.input, result)):
                self._driver.host.emit(plan)
            return None
        tool.output = tools.text(block.content)
        if use.id in self._declined:
            self._declined.remove(use.id)
            tool.status, tool.output = "declined", None
        elif block.is_error and interrupted:
            # This result is advice for the model. What a command printed has been reported.
            tool.status, tool.output = "interrupted", None
        elif block.is_error:
            tool.status = "failed"
        elif tool.kind == "edit":
            tool.status, tool.output = "completed", None
            self._driver.report_edits(tool.paths)
        elif use.input.get("run_in_background") or _went_to_background(result):
            tool.status, tool.output = "background", None if tool.command else tool.output
        else:
            tool.status = "completed"
        self._driver.host.emit(tool)
        return tool

    async def before(self, hook: Any, call: str | None, _: Any) -> sdk.HookJSONOutput:
        """Runs before every tool, whatever the person's own settings allow unasked."""
        await self._in_turn.wait()
        name, given = hook["tool_name"], hook["tool_input"]
        if self._driver.at_risk and self._driver.must_ask(self._tool("", name, given).command):
            return {
                "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}
            }
        if name not in tools.EDITS or call is None or self._writes_plan(name, given):
            return {}
        if self._driver.settings.permissions == "read-only":
            self._declined.add(call)
            return _denied(self._why_not)
        # The guard would refuse it too, but what the guard says of that reaches no model.
        if own := self._driver.launch.in_copy(file := self._file(given)):
            self._declined.add(call)
            return _denied(f"That is the project's file, and this is a private copy. Use {own}.")
        await self._unshare(file)
        self._patches[call] = [
            await asyncio.to_thread(
                tools.proposed,
                name,
                given,
                self._driver.launch.place.outside(self._driver.launch.root / path),
                path,
            )
            for path in self._tool(call, name, given).paths
        ]
        return {}

    def _file(self, given: Json) -> Path:
        named = given.get("file_path") or given.get("notebook_path") or ""
        return self._driver.launch.cwd / str(named)

    async def _unshare(self, file: Path) -> None:
        """Claude Code writes through no link, so what a private copy shares is copied first."""
        launch, tried = self._driver.launch, None
        while launch.guard and (link := launch.shared_link(file)) and link != tried:
            await launch.guard.unshare(tried := link)

    async def approve(
        self, name: str, given: Json, context: sdk.ToolPermissionContext
    ) -> sdk.PermissionResult:
        if name == "AskUserQuestion":
            return await self._ask_questions(given)
        if name == "ExitPlanMode":
            return await self._review_plan(str(given.get("plan") or ""))
        if tools.is_own(name) or name == "WebSearch":  # A search only reads, at the provider.
            return sdk.PermissionResultAllow()
        if name == "Read" and self._driver.launch.shared_link(self._file(given)):
            return (
                sdk.PermissionResultAllow()
            )  # Claude Code takes it for a file outside its folder.
        tool = self._tool(context.tool_use_id or "", name, given)
        if self._driver.settings.permissions == "read-only":
            self._declined.add(tool.call)
            return sdk.PermissionResultDeny(message=self._why_not)
        # Rules for this runtime alone: no settings file appears, and the mode stays as picked.
        rules = [
            sdk.PermissionUpdate("addRules", rule.rules, "allow", destination="session")
            for rule in context.suggestions
            if rule.type == "addRules"
        ]
        answer = await self._driver.host.ask(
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
        return sdk.PermissionResultAllow(
            updated_permissions=rules if ALWAYS in answer.options else None
        )

    async def _review_plan(self, plan: str) -> sdk.PermissionResult:
        verdict = await self._driver.host.review_plan(plan)
        if verdict.settings:
            self._driver.settings, mode = verdict.settings, claude.mode(verdict.settings)
            update = sdk.PermissionUpdate("setMode", mode=mode, destination="session")
            return sdk.PermissionResultAllow(updated_permissions=[update])
        if verdict.remarks:
            message = f"The person has not approved the plan, and says: {verdict.remarks}"
            return sdk.PermissionResultDeny(message=message)
        self.halted = True
        return sdk.PermissionResultDeny(message="The person put the plan aside.", interrupt=True)

    @property
    def _why_not(self) -> str:
        return PLANNING if self._driver.settings.planning else READ_ONLY

    def _shown_elsewhere(self, use: sdk.ToolUseBlock) -> bool:
        own = tools.is_own(use.name)
        return own or self.subagents.shows(use.id) or self._writes_plan(use.name, use.input)

    def _writes_plan(self, name: str, given: Json) -> bool:
        """Claude Code drafts its plan in a file, in a folder of its own."""
        if name not in tools.EDITS or not self._driver.settings.planning:
            return False
        launch, file = self._driver.launch, Path(os.path.normpath(str(given.get("file_path"))))
        own = home.HOME / ".claude" if launch.place.isolated else Claude().home(launch.env)
        moved = self.plans_folder and Path(os.path.normpath(launch.cwd / self.plans_folder))
        return file.parent in (own / "plans", moved) and file.suffix == ".md"

    async def _ask_questions(self, given: Json) -> sdk.PermissionResult:
        answers = {}
        for asked in given["questions"]:
            choices = [(o["label"], o.get("description")) for o in asked["options"]]
            question = events.question(asked["question"], choices, asked.get("multiSelect", False))
            if (answer := await self._driver.host.ask(question)).allowed:
                answers[asked["question"]] = ", ".join(answer.words)
        return sdk.PermissionResultAllow(updated_input={**given, "answers": answers})

    def _tool(self, call: str, name: str, given: Json) -> Tool:
        tool = tools.tool(call, name, given, self._driver.path)
        return replace(tool, patches=self._patches.get(call, []), parent=self._parents.get(call))


def _denied(reason: str) -> sdk.HookJSONOutput:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
    }


def _went_to_background(result: Any) -> bool:
    """As a command does when it outlasts its time limit."""
    return isinstance(result, dict) and bool(result.get("backgroundTaskId"))
