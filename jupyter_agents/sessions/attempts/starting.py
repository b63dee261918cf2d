"""Sends one prompt to several agents, each in a new session with a private copy."""

import asyncio
import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ...agents import catalog, environments, policy, variables
from ...agents.definitions import Definition
from ...agents.drivers import DRIVERS
from ...agents.events import Notice
from ...core import paths
from ...core.errors import Conflict, Invalid, Missing
from ...core.records import Person, new_id
from ...core.text import TITLE, one_line
from ...live.kernels.manager import Kernels
from ...live.kernels.variables.starting_point import StartingPoint
from .. import confinement, new_task
from ..briefing import references
from ..manager import Sessions
from ..records import Attempt, Context, Reference, SessionRecord
from ..review.undoing import find_turn
from ..rewind.branch import standing
from ..session import Session
from ..transcript.masking import Mask
from ..turns import queue
from ..workspace.private_copy import PrivateCopy
from .rivals import Rivals, attempt_of

FEWEST, MOST = 2, 4


class Way(Struct, frozen=True):
    agent: str
    model: str | None = None


@dataclass
class Start:
    """Where all the attempts begin: in a folder, or at a place in a session."""

    cwd: str
    python: str | None = None
    session: Session | None = None
    turn: str | None = None  # just before it
    known: Context = field(default_factory=Context)
    pointed: list[Reference] = field(default_factory=list)  # what that turn's prompt pointed at
    like: PrivateCopy | None = None  # the files to copy, if not the project's
    replaces: list[str] = field(default_factory=list)  # the project's turns, once one is kept
    later: list[str] = field(default_factory=list)  # that turn, and those after it


async def start_in(sessions: Sessions, session: Session, turn: str | None) -> Start:
    record = session.record
    if record.capabilities.terminal:
        raise Conflict("A terminal's program keeps its conversation to itself. Use a chat.")
    if record.on_trial:
        raise Conflict("This is an attempt itself. Keep it first, or prompt it further.")
    if session.turn:
        raise Conflict("The agent is in the middle of a turn. Interrupt it, or wait for it.")
    await session.transcript.flush()
    start = Start(record.cwd, record.python, session, turn, await session.briefing.for_fork(turn))
    workspace = session.workspace
    if turn is not None:
        first, line = await find_turn(session, turn), await standing(session)
        later = line[[each.id for each in line].index(turn) :]
        workspace, start.pointed = sessions.numbered(first.copy), first.context
        if workspace.number != first.copy:
            raise Missing("That turn worked on a private copy, which has been deleted.")
        start.later = [each.id for each in later]
        start.replaces = [t.id for t in later if (t.changed or t.variables) and not t.copy]
    start.like = workspace if isinstance(workspace, PrivateCopy) else None
    return start


async def begin(
    sessions: Sessions,
    kernels: Kernels,
    text: str,
    ways: Sequence[Way],
    start: Start,
    person: Person,
    context: Sequence[Reference] | None = None,
) -> Rivals:
    """All of them begin, or none does."""
    queue.checked(text)
    origin = start.session
    pointed = [
        replace(each, session=each.session or origin.id) if each.file and origin else each
        for each in references.checked(start.pointed if context is None else context)
    ]
    definitions = await _admit(sessions, ways, person)
    mask = origin.transcript.mask if origin else Mask(())
    mask = mask.knowing(secret for each in definitions for secret in variables.secrets(each))
    rivals = Rivals(new_id(), [])
    if start.like:
        kernels = kernels.within(start.like.prefix, start.like.root)
    point = StartingPoint(sessions.services.workspace.variables, kernels, start.later)

    async def make(at: int) -> None:
        title = one_line(mask(text), TITLE)
        made = await _make(
            sessions, rivals, at + 1, ways[at], definitions[at], start, person, title
        )
        made.transcript.hide(set(mask.secrets))
        rivals.sessions.append(made)

    try:
        await point.fix(paths.clean(start.cwd))
        # The others are copied from the first that is isolated, or the first that is not.
        kinds = [
            environments.is_isolated(_environment(way, each, start) or each.environment)
            for way, each in zip(ways, definitions, strict=True)
        ]
        firsts = sorted(map(kinds.index, set(kinds)))
        for at in firsts:
            await make(at)
        others = (make(at) for at in range(len(ways)) if at not in firsts)
        for failure in filter(None, await asyncio.gather(*others, return_exceptions=True)):
            raise failure
        rivals.sessions.sort(key=lambda each: attempt_of(each).number)
        _share(point, [each.copy for each in rivals.sessions])
        # No agent may write before the last copy has been made from the first.
        for each in rivals.sessions:
            await each.queue.add(text, person, pointed)
    except BaseException:
        point.end()
        for each in rivals.sessions:
            await each.discard_copy(person, None)
            await sessions.delete(each)
        raise
    if origin:
        what = "an earlier turn" if start.turn else f"“{one_line(mask(text), 200)}”"
        said = f"{person.name} is trying {what} in {len(ways)} ways."
        origin.transcript.append(Notice("info", said))
        origin.save()
    return rivals


def _share(point: StartingPoint, copies: list[PrivateCopy]) -> None:
    """Its snapshots hold memory, until the last of the copies is put away or deleted."""

    async def leave(leaving: PrivateCopy) -> None:
        leaving.starting_point = None
        if not any(each.starting_point for each in copies):
            point.end()

    for each in copies:
        each.starting_point = point
        each.before_removal.append(partial(leave, each))


async def _admit(sessions: Sessions, ways: Sequence[Way], person: Person) -> list[Definition]:
    """Attempts that could not all run would compare nothing, and still use up the allowance."""
    if not FEWEST <= len(ways) <= MOST:
        raise Invalid(f"Name {FEWEST} to {MOST} agents. The same one may come more than once.")
    definitions = []
    for way in ways:
        definition = await new_task.afford(sessions, way.agent, person)
        if DRIVERS[definition.driver].capabilities.terminal:
            raise Invalid(f"{definition.title} runs in a terminal, so it has no answer to compare.")
        definitions.append(definition)
    (await sessions.enforcer.today(person)).check_attempts(len(ways))
    sessions.check_room(len(ways))
    return definitions


def _environment(way: Way, definition: Definition, start: Start) -> str | None:
    if start.session is None:
        return None
    name = confinement.environment_for(way.agent, definition, start.session.record)
    # The site may require isolation by now.
    return name if environments.is_isolated(name) else policy.current().placed(name)


async def _make(
    sessions: Sessions,
    rivals: Rivals,
    number: int,
    way: Way,
    definition: Definition,
    start: Start,
    person: Person,
    title: str,
) -> Session:
    origin = start.session.record if start.session else None
    environment = _environment(way, definition, start)
    placed = replace(definition, environment=environment or definition.environment)
    await asyncio.to_thread(catalog.command, placed)

    def adapt(record: SessionRecord) -> None:
        came_from = origin.id if origin else None
        record.attempt = Attempt(rivals.id, number, came_from, start.turn, start.replaces)
        record.private, record.python = True, start.python
        if origin:
            record.settings = confinement.settings_for(way.agent, definition, origin)
            record.settings = replace(record.settings, planning=origin.settings.planning)
            record.context = _known_to(record, origin, start.known)
        if way.model not in (None, record.settings.model):  # Each model has its own efforts.
            record.settings = replace(record.settings, model=way.model, effort=None)

    async def prepare(session: Session) -> None:
        # An isolated agent's copy has only its folder, and nothing that isolation hides.
        isolated = session.environment.isolated
        if alike := [each for each in rivals.sessions if each.environment.isolated == isolated]:
            await session.environment.make_copy(like=alike[0].copy)
        else:
            await session.environment.make_copy(like=start.like, before_turn=start.turn)

    return await sessions.create(
        way.agent, person, start.cwd, title, environment, adapt=adapt, prepare=prepare
    )


def _known_to(record: SessionRecord, origin: SessionRecord, known: Context) -> Context:
    """The same agent copies its own record of the conversation. Another gets a recap."""
    context = copy.deepcopy(known)
    # An isolated session has that record in a home of its own.
    if record.agent != origin.agent or environments.is_isolated(origin.runs_in):
        context.conversation, context.until, context.mark = None, None, None
        context.fork, context.recap = False, True
    return context
