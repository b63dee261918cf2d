"""Finds a repository's folders, and says whether a commit can be made there. These calls block."""

import os
from pathlib import Path
from typing import NamedTuple

from ...core.errors import Conflict
from ...core.git import Git

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Repository(NamedTuple):
    top: Path
    own: Path  # the `.git` of this working tree
    common: Path  # and the one that its linked working trees share
    settings: list[tuple[str, str, str]]  # each with its file, then its key and its value

    @classmethod
    def at(cls, top: Path) -> "Repository":
        git = Git(top)
        own, common = git("rev-parse", "--git-dir", "--git-common-dir").split("\n")[:2]
        words = git("config", "--list", "--show-origin", "-z", may_fail=True).split("\0")
        settings = [
            (str(top / origin.removeprefix("file:")), *entry.partition("\n")[::2])
            for origin, entry in zip(words[::2], words[1::2], strict=False)
            if origin.startswith("file:")
        ]
        return cls(top, top / own, top / common, settings)

    def setting(self, key: str) -> str | None:
        return next((value for _, name, value in reversed(self.settings) if name == key), None)

    @property
    def hooks(self) -> Path:
        chosen = self.setting("core.hookspath")
        return self.top / os.path.expanduser(chosen) if chosen else self.common / "hooks"

    def require_calm(self) -> None:
        """A commit now would finish the person's merge, with only the agent's changes in it."""
        for name, what in _UNDER_WAY.items():
            if os.path.lexists(self.own / name):
                raise Conflict(
                    f"Git is in the middle of a {what}. Finish it, or run `git {what} --abort`."
                )
        if Git(self.top)("ls-files", "--unmerged"):
            raise Conflict("Git has conflicts that are not resolved. `git status` lists them.")
