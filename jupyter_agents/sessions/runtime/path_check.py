"""Where no guard fences a private copy in: finds the commands and edits that name the project.

This reads a shell's words, and cannot know what a program does. Python refuses for itself, in
`agents/environments/layers/refusing.py`.
"""

import os
from pathlib import Path

from ...agents.events import Request
from ...agents.guard.setting import Setting
from ...agents.guard.zones import Zones
from ...agents.launch import Launch
from . import large_files

_TOLD = (
    "That was refused, since it names the project's {theirs}, and this is a private copy. "
    "Use a relative path, or {ours}."
)


class PathCheck:
    def __init__(self, launch: Launch, setting: Setting) -> None:
        self._launch, self._zones = launch, Zones(setting["zoning"])
        self._real = Path(setting["fence"]["originals"][0])

    def named(self, command: str) -> list[str]:
        """The project's paths that the command may change."""
        paths = large_files.may_change(command, self._launch.cwd)
        return [path for path in paths if self._in_copy(path)]

    def refusal(self, request: Request) -> str | None:
        """Words for the agent, if what it asks for would reach the project."""
        paths = [patch.path for patch in request.patches]
        paths += self.named(request.command) if request.command and not request.language else []
        for path in paths:
            if own := self._in_copy(path):
                return _TOLD.format(theirs=path, ours=own)
        return None

    def _in_copy(self, path: str) -> Path | None:
        """The project may be the home folder, whose caches are everyone's."""
        given = Path(os.path.normpath(self._launch.root / path))
        for top in (self._real, self._launch.project):
            if top and given.is_relative_to(top):
                inner = given.relative_to(top)
                fenced = self._zones.of(str(self._real / inner)) == "fenced"
                return self._launch.root / inner if fenced else None
        return None
