"""Why queued prompts wait: someone is editing one, or they are held until a person resumes them."""

from collections.abc import Hashable, Iterable
from typing import Annotated, Literal

from msgspec import Struct

from ...core.records import Person
from ...core.schema import doc


class Hold(Struct, frozen=True):
    cause: Annotated[
        Literal["stop", "server", "edit"],
        doc(
            "The agent was stopped, the server was, or an edit of this prompt or of one ahead was "
            "left unfinished"
        ),
    ]
    by: Person | None = None


class Holds:
    """By the id of the turn. None of this is stored: the next server holds the whole queue."""

    def __init__(self) -> None:
        self._held: dict[str, Hold] = {}
        self._editors: dict[str, dict[Hashable, Person]] = {}  # by the window that they type in

    def on(self, turn: str) -> Hold | None:
        return self._held.get(turn)

    def editors(self, turn: str) -> list[Person]:
        return list(dict.fromkeys(self._editors.get(turn, {}).values()))

    def hold(self, turns: Iterable[str], hold: Hold) -> None:
        for turn in turns:
            self._end_edit_hold(turn)
            self._held.setdefault(turn, hold)

    def release_all(self) -> None:
        self._held.clear()

    def forget(self, turn: str) -> None:
        self._held.pop(turn, None)
        self._editors.pop(turn, None)

    def begin_edit(self, turn: str, window: Hashable, person: Person) -> None:
        self._end_edit_hold(turn)
        self._editors.setdefault(turn, {})[window] = person

    def end_edit(self, turn: str, window: Hashable, *, finished: bool) -> None:
        """The old text of an edit that was left unfinished must not run by itself."""
        editors = self._editors.get(turn, {})
        person = editors.pop(window, None)
        # A browser that has reconnected may be here before its dead connection is noticed.
        if person and not finished and person not in editors.values():
            self._held.setdefault(turn, Hold("edit", person))
        if not editors:
            self._editors.pop(turn, None)

    def _end_edit_hold(self, turn: str) -> None:
        if (hold := self._held.get(turn)) and hold.cause == "edit":
            del self._held[turn]
