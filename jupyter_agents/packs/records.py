"""What travels of a session's records. No field travels unless it is listed here as kept.

A record passes through here on leaving, and again on arriving, since anyone can write a pack.
"""

import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..agents import environments
from ..agents.launch import Settings
from ..agents.policy import MODES
from ..core import paths
from ..core.records import Person
from ..sessions.confinement import least
from ..sessions.records import Context, Defined, SessionRecord, Task, TurnRecord
from ..sessions.store.bookmarks import Bookmark
from ..sessions.store.schedules import Schedule

S = TypeVar("S", bound=Struct)

KEPT: dict[type[Struct], str] = {
    SessionRecord: "id agent agent_title driver cwd owner created updated settings context title "
    "environment scripted models capabilities usage runs_in task opened archived "
    "rewinds private begun_outside",
    Context: "forgotten inherited since notes recalled delegated",
    Task: "parent author delegated state since reported",
}
# These take their defaults. They would run something or open a wall, or are about one machine.
RESET: dict[type[Struct], str] = {
    SessionRecord: "error suggestions command defined guarding python has_copy taken_over prompter "
    "unread temporary copy_number copy_put_away own_mode attempt",
    Context: "conversation fork until mark recap instructions handed_back notes_held",
    Task: "brief walls",
}

_WORD = re.compile(r"\w[\w.:/@\[\]-]*")  # A model's name may become an argument of a command.


def decoded(stored: bytes, shape: type[S]) -> S | None:
    """A damaged record costs only itself, as it does in the store."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return msgspec.json.decode(stored, type=shape)
    return None


def portable(record: SessionRecord, packed: Collection[str] | None) -> SessionRecord:
    """`packed` is the sessions that travel, unless nothing is held back."""
    record = _kept(record)
    record.context = _portable_context(record.context, packed)
    task = record.task
    record.task = _kept(task) if task and (packed is None or task.parent in packed) else None
    if not environments.is_isolated(record.runs_in):
        record.runs_in = "project"
    # Any other environment is a Python on that machine, or a choice to do without a sandbox.
    record.environment = record.runs_in if environments.is_isolated(record.runs_in) else None
    return record


def arrived(record: SessionRecord) -> SessionRecord:
    """A session that starts nothing by itself, and may do what a new one here could."""
    record = portable(record, None)
    record.cwd = paths.clean(record.cwd)
    model, effort = (
        word if word and _WORD.fullmatch(word) else None
        for word in (record.settings.model, record.settings.effort)
    )
    # The first launch finds that the definition says otherwise, and follows that.
    record.settings = Settings(model, effort, MODES[0])
    record.defined = Defined(None, MODES[0], "")
    if record.task and record.task.open:
        record.task.state = "interrupted"
    record.owner = _without_account(record.owner)
    return record


def portable_bookmark(bookmark: Bookmark, packed: Collection[str] | None = None) -> Bookmark:
    return replace(bookmark, context=_portable_context(bookmark.context, packed))


def _arrived_turn(turn: TurnRecord) -> TurnRecord:
    """A turn that was running is ended by the next server, as after a kill."""
    return replace(turn, state="cancelled") if turn.state == "queued" else turn


def _arrived_schedule(schedule: Schedule) -> Schedule:
    permissions = least(schedule.permissions, Settings().permissions)
    return replace(schedule, owner=_without_account(schedule.owner), permissions=permissions)


# For other tables whose `record` could start or steer anything: its shape, and what it becomes.
ARRIVALS: dict[str, tuple[type[Struct], Callable[[Any], Any]]] = {
    "turns": (TurnRecord, _arrived_turn),
    "bookmarks": (Bookmark, portable_bookmark),
    "schedules": (Schedule, _arrived_schedule),
}


def _portable_context(context: Context, packed: Collection[str] | None) -> Context:
    # A fork began with another session's conversation, and with the notes that waited there.
    return _kept(context if packed is None else replace(context, inherited="", notes=[]))


def _without_account(owner: Person) -> Person:
    """On a Hub, whoever owns a session or a schedule lends it their account."""
    is_here = owner.username == os.environ.get("JUPYTERHUB_USER", owner.username)
    return owner if is_here else Person("", owner.name)


def _kept(record: S) -> S:
    return type(record)(**{name: getattr(record, name) for name in KEPT[type(record)].split()})
