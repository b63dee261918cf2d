"""What a driver reports, in one vocabulary for every agent."""

from typing import Annotated, Literal

from msgspec import Struct

from ..core.records import Person
from ..core.schema import doc

ToolKind = Literal["command", "edit", "read", "search", "fetch", "agent", "other"]
ToolStatus = Literal["running", "completed", "failed", "declined", "interrupted", "background"]
StepStatus = Literal["pending", "in_progress", "completed"]
OptionKind = Literal[
    "allow_once", "allow_always", "allow_choice", "allow_text", "reject_once", "reject_always"
]


class Event(Struct, tag_field="type", omit_defaults=True):
    pass


class Text(Event, tag="text"):
    """The next piece of the agent's reply or of its reasoning, in Markdown."""

    text: str
    # Pieces of different messages become different paragraphs.
    message: Annotated[str | None, doc(sent="never")] = None


class Reasoning(Text, tag="reasoning"):
    pass


class Patch(Struct, omit_defaults=True):
    path: Annotated[str, doc("Absolute when it lies outside the project")]
    diff: Annotated[
        str,
        doc(
            "Unified hunks (`@@` lines and their bodies) with no file header; empty where there "
            "is no text"
        ),
    ]
    note: Annotated[str | None, doc("What a diff cannot show, such as a binary file's sizes")] = (
        None
    )


class NamedCell(Struct):
    """A cell that a title speaks of, so that the chat can link to it."""

    path: str
    id: str
    number: Annotated[int, doc("Its place at the time, counted from 1")]
    name: Annotated[str, doc("As a title has it: by its first line")]


class Tool(Event, tag="tool"):
    """A tool call as it now stands. It replaces an earlier one with the same `call` in its turn."""

    call: str
    kind: ToolKind
    title: str
    status: ToolStatus
    command: str | None = None
    detail: Annotated[str | None, doc("Its arguments, as plain text")] = None
    paths: Annotated[list[str], doc("Absolute when outside the project")] = []
    patches: list[Patch] = []
    output: Annotated[
        str | None,
        doc("Where present, it replaces the pieces in `tool_output`. It may hold ANSI colours."),
    ] = None
    truncated: bool = False
    exit_code: int | None = None
    language: Annotated[str | None, doc("The language of `command`, when it is not a shell's")] = (
        None
    )
    # A driver gives data URLs. The transcript has the keys under which those are stored.
    images: Annotated[
        list[str], doc("Plots. Given as `call` to the `output` route, each yields a data URL.")
    ] = []
    cells: Annotated[
        list[NamedCell], doc("The first 20 of the cells that the title speaks of")
    ] = []
    parent: Annotated[
        str | None, doc("The call of the kind `agent` whose sub-agent made this call")
    ] = None


class ToolOutput(Event, tag="tool_output"):
    """The next piece of a running tool's output."""

    call: str
    text: str


class Step(Struct):
    text: str
    status: StepStatus


class Plan(Event, tag="plan"):
    """The agent's whole plan, as it now stands."""

    steps: list[Step]


# A driver reports what was spent since its last report, and the session adds those up.
class Usage(Event, tag="usage"):
    """Totals for the session so far, and how full the model's context is."""

    input_tokens: int
    output_tokens: int
    context_used: int | None = None
    context_size: int | None = None
    cost: Annotated[float | None, doc("US dollars, where the agent reports it")] = None


class Notice(Event, tag="notice"):
    """Something that the session says, not the agent. Commands are in backticks."""

    level: Literal["info", "warning", "error"]
    text: str
    retry_in: Annotated[
        float | None, doc("Seconds until the model is asked again, or 0 if that is not known")
    ] = None
    offer: Annotated[
        Literal["unguard", "environment"] | None,
        doc("A remedy to offer: to restart without the guard, or to choose an environment"),
    ] = None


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
    request: Annotated[str, doc(sent="always")] = ""  # The session sets this id.
    detail: Annotated[str | None, doc("Plain text: the agent's reason, a tool's arguments")] = None
    plan: Annotated[str | None, doc("A plan to approve, in Markdown")] = None
    folder: Annotated[
        str | None, doc("A folder to `trust` or `refuse`. `command` lists what it would run.")
    ] = None
    command: str | None = None
    patches: list[Patch] = []
    call: Annotated[str | None, doc("The tool call that waits")] = None
    multiple: Annotated[bool, doc("Several options may be chosen")] = False
    language: Annotated[str | None, doc("The language of `command`, when it is not a shell's")] = (
        None
    )
    cells: Annotated[
        list[NamedCell], doc("The first 20 of the cells that the title speaks of")
    ] = []
    task: Annotated[
        str | None, doc("The session that asks, when that is a task below this one")
    ] = None


class Answer(Struct):
    options: list[Option]
    text: str | None = None
    person: Person | None = None  # who gave it, unless a rule did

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
