"""A scheduled run has its schedule's permissions, and the session gets its own back afterwards.

The session's settings really change meanwhile, so that its picker, its guard, its tasks and the
site's policy all go by the same mode.

A turn that follows from a run, as for the result of its job, has the lower of the two modes.
"""

from msgspec.structs import replace

from ...agents import policy
from ...agents.launch import Settings
from ..confinement import lowered
from ..records import Scheduled, SessionRecord, TurnRecord
from ..stored import StoredSession

_FOLLOWS = "This follows from a scheduled run, and has no more than that run's permissions."


def passed_on(turn: TurnRecord | None) -> Scheduled | None:
    """What the turns get that follow from this one."""
    return replace(turn.scheduled, words=_FOLLOWS) if turn and turn.scheduled else None


def for_turn(session: SessionRecord, turn: TurnRecord | None) -> Settings:
    if not (turn and turn.scheduled):
        return session.settings
    mode = policy.current().capped(turn.scheduled.permissions)
    if turn.origin != "prompt":
        return lowered(session.settings, mode)
    return replace(session.settings, permissions=mode, planning=False)


def lend(session: SessionRecord, turn: TurnRecord) -> None:
    """The turn's beginning stores this."""
    if turn.scheduled:
        session.own_mode, session.settings = session.settings, for_turn(session, turn)


def take_back(stored: StoredSession) -> None:
    """Also after a kill."""
    if (session := stored.record).own_mode:
        own = session.own_settings
        session.settings = replace(own, permissions=policy.current().capped(own.permissions))
        session.own_mode = None
        stored.save(news=False)
