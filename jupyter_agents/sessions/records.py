"""What is stored of sessions and turns, and the events that sessions add to the drivers' own."""

from typing import Literal

from msgspec import Struct, field

from ..agents.definitions import Permissions
from ..agents.drivers.base import Capabilities, Model, Origin
from ..agents.events import Event, Usage
from ..agents.launch import Settings
from ..core.records import Person
from ..history.records import Change, PathReason
from .briefing.references import Reference
from .tasks.records import Task

SessionState = Literal["starting", "idle", "working", "waiting", "stopped", "failed"]
TurnState = Literal["queued", "running", "completed", "interrupted", "failed", "cancelled"]
Ending = Literal["completed", "failed", "interrupted"]


class Context(Struct):
    """What the agent knows of the conversation, and what it has yet to be told."""

    conversation: str | None = None  # the agent's own id for it
    fork: bool = False  # that conversation is another session's, to be copied
    inherited: str = ""  # a recap of the session that this one was forked from
    since: int = 0  # the first event that the agent should know of; a reset moves it
    recap: bool = False  # the agent starts afresh, so the next prompt brings a recap
    instructions: str | None = None  # the site's, as it last heard them
    notes: list[str] = []  # for the next prompt, such as what was undone
    handed_back: bool = False  # people took over, so the next prompt brings all that they changed
    recalled: list[str] = []  # the notes from memory that came with its prompts
    notes_held: dict[str, int] = {}  # the revision of each note that it knows, however it got it
    delegated: int = 0  # tasks, since a person last spoke


class Unread(Struct):
    username: str | None  # None is anyone, for a session that nobody has opened yet
    state: Ending
    time: str
    task: str | None = None  # its title, when it was a task that ended


class Defined(Struct):
    """What a session's definition said when it was last read."""

    effort: str | None
    permissions: Permissions
    instructions: str  # a digest


class SessionRecord(Struct):
    id: str
    agent: str
    agent_title: str
    driver: str
    cwd: str
    owner: Person
    created: str
    updated: str
    settings: Settings
    context: Context
    title: str | None = None
    environment: str | None = None
    error: str | None = None
    scripted: bool = False
    suggestions: list[str] = []
    models: list[Model] = []
    capabilities: Capabilities = Capabilities()
    usage: Usage | None = None
    command: list[str] | None = None  # in place of the definition's
    defined: Defined | None = None
    runs_in: str = "project"  # the environment of its latest launch, whoever chose it
    has_copy: bool = False
    taken_over: Person | None = None  # Queued prompts wait meanwhile.
    task: Task | None = None  # when it works for another session
    prompter: str | None = None  # the username behind its latest turn
    unread: list[Unread] = []
    opened: bool = False  # Someone has had its panel in view.
    archived: bool = False
    temporary: bool = False  # It is deleted once nobody is watching it.


class TurnRecord(Struct):
    id: str
    author: Person
    prompt: str  # empty unless its `origin` is a prompt: what is typed may be a password
    state: TurnState = "queued"
    error: str | None = None
    joined: str | None = None
    changes: list[Change] = []
    unprotected: list[PathReason] = []
    context: list[Reference] = []
    origin: Origin | Literal["task"] = "prompt"  # or a task's end, with a prompt of ours
    payer: Person | None = None  # On a Hub: whose account it ran on.

    @property
    def hidden(self) -> bool:
        """A program's start counts as a turn only once it has changed something."""
        return self.origin == "launch" and not self.changes


class Prompt(Event, tag="prompt"):
    text: str
    author: Person
    context: list[Reference] = field(default_factory=list)


class Answered(Event, tag="answer"):
    request: str
    option: str
    author: Person
    label: str


class Withdrawn(Event, tag="withdrawn"):
    request: str


class TurnChanged(Event, tag="turn"):
    state: TurnState
    error: str | None = None


class Changes(Event, tag="changes"):
    changes: list[Change]
    unprotected: list[PathReason]
    total: int
    title: str | None = None  # of a turn that has no prompt to go by
    author: Person | None = None  # with a title


class Undone(Event, tag="undo"):
    restore: str
    applied: list[str]
    conflicts: list[PathReason]
    failed: list[PathReason]
    author: Person
    parts: dict[str, list[str]] = field(default_factory=dict)  # the hunks or cells chosen
    turns: list[str] = field(default_factory=list)  # of the diff that they were chosen in


class Redone(Undone, tag="redo"):
    pass
