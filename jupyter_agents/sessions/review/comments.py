"""Comments on a review: people write them together, and send them to the agent as one prompt."""

import asyncio
import posixpath
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from ...core import names
from ...core.errors import Conflict, Forbidden, Invalid, Missing, TooLarge
from ...core.records import Person, new_id, now
from ..records import TurnRecord
from ..session import Session
from ..store.comments import Comment, Spot, drop_comment, of_session, put_comment
from . import spots
from .undoing import find_turns

MAX_COMMENT = 10_000  # characters
MAX_UNSENT = 200
_QUOTED_LINES = 20
_QUOTED_WIDTH = 200  # characters of a line

_locks: WeakKeyDictionary[Session, asyncio.Lock] = WeakKeyDictionary()


class Comments:
    """One session's. A comment is sent once, and as it read when someone pressed Send."""

    def __init__(self, session: Session) -> None:
        self._session, self._store = session, session.stored.store
        self._lock = _locks.setdefault(session, asyncio.Lock())

    async def all(self) -> list[Comment]:
        """Those of a prompt that was withdrawn wait to be sent again."""
        comments = await of_session(self._store, self._session.id)
        if any(comment.sent for comment in comments):
            turns = await self._session.transcript.turns()
            withdrawn = {turn.id for turn in turns if turn.state == "cancelled"}
            comments = [replace(c, sent=None) if c.sent in withdrawn else c for c in comments]
        return comments

    async def add(self, text: str, spot: Spot, turns: list[str], author: Person) -> Comment:
        spot = replace(spot, path=names.clean_anywhere(spot.path))
        comment = Comment(new_id(), author, now(), _checked(text), spot, turns)
        await find_turns(self._session, turns)
        async with self._lock:
            if sum(not each.sent for each in await self.all()) >= MAX_UNSENT:
                raise Conflict(f"{MAX_UNSENT} comments are waiting already. Send them first.")
            await self._store.write(put_comment(self._session.id, comment))
        return comment

    async def get(self, id: str) -> Comment:
        for comment in await self.all():
            if comment.id == id:
                return comment
        raise Missing("That comment has been deleted.")

    async def edit(self, id: str, text: str, person: Person) -> Comment:
        async with self._lock:
            comment = await self.get(id)
            if comment.author.username != person.username:
                raise Forbidden(f"Only {comment.author.name} may edit that comment.")
            if comment.sent:
                raise Conflict("That comment has been sent. Add your text as a new one.")
            comment.text = self._session.transcript.mask.restore(comment.text, _checked(text))
            await self._store.write(put_comment(self._session.id, comment))
        return comment

    async def delete(self, id: str) -> None:
        async with self._lock:
            await self._store.write(drop_comment(id))
        await self._store.forget_log()

    async def send(
        self, ids: Sequence[str] | None, person: Person, shown: Callable[[str], bool]
    ) -> TurnRecord:
        """None is all that wait, on the paths that are `shown` to this person."""
        session = self._session
        async with self._lock:
            chosen = [
                comment
                for comment in await self.all()
                if not comment.sent and shown(comment.spot.path)
                if ids is None or comment.id in ids
            ]
            if not chosen:
                raise Conflict("No comment is waiting. Someone may have sent them just now.")
            root, seen = session.workspace.root, {comment.spot for comment in chosen}
            moved = await asyncio.to_thread(spots.as_now, root, seen)
            placed = [replace(comment, spot=moved[comment.spot]) for comment in chosen]
            cwd = await session.workspace.real_folder(session.record.cwd)
            turn = await session.queue.add(as_prompt(placed, cwd), person)
            # Like a prompt that has run, a sent comment is stored without its secrets.
            sent = [replace(masked(session, comment), sent=turn.id) for comment in chosen]
            await self._store.write(*(put_comment(session.id, comment) for comment in sent))
        return turn


def masked(session: Session, comment: Comment) -> Comment:
    mask, spot = session.transcript.mask, comment.spot
    spot = replace(spot, quote=mask.within(spot.quote), replaced=mask.within(spot.replaced))
    return replace(comment, text=mask(comment.text), spot=spot)


def as_prompt(comments: Sequence[Comment], cwd: str) -> str:
    """In the order of the files, with each place's comments together, oldest first."""
    by_spot: dict[Spot, list[Comment]] = {}
    for comment in sorted(
        comments, key=lambda c: (c.spot.path, c.spot.cell or 0, c.spot.line or 0)
    ):
        by_spot.setdefault(comment.spot, []).append(comment)
    parts = ["Please deal with these comments on your changes."]
    for number, (spot, thread) in enumerate(by_spot.items(), 1):
        lines = [f"{number}. {_place(spot, cwd)}"]
        lines += _quoted("-", spot.replaced) + _quoted(">", spot.quote)
        lines += (f"{comment.author.name}: {comment.text}" for comment in thread)
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def _place(spot: Spot, cwd: str) -> str:
    inside = not spot.path.startswith("/")
    words = [posixpath.relpath(f"/{spot.path}", f"/{cwd}") if inside else spot.path]
    if spot.cell:
        words.append(f"cell {spot.cell}" + (f" (id={spot.cell_id})" if spot.cell_id else ""))
    if spot.removed:
        words.append("which you removed")
    if spot.line:
        last = spot.line + (spot.quote or "").count("\n")
        words.append(f"lines {spot.line}-{last}" if last > spot.line else f"line {spot.line}")
    return ", ".join(words)


def _quoted(mark: str, text: str | None) -> list[str]:
    lines = [] if text is None else text.split("\n")
    shown = [f"{mark} {line[:_QUOTED_WIDTH]}" for line in lines[:_QUOTED_LINES]]
    return shown + [f"{mark} …"] * (len(lines) > _QUOTED_LINES)


def _checked(text: str) -> str:
    if not text.strip():
        raise Invalid("The comment is empty.")
    if len(text) > MAX_COMMENT:
        raise TooLarge(f"A comment is at most {MAX_COMMENT:,} characters.")
    return text.strip()
