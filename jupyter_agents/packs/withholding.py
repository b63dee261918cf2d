"""What a pack for someone else holds back of a session's words: the titles of the sessions that
are left out, and the output of commands that name a place outside the project."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from ..core.text import TITLE, one_line
from ..sessions.records import SessionRecord

_FORK = " (fork)"
# Notices that quote another session, each with what stands in for the quotation.
_QUOTING = {
    re.compile(r"Forked from (?:an earlier turn of )?(“.*”)\.", re.S): "another session",
    re.compile(r".*? is trying (“.*”) in \d ways\.", re.S): "a prompt",
}
_WORD = re.compile(r"[^\s'\"`;|&<>(),=\[\]{}\0]+")
_HOME = re.compile(r"\$HOME\b|\$\{HOME\}|(?<![\w/])~(?=/)")
_LONGEST_PATH = 4096


class Withholding:
    def __init__(
        self, known: Mapping[str, SessionRecord], packed: Collection[str], root: Path, store: Path
    ) -> None:
        self._known, self._root, self._store = known, os.path.realpath(root), store.resolve()
        self._has_all = known.keys() <= set(packed)
        titles = (s.title or s.agent_title for id, s in known.items() if id in packed)
        self._titles = {one_line(title, TITLE) for title in titles if not title.endswith(_FORK)}
        self._words: dict[tuple[str, str], bool] = {}

    def title(self, title: str | None) -> str | None:
        """A fork is named after its parent, which is named after its first prompt."""
        return "A fork" if title and title.endswith(_FORK) and not self._is_packed(title) else title

    def notice(self, text: str) -> str:
        for form, instead in _QUOTING.items():
            if (found := form.fullmatch(text)) and not self._is_packed(found[1][1:-1]):
                return text[: found.start(1)] + instead + text[found.end(1) :]
        return text

    def names_outside(self, session: str, command: str) -> bool:
        """Whether a shell command or a cell has a word that leads out of the project."""
        home = os.path.expanduser("~")
        for word in set(_WORD.findall(_HOME.sub(lambda _: home, command))):
            if (session, word) not in self._words:
                self._words[session, word] = self._leads_outside(session, word)
            if self._words[session, word]:
                return True
        return False

    def _is_packed(self, title: str) -> bool:
        while title.endswith(_FORK):
            title = title.removesuffix(_FORK)
        return self._has_all or one_line(title, TITLE) in self._titles

    def _leads_outside(self, session: str, word: str) -> bool:
        if len(word) > _LONGEST_PATH or session not in self._known or not {"/", "."} & set(word):
            return False
        if word.startswith("/") and not (
            word[1:2].strip("/") and os.path.lexists("/".join(word.split("/")[:2]))
        ):
            return False  # a division, a pattern or a route
        named = Path(self._root, self._known[session].cwd, word)
        if named.parent.name in ("bin", "sbin") or named.is_relative_to("/dev"):
            return False  # A program is run, and not printed.
        place = Path(os.path.realpath(named))
        own = (self._store / each / session for each in ("files", "environments"))
        return not any(place.is_relative_to(folder) for folder in (self._root, *own))
