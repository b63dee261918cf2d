"""Sessions and turns as clients see them."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from ..agents.drivers.base import Capabilities, Model
from ..agents.events import Request, Usage
from ..agents.launch import Settings
from ..core.records import Person
from ..core.schema import doc
from .records import Attempt, Rewind, SessionState, TaskState, TurnRecord, Unread
from .runtime.account import AccountView
from .runtime.guard import GuardView
from .runtime.launch_steps import LaunchStep
from .session import Session
from .tasks import tree
from .transcript import titles
from .turns.changes import foremost
from .turns.holds import Hold


class QueuedTurn(Struct):
    turn: str
    text: str
    author: Person
    editors: Annotated[
        list[Person],
        doc("Who has it open in an editor. It waits for them, and so do those behind it."),
    ]
    held: Annotated[Hold | None, doc("Why it waits for `resume`")]


class TaskView(Struct):
    parent: str
    author: Person
    delegated: Annotated[bool, doc("By the parent's agent, on a prompt from `author`")]
    state: TaskState
    since: Annotated[str, doc("When it got that state")]


class JobView(Struct):
    session: Annotated[str, doc("The one that left it running")]
    call: Annotated[str, doc("Its tool call there, which has its output")]
    title: Annotated[str, doc("Its command, or which cells it runs")]
    since: Annotated[str, doc("When it went into the background")]


class SessionView(Struct):
    id: str
    agent: str
    agent_title: str
    driver: str
    title: Annotated[str, doc("The agent's title, until the first prompt or a person names it")]
    cwd: str
    state: SessionState
    error: Annotated[
        str | None, doc("The step that failed, the cause and the fix. Commands are in backticks.")
    ]
    environment: Annotated[str | None, doc("The one that it was started with, if one was named")]
    runs_in: Annotated[
        str,
        doc(
            "The environment of its latest launch, whether the caller, the definition or the site "
            "chose it"
        ),
    ]
    guard: GuardView
    python: Annotated[
        str | None,
        doc("The conda or virtual environment that it has in the project or in a sandbox"),
    ]
    private: Annotated[bool, doc("It works on a private copy, whatever its environment")]
    has_copy: Annotated[bool, doc("It has a private copy of its folder")]
    files_at: Annotated[
        str,
        doc(
            "What to put before a project path to reach the session's own file through Jupyter's "
            "contents API. It is empty unless the session works on a private copy."
        ),
    ]
    works_in: Annotated[str, doc("The absolute path of the project, or of its private copy")]
    launch: Annotated[
        list[LaunchStep], doc("The steps of the latest launch since the server started, live")
    ]
    owner: Person
    created: str
    updated: str
    last_seq: Annotated[int, doc("The number of the last stored event when this was sent")]
    scripted: bool
    suggestions: Annotated[list[str], doc("Prompts to offer")]
    settings: Settings
    models: Annotated[list[Model], doc("What the agent offers; empty until it has started")]
    capabilities: Capabilities
    usage: Usage | None
    taken_over: Annotated[Person | None, doc("Who has taken over")]
    archived: bool
    rewinds: Annotated[list[Rewind], doc("Those that have not been undone, oldest first")]
    temporary: Annotated[bool, doc("It is deleted once nobody is subscribed to it")]
    account: Annotated[
        AccountView | None,
        doc("Null where the definition brings its own credential, and until a launch"),
    ]
    running: Annotated[str | None, doc("The running turn")]
    running_since: str | None
    queue: Annotated[list[QueuedTurn], doc("In the order in which they will run")]
    requests: Annotated[
        list[Request], doc("Those that await an answer: its own, oldest first, then its tasks'")
    ]
    jobs: Annotated[
        list[JobView], doc("The commands and cells left running: its own, then its tasks'")
    ]
    task: Annotated[TaskView | None, doc("When it works for another session")]
    attempt: Annotated[Attempt | None, doc("When it is one of several that try a prompt")]
    tasks_full: Annotated[
        bool, doc("A new task would have to wait for a running one or replace it")
    ]
    prompter: Annotated[str | None, doc("The username behind its latest turn")]
    unread: list[Unread]
    watchers: Annotated[list[Person], doc("Everyone who is subscribed")]
    command: Annotated[list[str] | None, doc("The command that it was started with")]
    control: Annotated[Person | None, doc("Who has control of its terminal")]
    attention: Annotated[
        str | None,
        doc("Its terminal's notification, or empty for a bell. The state is then `waiting`."),
    ]


class TurnView(TurnRecord, kw_only=True):
    reply: str
    title: Annotated[str | None, doc("What changed, if it has no prompt")]
    rewound: Annotated[bool, doc("A rewind has taken it out of the conversation")]
    total: Annotated[int, doc("How many `changes` there are, listed or not")]
    total_outside: int


class TurnPage(Struct):
    turns: list[TurnView]
    more: bool


def session_view(session: Session) -> SessionView:
    record, mask, task = session.record, session.transcript.mask, session.record.task
    stored = msgspec.structs.asdict(record)
    for name in ("context", "opened", "defined", "guarding", "title", "command", "task"):
        del stored[name]
    del stored["copy_number"], stored["copy_put_away"], stored["begun_outside"]
    del stored["own_mode"]
    of_tasks = [
        request
        for child in tree.descendants(session)
        if child.at_a_task
        for request in _requests(child, task=child.id)
    ]
    return SessionView(
        **stored,
        title=record.title or record.agent_title,
        state="waiting" if of_tasks else session.state,
        last_seq=session.transcript.last_seq,
        running=session.turn.record.id if session.turn else None,
        running_since=session.turn.began if session.turn else None,
        queue=list(_queue_view(session)),
        requests=_requests(session) + of_tasks,
        jobs=[
            JobView(each.id, call, each.transcript.mask(job.tool.title), job.since)
            for each in (session, *tree.descendants(session))
            for call, job in each.jobs.running.items()
        ],
        command=mask.within(record.command),
        control=session.terminal.console.control if session.terminal.console else None,
        attention=mask.within(session.terminal.attention),
        launch=steps.brief() if (steps := session.runtime.launcher.steps) else [],
        guard=session.guard.view(),
        works_in=str(session.workspace.root),
        files_at=session.workspace.prefix,
        account=session.account.view(),
        watchers=list(session.watchers),
        task=msgspec.convert(task, TaskView, from_attributes=True) if task else None,
        tasks_full=tree.in_the_way(session) is not None,
    )


def _requests(session: Session, task: str | None = None) -> list[Any]:
    """The session's pending requests, masked, and so as JSON values."""
    pending = [msgspec.structs.replace(request, task=task) for request in session.requests.pending]
    return list(session.transcript.mask.within(msgspec.to_builtins(pending)))


def _queue_view(session: Session) -> Iterator[QueuedTurn]:
    holds, held = session.queue.holds, None
    for turn in session.queue.turns:
        held = holds.on(turn.id) or held
        text = session.transcript.mask(turn.prompt)
        yield QueuedTurn(turn.id, text, turn.author, holds.editors(turn.id), held)


async def turn_view(
    session: Session, turn: TurnRecord, most: int | None = None, named: Callable[[str], bool] = bool
) -> TurnView:
    """With `most`, it lists that many of the changes whose paths may be `named`."""
    pieces = await session.transcript.events_of(turn.id, "text")
    view = TurnView(
        **msgspec.structs.asdict(session.transcript.masked(turn)),
        reply="".join(piece["text"] for piece in pieces),
        title=titles.of_turn(turn, named),
        rewound=turn.id in session.record.abandoned,
        total=len(turn.changes),
        total_outside=len(turn.outside),
    )
    if most is not None and turn.changed:
        await asyncio.to_thread(_shorten, view, most, named)
    return view


def _shorten(view: TurnView, most: int, named: Callable[[str], bool]) -> None:
    inside, outside = ([c for c in some if named(c.path)] for some in (view.changes, view.outside))
    view.changes, view.total = foremost(inside, most), len(inside)
    view.outside, view.total_outside = foremost(outside, most), len(outside)


async def turn_page(
    session: Session,
    after: str | None,
    limit: int | None,
    most: int | None,
    named: Callable[[str], bool],
) -> TurnPage:
    """The turns that follow that one, oldest first, each as `turn_view` gives it."""
    turns = await session.transcript.turns_after(after, limit and limit + 1)
    shown = [await turn_view(session, turn, most, named) for turn in turns[:limit]]
    return TurnPage(shown, more=len(shown) < len(turns))
