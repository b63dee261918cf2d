"""What a driver reports, in one vocabulary for every agent. openapi.yaml describes each type."""

from typing import Literal

from msgspec import Struct

ToolKind = Literal["command", "edit", "read", "search", "fetch", "other"]
ToolStatus = Literal["running", "completed", "failed", "declined", "interrupted", "background"]
StepStatus = Literal["pending", "in_progress", "completed"]
OptionKind = Literal[
    "allow_once", "allow_always", "allow_choice", "allow_text", "reject_once", "reject_always"
]


class Event(Struct, tag_field="type", omit_defaults=True):
    pass


class Text(Event, tag="text"):
    text: str
    message: str | None = None  # Pieces of different messages become different paragraphs.


class Reasoning(Text, tag="reasoning"):
    pass


class Patch(Struct, omit_defaults=True):
    path: str
    diff: str
    note: str | None = None


class NamedCell(Struct):
    """A cell that a title speaks of, so that the chat can link to it."""

    path: str
    id: str
    number: int  # its place at the time, counted from 1
    name: str  # as in the title


class Tool(Event, tag="tool"):
    call: str
    kind: ToolKind
    title: str
    status: ToolStatus
    command: str | None = None
    detail: str | None = None
    paths: list[str] = []
    patches: list[Patch] = []
    output: str | None = None
    truncated: bool = False
    exit_code: int | None = None
    language: str | None = None  # of `command`, when that is not a shell's
    images: list[str] = []  # data URLs; in the transcript, the keys under which they are stored
    cells: list[NamedCell] = []


class ToolOutput(Event, tag="tool_output"):
    call: str
    text: str


class Step(Struct):
    text: str
    status: StepStatus


class Plan(Event, tag="plan"):
    steps: list[Step]


class Usage(Event, tag="usage"):
    """A driver reports what was spent since its last report; a session publishes the totals."""

    input_tokens: int
    output_tokens: int
    context_used: int | None = None
    context_size: int | None = None
    cost: float | None = None


class Notice(Event, tag="notice"):
    level: Literal["info", "warning", "error"]
    text: str


class Option(Struct, frozen=True, omit_defaults=True):
    id: str
    label: str
    kind: OptionKind
    description: str | None = None


ALLOW = Option("allow", "Allow", "allow_once")
ALWAYS = Option("always", "Always allow", "allow_always", "Until the agent restarts")
REJECT = Option("reject", "Reject", "reject_once")


class Request(Event, tag="request"):
    kind: Literal["approval", "question"]
    title: str
    options: list[Option]
    request: str = ""  # The session gives it its id.
    detail: str | None = None
    command: str | None = None
    patches: list[Patch] = []
    call: str | None = None
    multiple: bool = False
    language: str | None = None
    cells: list[NamedCell] = []


class Answer(Struct):
    options: list[Option]
    text: str | None = None

    @property
    def allowed(self) -> bool:
        return self.options[0].kind.startswith("allow")

    @property
    def words(self) -> list[str]:
        return [self.text or "" if o.kind == "allow_text" else o.label for o in self.options]


def question(title: str, choices: list[tuple[str, str | None]], multiple: bool = False) -> Request:
    """An agent's question, from its (label, description) pairs. One can always type or skip."""
    options = [
        Option(str(number), label, "allow_choice", description)
        for number, (label, description) in enumerate(choices, 1)
    ]
    options += [
        Option("text", "Your own answer", "allow_text"),
        Option("skip", "Skip", "reject_once"),
    ]
    return Request("question", title, options, multiple=multiple)
