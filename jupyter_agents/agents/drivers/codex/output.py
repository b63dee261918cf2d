"""Turns what Codex says during its work into events."""

from collections.abc import Callable

from msgspec.structs import replace

from ... import events
from ...events import Notice, Plan, Reasoning, Step, Text, Tool
from ...processes.json_lines import Json
from ..base import Driver
from . import errors, first_output, items, notices, usage
from .sub_agents import SubAgents
from .work import Work


class Output:
    def __init__(self, driver: Driver, work: Work, ask: Callable[[list[Json]], None]) -> None:
        """`ask` takes questions that Codex does not stop for."""
        self.open: dict[str, Tool] = {}  # the tool calls that have begun and not ended
        self.threads: set[str] = set()  # that have made a tool call in this turn
        self.commands: dict[str, str] = {}  # the thread of each that runs, of whichever turn
        self.printed: dict[str, str] = {}  # by each open command, while that is little
        self.terminated: set[str] = set()  # commands that we end, which Codex reports as failed
        self.model = ""  # that is being asked
        self.replies = 0  # how many the model has finished
        self._driver, self._emit, self._work, self._ask = driver, driver.host.emit, work, ask
        self._sub_agents = SubAgents(self._emit)
        self._meter = usage.Meter()
        self._streamed: set[str] = set()
        self._warned: set[str] = set()  # Codex repeats itself with each reply.

    def end_turn(self) -> None:
        for state in (self.open, self.printed, self.threads, self._streamed):
            state.clear()

    def add_first_lines(self, firsts: dict[str, str]) -> None:
        for call, streamed in self.printed.items():
            if first := firsts.get(call):
                self._emit(replace(self.open[call], output=first_output.joined(first, streamed)))

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._emit(Notice("warning", text))

    def notified(self, method: str, params: Json) -> None:
        thread = params.get("threadId")
        if method == "turn/started":
            self._meter.started(params)
            if thread != self._work.root:
                self._sub_agents.started(params["threadId"], params["turn"]["id"])
            else:
                self._driver.last_entry = params["turn"]["id"]
        elif method == "turn/completed":
            self._sub_agents.ended(params["threadId"], params["turn"])
        elif method == "thread/tokenUsage/updated":
            if spent := self._meter.read(params, self._work.root):
                self._emit(spent)
                if thread == self._work.root and spent.output_tokens:
                    self.replies += 1
                    self._driver.host.answered_by(self.model)
        elif method in notices.METHODS:
            for text in notices.warnings(method, params):
                if isinstance(text, str):
                    self.warn_once(text)
        elif method == "hook/completed":
            if notice := notices.hook(params["run"]):
                self._emit(notice)
        elif method in ("item/started", "item/completed"):
            self._item(params["item"], params["threadId"], done=method == "item/completed")
        elif method == "item/commandExecution/outputDelta":
            self._emit(events.ToolOutput(params["itemId"], params["delta"]))
            if (call := params["itemId"]) in self.printed:
                self.printed[call] += params["delta"]
                if len(self.printed[call]) > first_output.MOST:
                    del self.printed[call]
        elif method == "error" and params["willRetry"]:
            self._emit(errors.retrying(params["error"]))
        elif thread == self._work.root and thread in self._work.running:
            self._of_root(method, params)

    def _of_root(self, method: str, params: Json) -> None:
        if method == "item/agentMessage/delta":
            self._streamed.add(params["itemId"])
            self._emit(Text(params["delta"], params["itemId"]))
        elif method in ("item/reasoning/summaryTextDelta", "item/reasoning/textDelta"):
            part = f"{params['itemId']}/{params.get('summaryIndex')}"
            self._emit(Reasoning(params["delta"], part))
        elif method == "turn/plan/updated":
            states: Json = {"inProgress": "in_progress", "completed": "completed"}
            steps = [Step(s["step"], states.get(s["status"], "pending")) for s in params["plan"]]
            self._emit(Plan(steps))
        elif method == "model/rerouted":
            self.model = params["toModel"]
            models = f"{params['toModel']} answers in place of {params['fromModel']}"
            self._emit(Notice("warning", f"By the provider's choice, {models}."))

    def _item(self, item: Json, thread: str, done: bool) -> None:
        if done:
            for addressed in self._sub_agents.addressed(item, thread):
                self._work.expect(addressed)
        if item["type"] in ("agentMessage", "plan"):
            if thread == self._work.root:
                self._message(item, done)
            elif done:
                self._sub_agents.said(thread, item["text"])
        elif tool := items.tool(item, done, self._driver.path):
            if done:
                self.commands.pop(tool.call, None)
                self.printed.pop(tool.call, None)
            elif tool.command:
                self.commands[tool.call] = thread
                self.printed[tool.call] = ""
            if tool.call in self.terminated:
                tool.status, tool.exit_code = "interrupted", None
                if tool.call not in self.open:  # Its turn has ended, and has said so.
                    return
            tool.parent = self._sub_agents.call_of(thread)
            if done:
                self.open.pop(tool.call, None)
            else:
                self.open[tool.call] = tool
                self.threads.add(thread)
            if tool.kind == "edit" and tool.status == "completed":
                self._driver.report_edits(tool.paths)
            self._emit(tool)

    def _message(self, item: Json, done: bool) -> None:
        if not done:
            self._driver.host.answered_by(self.model)
        elif item.get("questions"):
            self._ask(item["questions"])
        elif item["type"] == "plan" and self._driver.settings.planning:
            self._driver.plan = str(item["text"])
        elif item["id"] not in self._streamed:
            self._emit(Text(item["text"], item["id"]))
