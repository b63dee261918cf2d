"""What a pack for someone else holds back of its sessions: their quotations of sessions that are
left out, and the output of commands that name a place outside the project."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ..sessions.records import SessionRecord

_FORK = re.compile(r" \(fork(?: \d+)?\)")
_FORKED = re.compile(r"\A(Forked from .*?)“.*”", re.S)
_TRYING = re.compile(r"\A(.*? is trying )“.*”", re.S)
_WORD = re.compile(r"[^\s'\"`;|&<>(),=\[\]{}\0]+")
_HOME = re.compile(r"\$HOME\b|\$\{HOME\}|(?<![\w/])~(?=/)")


class Withholding:
    def __init__(
        self, known: Mapping[str, SessionRecord], packed: Collection[str], root: Path, store: Path
    ) -> None:
        self._known, self._root, self._store = known, root.resolve(), store.resolve()
        self._leaves_out = bool(known.keys() - set(packed))
        self._titles = {each.title for id, each in known.items() if id in packed}

    def title(self, title: str | None) -> str | None:
        """A fork is named after its parent, which is named after its first prompt."""
        parent, *is_fork = _FORK.split(title or "")
        return "A fork" if is_fork and self._leaves_out and parent not in self._titles else title

    def notice(self, text: str) -> str:
        if not self._leaves_out:
            return text
        return _TRYING.sub(r"\1a prompt", _FORKED.sub(r"\1another session", text))

    def names_outside(self, session: str, command: str) -> bool:
        """Whether a shell command or a cell has a word that leads out of the project."""
        folder = self._root / (self._known[session].cwd if session in self._known else "")
        inside = [self._root, *(self._store / each / session for each in ("files", "environments"))]
        words = set(_WORD.findall(_HOME.sub(lambda _: os.path.expanduser("~"), command)))
        places = (Path(os.path.realpath(folder / word)) for word in words if _is_path(word, folder))
        return any(not any(map(place.is_relative_to, inside)) for place in places)


def _is_path(word: str, folder: Path) -> bool:
    """Whether the word could name something elsewhere that a command prints."""
    if word.startswith("/dev/") or Path(word).parent.name in ("bin", "sbin"):
        return False
    if word.startswith("/"):  # It may be a division, a pattern or a route.
        top = word.split("/")[1]
        return bool(top) and os.path.lexists(f"/{top}")
    return "/" in word or word == ".." or os.path.islink(folder / word)
