"""What is stored of sessions, turns and tasks, and the events that sessions add to a driver's."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ..agents.definitions import Container, Isolation, Permissions
from ..agents.drivers.base import Capabilities, Model, Origin
from ..agents.events import Event, Usage
from ..agents.launch import Settings
from ..core.records import Person
from ..core.schema import doc
from ..history.records import Change, PackageChange, PathReason
from ..live.kernels.variables.records import UnkeptKernel, Variable, VariableChange

SessionState = Literal["starting", "idle", "working", "waiting", "stopped", "failed"]
TurnState = Literal["queued", "running", "completed", "interrupted", "failed", "cancelled"]
Ending = Literal["completed", "failed", "interrupted"]
TaskState = Literal["waiting", "running", "completed", "failed", "cancelled", "interrupted"]
WhenBusy = Literal["wait", "replace"]

MAX_QUOTED = 32_000  # characters of one text or error

Number = Annotated[int, Meta(ge=1, le=1 << 31)]
Quoted = Annotated[str, Meta(max_length=MAX_QUOTED)]


class Reference(Struct, frozen=True, omit_defaults=True):
    """A file (or notebook), folder, cell or selection, as the asker saw it."""

    kind: Literal["file", "folder", "cell", "selection", "attachment"]
    path: Annotated[str, doc("Of an `attachment`, its name")]
    cell: Annotated[Number | None, doc("A cell's number; a `cell` needs it")] = None
    cell_id: Annotated[
        Annotated[str, Meta(pattern=r"^[\w-]{1,64}\Z")] | None, doc(maxLength=64)
    ] = None
    first_line: Number | None = None
    last_line: Number | None = None
    text: Annotated[Quoted | None, doc("The cell's source, or what is selected")] = None
    error: Annotated[Quoted | None, doc("The cell's traceback")] = None
    file: Annotated[
        str | None, doc("An `attachment` needs it: the id of an upload or an artifact")
    ] = None
    session: Annotated[str | None, doc("The session that holds that file, if another does")] = None
    edit: Annotated[bool, doc("The agent is to change this cell or selection in place")] = False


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
    since: str = ""  # when the task got that state
    brief: Brief | None = None  # until the task's session has queued it
    reported: list[str] = []  # its turns that the parent has heard of
    walls: Walls | None = None

    @property
    def open(self) -> bool:
        return self.state in ("waiting", "running")


class Mark(Struct, frozen=True):
    """A place in an agent's own record of a conversation."""

    conversation: str
    entry: str  # the program's id for the last message or turn up to there


class Context(Struct):
    """What the agent knows of the conversation, and what it has yet to be told."""

    conversation: str | None = None  # the agent's own id for it
    fork: bool = False  # that conversation is another session's, to be copied
    until: str | None = None  # the last entry that this copy takes; None for all
    mark: Mark | None = None  # where its latest turn ended, if the program says
    forgotten: list[str] = []  # turns and tasks that were rewound, which a recap leaves out
    inherited: str = ""  # a recap of the session that this one was forked from
    since: int = 0  # the first event that the agent should know of; a reset moves it
    recap: bool = False  # the agent starts afresh, so the next prompt brings a recap
    instructions: str | None = None  # the site's, as the agent last heard them
    notes: list[str] = []  # for the next prompt; `briefing.notes` reads and writes them
    handed_back: bool = False  # people took over, so the next prompt brings all that they changed
    recalled: list[str] = []  # the notes from memory that came with its prompts
    notes_held: dict[str, int] = {}  # the revision of each memory note that the agent has seen
    delegated: int = 0  # tasks, since a person last spoke


class Unread(Struct):
    """The latest ending that one person has not seen."""

    username: Annotated[str | None, doc("Null is anyone, for a session that nobody has opened yet")]
    state: Ending
    time: str
    task: Annotated[str | None, doc("Its title, when it was a task that ended")] = None
    agent: Annotated[str | None, doc("The title of that task's agent")] = None
    first: Annotated[int | None, doc("No earlier event has an ending that was not seen")] = None


class Scheduled(Struct, frozen=True):
    """What makes a turn a run of a schedule."""

    schedule: str
    permissions: Permissions
    words: Annotated[str, doc("When it was due, and whether it is late")]


class Defined(Struct):
    """What a session's definition said when it was last read."""

    effort: str | None
    permissions: Permissions
    instructions: str  # a digest


class Guarding(Struct, frozen=True):
    choice: bool | None = None  # a person's, which overrules the definition
    wanted: bool = True  # at the latest launch, whoever decided
    obstacle: str | None = None  # why the latest launch could have no guard


class Rewind(Struct, frozen=True):
    """A way that the conversation went, and has gone back from."""

    id: Annotated[str, doc("Undoing the restore with this id undoes the rewind")]
    after: Annotated[str | None, doc("The last turn that stayed; null if none did")]
    turns: Annotated[list[str], doc("The abandoned turns")]
    tasks: Annotated[list[str], doc("The tasks that the agent delegated in them")]
    author: Person
    time: str


class PutAway(Struct, frozen=True):
    """A private copy that people are done with."""

    time: float
    size: int  # about what deleting it frees


class Attempt(Struct):
    """A session's place among those that try one prompt."""

    id: Annotated[str, doc("The same for all of them")]
    number: int
    session: Annotated[str | None, doc("The one that they were started from")]
    turn: Annotated[str | None, doc("They began just before this turn of it")]
    replaces: Annotated[list[str], doc("Its turns whose changes they began without")]
    kept: bool = False
    restore: Annotated[str | None, doc("That of its latest Keep, which may be undone")] = None
    usage: Annotated[Usage | None, doc("What it had used when it was kept")] = None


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
    guarding: Guarding = Guarding()
    python: str | None = None  # a conda or virtual environment, for the project or a sandbox
    private: bool = False  # It works on a private copy, whatever its environment.
    has_copy: bool = False
    copy_number: int = 0  # as `Workspace.number`; 0 too for a copy that has yet to be migrated
    copy_put_away: PutAway | None = None
    taken_over: Person | None = None  # Queued prompts wait meanwhile.
    task: Task | None = None  # when this session works for another
    attempt: Attempt | None = None
    prompter: str | None = None  # the username behind its latest turn
    unread: list[Unread] = []
    opened: bool = False  # Someone has had its panel in view.
    begun_outside: str | None = None  # the program's own conversation that it goes on with
    archived: bool = False
    rewinds: list[Rewind] = []  # those that have not been undone, oldest first
    temporary: bool = False  # deleted once nobody is watching
    own_mode: Settings | None = None  # to go back to, while a scheduled run has its own

    @property
    def abandoned(self) -> set[str]:
        """The turns and tasks that rewinds have taken out of the conversation."""
        return {id for rewind in self.rewinds for id in (*rewind.turns, *rewind.tasks)}

    @property
    def in_copy(self) -> bool:
        """Whether its agent works on a private copy, which may have yet to be made."""
        return self.private or self.runs_in.startswith("disposable-")

    @property
    def own_settings(self) -> Settings:
        """As they will be after a scheduled run."""
        own = self.own_mode or self.settings
        return replace(self.settings, permissions=own.permissions, planning=own.planning)

    @property
    def on_trial(self) -> bool:
        """Whether it is an attempt that nobody has kept, which must leave no trace elsewhere."""
        return self.attempt is not None and not self.attempt.kept and self.in_copy

    @property
    def at_a_task(self) -> bool:
        return self.task is not None and self.task.open


class GitOperation(Struct, frozen=True):
    """Something that the agent did with git. Undoing its turn does not take a commit back."""

    kind: Literal[
        "commit", "checkout", "branch", "tag", "merge", "reset", "stash", "push", "fetch", "other"
    ]
    text: str
    commit: Annotated[str | None, doc("The commit that it led to")] = None


class TurnRecord(Struct):
    id: str
    author: Person
    prompt: str  # empty unless its `origin` is a prompt: what is typed may be a password
    state: TurnState = "queued"
    error: str | None = None
    joined: Annotated[str | None, doc("The turn that this prompt steered")] = None
    changes: list[Change] = []
    unprotected: list[PathReason] = []
    context: Annotated[
        list[Reference],
        doc("What the prompt points at. The agent gets each in a block of its own."),
    ] = []
    origin: Annotated[
        Origin | Literal["task", "job"],
        doc(
            "What began it: a prompt, the agent itself, Enter in its terminal, a start that "
            "changed files, or the end of a task or a job. The first has a person's `prompt`, and "
            "the last two one of ours."
        ),
    ] = "prompt"
    payer: Annotated[Person | None, doc("On a Hub, whose account it ran on")] = None
    variables: Annotated[list[VariableChange], doc("What its runs did in kernels")] = []
    unkept_kernels: list[UnkeptKernel] = []
    model: Annotated[
        str | None,
        doc("The model that answered, or the last of several. Null if the program does not say."),
    ] = None
    program: Annotated[str | None, doc("The agent program's name and version")] = None
    outside: Annotated[list[Change], doc("Changes outside the project, by absolute path")] = []
    packages: list[PackageChange] = []
    scheduled: Scheduled | None = None
    git: list[GitOperation] = []
    copy: Annotated[int, doc("A number for the private copy that it ran in, or else 0")] = 0
    instructions: Annotated[
        str | None, doc("The site's, as the turn began: empty for none, and null if not recorded")
    ] = None

    @property
    def changed(self) -> bool:
        """Whether it changed any file, in the project or elsewhere."""
        return bool(self.changes or self.outside)

    @property
    def for_result(self) -> bool:
        """Whether it is only there to bring the agent a task's or a job's result."""
        return self.origin in ("task", "job")

    @property
    def hidden(self) -> bool:
        """A program's start counts as a turn only once it has changed something."""
        return self.origin == "launch" and not self.changed


class Prompt(Event, tag="prompt"):
    """A turn begins. A second one in the same turn steers it."""

    text: str
    author: Person
    context: Annotated[
        list[Reference],
        doc("What the prompt points at. The agent gets each in a block of its own."),
    ] = field(default_factory=list)


class Answered(Event, tag="answer"):
    request: str
    option: str
    author: Person
    label: Annotated[str, doc("The answer in words: the chosen labels, or what was typed")]


class Withdrawn(Event, tag="withdrawn"):
    """A request needs no answer any more."""

    request: str


class TurnChanged(Event, tag="turn"):
    """A turn's new state. `queued` comes before its `prompt`; a turn that is withdrawn, or that
    steers another, has no other events."""

    state: TurnState
    error: str | None = None


class Changes(Event, tag="changes"):
    """What a turn changed, just before its last `turn` event. It lists the first 200 of each kind
    of entry, and the turn's own route has them all. When a job of the turn's writes later, another
    takes its place."""

    changes: list[Change]
    unprotected: list[PathReason]
    total: Annotated[int, doc("How many changes there are")]
    title: Annotated[str | None, doc("What changed, for a turn that has no prompt")] = None
    author: Person | None = None  # with a title
    outside: Annotated[list[Change], doc("Changes outside the project, by absolute path")] = field(
        default_factory=list
    )
    total_outside: int = 0
    packages: list[PackageChange] = field(default_factory=list)
    git: list[GitOperation] = field(default_factory=list)
    deleted: Annotated[int, doc("How many of the `total` are deletions", sent="maybe")] = 0


class Undone(Event, tag="undo"):
    """Someone took back changes of the event's `turn` (`undo`), or took back that undo (`redo`). It
    may come long after the turn."""

    restore: Annotated[str, doc("The undo's id, also in a `redo`")]
    applied: list[str]
    conflicts: list[PathReason]
    failed: list[PathReason]
    author: Person
    parts: dict[str, list[str]] = field(default_factory=dict)  # the hunks or cells chosen
    turns: Annotated[list[str], doc("Of the diff that the parts were chosen in")] = field(
        default_factory=list
    )


class Redone(Undone, tag="redo"):
    pass


class VariablesChanged(Event, tag="variables"):
    """What a turn did in kernels. It comes again, whole, when a run that outlasts the turn ends."""

    variables: list[VariableChange]
    unkept_kernels: list[UnkeptKernel]


class VariablesUndone(Event, tag="variables_undo"):
    """Someone undid or redid changes that the event's `turn` made to these variables."""

    restore: str
    variables: list[Variable]
    undone: Annotated[bool, doc("False for a redo")]
    author: Person


class TaskChanged(Event, tag="task"):
    """One of the session's tasks has a new state. Each ending is reported once."""

    task: Annotated[str, doc("Its session")]
    title: str
    agent_title: str
    author: Person
    state: TaskState
    result: Annotated[str | None, doc("Its conclusion, in Markdown")] = None
    error: str | None = None
    turns: Annotated[list[str], doc("Those of the task's that this reports on")] = field(
        default_factory=list
    )
    changed: Annotated[list[str], doc("Those of them that changed files")] = field(
        default_factory=list
    )
