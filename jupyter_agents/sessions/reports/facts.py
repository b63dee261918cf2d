"""The facts of a report: which agents worked when, and what the project still has of their work."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Struct

from ...content import notebooks
from ...core.schema import doc
from ...history import History
from ...history.records import Passage, Surviving, TurnStart
from ..records import SessionRecord, TurnRecord
from ..session import Session
from ..store.database import SessionStore

Kind = Literal["code", "notebook", "prose", "other"]
_Use = tuple[str, str | None, str | None, bool]  # the first fields of an `AgentUse`

_CODE = re.compile(
    r"\.(py[ix]?|r|jl|m|sql|(ba|z)?sh|ps1|[ch](pp)?|cc|cu|f(90)?|rs|go|java|kt|scala|cs|swift"
    r"|m?js|jsx|tsx?|css|rb|pl|lua|hs|stan|do|sas|nf|smk|wdl|mk)|(make|snake|docker)file"
)
_PROSE = frozenset({".md", ".rst", ".tex", ".typ", ".qmd", ".rmd", ".org", ".adoc"})


class Ran(NamedTuple):
    """A turn that has left the queue."""

    session: SessionRecord
    turn: TurnRecord
    time: str

    @property
    def reached_agent(self) -> bool:
        """One that the policy refused did not, nor one whose agent could not start."""
        turn = self.turn
        admitted = turn.instructions is not None
        return turn.state != "failed" or admitted or bool(turn.program or turn.changed)


class AgentUse(Struct):
    """One program, in one version, with one model."""

    agent: str
    program: Annotated[str | None, doc("Its name and version, where it said")]
    model: Annotated[str | None, doc("The one that answered, where the program said")]
    scripted: bool
    sessions: int
    turns: int
    first: str
    last: str


class FileShare(Struct):
    """Counted in cells for a notebook, in lines for code and prose, and whole for any other."""

    path: str
    kind: Kind
    total: int
    by_agents: Annotated[int, doc("A cell counts if an agent wrote any of its lines")]
    reviewed: Annotated[int, doc("Of those, what a person has marked as kept")]
    uncertain: Annotated[int, doc("Perhaps an agent's, and not counted in `by_agents`")]
    passages: list[Passage]


class Total(Struct):
    kind: Kind
    files: int
    total: int
    by_agents: int
    reviewed: int


async def turns_of(store: SessionStore, sessions: Iterable[Session]) -> list[Ran]:
    """Each session's in turn, oldest first."""
    found = []
    for session in sessions:
        turns = await session.transcript.turns()
        times = await store.starts(session.id)
        found += [
            Ran(session.record, turn, times.get(turn.id, session.record.created))
            for turn in turns
            if turn.state not in ("queued", "cancelled") and not turn.joined
        ]
    return found


def of_deleted_sessions(turns: Iterable[TurnStart], sessions: Iterable[Session]) -> list[TurnStart]:
    """History still knows those of their turns that changed a file."""
    known = {session.id for session in sessions}
    return [each for each in turns if each.session not in known]


def agents_of(turns: Iterable[Ran], erased: Iterable[TurnStart] = ()) -> list[AgentUse]:
    """In the order of their first use. Of an `erased` session's turns, only history knows."""
    uses: list[tuple[str, str, _Use]] = [
        (time, session.id, (session.agent_title, turn.program, turn.model, session.scripted))
        for session, turn, time in turns
    ]
    uses += [(each.time, each.session, (each.agent, None, None, False)) for each in erased]
    groups: dict[_Use, list[tuple[str, str]]] = {}
    for time, session, key in sorted(uses, key=lambda use: use[0]):
        groups.setdefault(key, []).append((time, session))
    return [
        AgentUse(*key, len({session for _, session in same}), len(same), same[0][0], same[-1][0])
        for key, same in groups.items()
    ]


async def shares_of(
    history: History, files: dict[str, str], shows: Callable[[str], bool]
) -> list[FileShare]:
    """Of these files, each with its version, those that still have something of an agent's."""
    found = []
    for path, version in files.items():
        if shows(path):
            kind = _kind(path)
            left = await history.surviving(path, version) if kind != "other" else None
            if left is None:
                kind, left = "other", await history.last_written(version)
            found += [_share(path, kind, left)] if left.passages else []
    return found


def totals_of(files: Sequence[FileShare]) -> list[Total]:
    kinds: list[Kind] = ["code", "notebook", "prose", "other"]
    groups = {kind: [f for f in files if f.kind == kind and f.by_agents] for kind in kinds}
    return [
        Total(
            kind,
            len(same),
            sum(file.total for file in same),
            sum(file.by_agents for file in same),
            sum(file.reviewed for file in same),
        )
        for kind, same in groups.items()
        if same
    ]


def _kind(path: str) -> Kind:
    """The rows of a table that an agent's script wrote must not pass for lines of code."""
    name = posixpath.basename(path).lower()
    ending = posixpath.splitext(name)[1] or name
    if notebooks.is_notebook(path):
        return "notebook"
    return "code" if _CODE.fullmatch(ending) else "prose" if ending in _PROSE else "other"


def _share(path: str, kind: Kind, left: Surviving) -> FileShare:
    def units(passages: Iterable[Passage]) -> set[int]:
        return {
            unit
            for each in passages
            for unit in ([each.number] if each.number else range(each.start, each.end + 1))
        }

    sure = [each for each in left.passages if each.certain]
    own, unread = units(sure), units(each for each in sure if not each.reviewed)
    doubtful = units(left.passages) - own
    counts = left.total, len(own), len(own - unread), len(doubtful)
    return FileShare(path, kind, *counts, left.passages)
