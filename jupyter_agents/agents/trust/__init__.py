"""Finds what a folder's own settings would have a program run. These calls read the disk."""

from collections.abc import Callable
from pathlib import Path

from ..launch import Launch
from . import all_or_nothing, claude, codex, gemini
from .surveys import Survey

SURVEYS: dict[str, Callable[[Launch], Survey]] = {
    "claude": claude.survey,
    "codex": codex.survey,
    "gemini": gemini.survey,
    **all_or_nothing.SURVEYS,
}


def program_of(launch: Launch) -> str | None:
    """The program, if we know where it looks for a folder's settings.

    A terminal's command with arguments runs just as it was written, and does its own asking.
    """
    driver = launch.definition.driver
    if driver == "terminal" and len(launch.command) > 1:
        return None
    return next((name for name in (driver, Path(launch.command[0]).name) if name in SURVEYS), None)


def loadable(launch: Launch) -> str:
    """A fingerprint of what the program would run of its folder's now. Empty for nothing."""
    program = program_of(launch)
    if program is None or launch.trust == "refused":
        return ""
    survey = SURVEYS[program](launch)
    return survey.fingerprint if survey.items else ""
