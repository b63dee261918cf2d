"""The steps of a script. Each wire format turns them into its own agent's tool calls."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Say:
    """Reply, a word at a time, or in the given pieces."""

    text: str | list[str]
    delay: float = 0

    def pieces(self) -> Iterator[str]:
        words = re.findall(r"\s*\S+|\s+", self.text) if isinstance(self.text, str) else self.text
        for piece in words:
            if self.delay:
                time.sleep(self.delay)
            yield piece


class Think(Say):
    """Reason aloud."""


@dataclass
class Wait:
    """Hold the reply open until `release` is called."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def release(self) -> None:
        self.released.set()


@dataclass
class Fail:
    """Answer with an HTTP error, as often as the agent asks."""

    status: int
    message: str
    kind: str = "api_error"  # With `insufficient_quota`, Codex knows that waiting will not help.


@dataclass
class Run:
    command: str
    background: bool = False


@dataclass
class Write:
    """Create a file with the agent's own edit tool."""

    path: str
    content: str


@dataclass
class Edit:
    """Replace whole lines with the agent's own edit tool."""

    path: str
    old: str
    new: str


@dataclass
class Plan:
    """Each step's text, and its status: pending, in_progress or completed."""

    steps: dict[str, str]


@dataclass
class Ask:
    question: str
    choices: list[str]

    def as_json(self) -> Json:
        options = [{"label": choice, "description": choice} for choice in self.choices]
        return {"question": self.question, "header": "Question", "options": options}


@dataclass
class Call:
    """Call any tool by the name that the agent gives it; `server` names an MCP server."""

    name: str
    arguments: Json | str
    server: str | None = None


class Spawn(Call):
    """Start a sub-agent and go on without waiting. `task` is a prompt with a script of its own."""

    def __init__(self, task: str) -> None:
        super().__init__("spawn", {"task": task})
        self.task = task


class Propose(Call):
    """In planning, hand in this Markdown as the finished plan."""

    def __init__(self, plan: str) -> None:
        super().__init__("propose", {"plan": plan})
        self.plan = plan


@dataclass
class Choose:
    """The steps depend on the request, so that rivals can answer one prompt differently."""

    pick: Callable[[Json], Sequence["Step"]]


Action = Run | Write | Edit | Plan | Ask | Call
Step = Say | Wait | Fail | Choose | Action
