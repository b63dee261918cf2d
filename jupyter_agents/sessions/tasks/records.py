"""What is stored of a task, and the event that its parent's transcript gets."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from ...agents.definitions import Container, Isolation
from ...agents.events import Event
from ...core.records import Person
from ..briefing.references import Reference

TaskState = Literal["waiting", "running", "completed", "failed", "cancelled", "interrupted"]
WhenBusy = Literal["wait", "replace"]
RESULT = "task-result"  # the tag of the block in which an agent gets one


def results_among(notes: Sequence[str]) -> list[str]:
    return [note for note in notes if note.startswith(f"<{RESULT}>")]


class TaskLimits(Struct, frozen=True):
    at_once: int = 1  # running in one conversation
    count: int = 10  # open in one conversation, and delegated since a person last spoke in it
    depth: int = 2  # a task's own task is 2


class Brief(Struct):
    """A task's first prompt."""

    text: str
    context: list[Reference] = []


class Walls(Struct, frozen=True):
    """What an isolated parent is let through to. Its task has these in place of its own."""

    isolation: Isolation
    container: Container


class Task(Struct):
    parent: str
    author: Person  # whose prompt led to it
    delegated: bool  # by the parent's agent
    state: TaskState = "waiting"
    since: str = ""  # when it got that state
    brief: Brief | None = None  # until the session has it
    reported: list[str] = []  # its turns that the parent has heard of
    walls: Walls | None = None

    @property
    def open(self) -> bool:
        return self.state in ("waiting", "running")


class TaskChanged(Event, tag="task"):
    task: str  # its session
    title: str
    agent_title: str
    author: Person
    state: TaskState
    result: str | None = None
    error: str | None = None
    turns: list[str] = field(default_factory=list)  # those of the task that this reports on
    changed: list[str] = field(default_factory=list)  # those of them that changed files
