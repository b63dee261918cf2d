"""Brings a session up to date with its definition, which may have been edited since it began."""

import hashlib
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...agents.definitions import Definition
from ...agents.events import Notice
from ...agents.policy import MODE_NAMES
from ...core.records import Person
from ..briefing.quoting import project_note
from ..records import Defined

if TYPE_CHECKING:
    from ..session import Session


def follow(session: "Session", definition: Definition) -> None:
    """What a person has picked in the session stays, as long as the program is the same."""
    record = session.record
    told = hashlib.sha256((definition.instructions or "").encode()).hexdigest()[:16]
    was, now = record.defined, Defined(definition.effort, definition.permissions, told)
    settings, record.defined = record.settings, now
    record.agent_title, record.scripted = definition.title, definition.scripted
    record.suggestions = definition.suggestions
    if definition.driver != record.driver:
        settings = replace(settings, model=None, effort=now.effort)
    if was and settings.effort == was.effort:
        settings = replace(settings, effort=now.effort)
    if was and settings.permissions == was.permissions != now.permissions:
        settings = replace(settings, permissions=now.permissions)
        text = f"The definition has changed the permissions to “{MODE_NAMES[now.permissions]}”."
        session.transcript.append(Notice("info", text))
        session.background(session.tasks.lower(session, Person("", "Its parent's definition")))
    record.settings = settings
    # A resumed conversation keeps the instructions that it began with, whatever it is given.
    if was and was.instructions != told and record.context.conversation:
        record.context.notes.append(
            project_note(
                "Your instructions for this session have been replaced. They are now:"
                f"\n{definition.instructions or '(none)'}"
            )
        )
