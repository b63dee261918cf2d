"""Reads the conversations that the agent programs hold. Nothing here writes, and all of it blocks.

Each program has a module with `find`, which lists those of a project, and `read`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import variables
from ..credentials.accounts import PROGRAMS
from ..definitions import Definition
from . import claude, codex
from .saved import Saved, Story


class Reader(NamedTuple):
    find: Callable[[Path, Path], Iterator[Saved]]  # given the program's home and the project
    read: Callable[[Saved, Callable[[str], str]], Story]  # given how to name a path


READERS = {"codex": Reader(codex.find, codex.read), "claude": Reader(claude.find, claude.read)}


def home_of(definition: Definition) -> Path | None:
    """Where its program keeps conversations, if a chat can go on with those."""
    if definition.driver not in READERS:
        return None
    return PROGRAMS[definition.driver].home(variables.for_agent(definition))
