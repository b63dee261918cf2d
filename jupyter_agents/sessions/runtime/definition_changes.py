"""Brings a session up to date with its definition, which may have been edited since it began."""

import hashlib

from msgspec.structs import replace

from ...agents.definitions import Definition
from ...agents.events import Notice
from ...agents.policy import MODE_NAMES
from ..briefing import notes
from ..records import Defined, SessionRecord
from ..transcript.log import Transcript


def follow(record: SessionRecord, transcript: Transcript, definition: Definition) -> bool:
    """True if the permissions changed. What a person has picked stays, for the same program."""
    told = _digest(definition.instructions or "")
    was, now = record.defined, Defined(definition.effort, definition.permissions, told)
    settings, record.defined = record.settings, now
    record.agent_title, record.scripted = definition.title, definition.scripted
    record.suggestions = definition.suggestions
    if definition.driver != record.driver:
        settings = replace(settings, model=None, effort=now.effort)
    if was and settings.effort == was.effort:
        settings = replace(settings, effort=now.effort)
    changed = was is not None and settings.permissions == was.permissions != now.permissions
    if changed:
        settings = replace(settings, permissions=now.permissions)
        text = f"The definition has changed the permissions to “{MODE_NAMES[now.permissions]}”."
        transcript.append(Notice("info", text))
    record.settings = settings
    # A resumed conversation keeps the instructions that it began with, whatever it is given.
    if was and was.instructions != told and record.context.conversation:
        notes.add(
            record.context,
            notes.about_project(
                "Your instructions for this session have been replaced. They are now:"
                f"\n{definition.instructions or '(none)'}"
            ),
        )
    return changed


def begun_without(record: SessionRecord) -> None:
    """The conversation began elsewhere, so its agent has yet to hear the definition's words."""
    record.defined = Defined(record.settings.effort, record.settings.permissions, _digest(""))


def _digest(instructions: str) -> str:
    return hashlib.sha256(instructions.encode()).hexdigest()[:16]
