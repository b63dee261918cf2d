"""The project's memory: notes from tasks, agents and people, kept in `sessions.db`."""

import asyncio
import json
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Struct

from ...core.errors import Conflict, Invalid, Missing, TooLarge
from ...core.records import Person, now, to_json
from ...core.schema import doc
from .database import SessionStore, Write
from .schema import FORGET_NOTES

MAX_NOTE = 4000  # characters
MAX_NOTES = 5000
_TERMS = 48  # of a search, which may be a whole prompt
_WORD = re.compile(r"[^\W_]+")
_COMMON = """
    a about after again all also am an and any are as at be been before but by can could did do
    does done for from get give had has have he her here him his how i if in into is it its just
    let like make me more my need no not now of ok on one only or our out please s she should show
    so some t tell than thanks that the their them then there these they this those to up us use
    want was we were what when where which who why will with would yes you your
"""
_STOP_WORDS = frozenset(_COMMON.split())


class Note(Struct):
    id: str
    kind: Literal["task", "agent", "person"]
    text: str
    time: str
    author: Person  # who wrote it, or whose prompt led to it
    agent_title: str | None = None
    session: Annotated[str | None, doc("The note is erased with it")] = None
    edited_by: Person | None = None
    revision: Annotated[int, doc("It rises with each edit")] = 0

    def __post_init__(self) -> None:
        if self.edited_by and not self.revision:  # stored before edits were counted
            self.revision = 1


def put_note(note: Note) -> Write:
    """Once memory is full, this write adds no new note."""
    return (
        "INSERT INTO notes (id, session, text, record) SELECT ?1, ?2, ?3, ?4 "
        "WHERE (SELECT count(*) FROM notes WHERE id != ?1) < ?5 "
        "ON CONFLICT (id) DO UPDATE SET text = excluded.text, record = excluded.record",
        (note.id, note.session, _storable(note.text), to_json(note), MAX_NOTES),
    )


class Memory:
    def __init__(self, store: SessionStore) -> None:
        self.enabled = True
        self._store = store
        self._editing = asyncio.Lock()

    async def open(self) -> None:
        self.enabled = not await self._rows("SELECT 1 FROM memory_off")

    async def switch(self, enabled: bool) -> None:
        sql = "DELETE FROM memory_off" if enabled else "INSERT OR IGNORE INTO memory_off VALUES (1)"
        await self._store.write((sql, ()))
        self.enabled = enabled

    def require_enabled(self) -> None:
        if not self.enabled:
            raise Conflict("Memory is switched off in this project.")

    async def add(self, note: Note) -> None:
        self.require_enabled()
        note.text = checked(note.text)
        await self._store.write(put_note(note))
        if not await self._select("WHERE id = ?", note.id):
            raise Conflict(f"Memory holds {MAX_NOTES:,} notes, which is its limit. Delete some.")

    async def get(self, id: str) -> Note:
        for note in await self._select("WHERE id = ?", id):
            return note
        raise Missing(f"There is no note {id[:80]!r}.")

    async def among(self, ids: Iterable[str], sessions: Iterable[str]) -> list[Note]:
        """The notes that have one of these ids, or that come from one of these sessions."""
        listed = "IN (SELECT value FROM json_each(?))"
        where = f"WHERE id {listed} OR session {listed} ORDER BY number"
        return await self._select(where, json.dumps([*ids]), json.dumps([*sessions]))

    async def edit(self, id: str, text: str, person: Person, revision: int | None) -> Note:
        """`revision` is that of the text which was edited, if the caller knows it."""
        text = checked(text)
        async with self._editing:
            note = await self.get(id)
            if text == note.text:
                return note
            if revision not in (None, note.revision):
                raise Conflict(
                    f"{(note.edited_by or note.author).name} has changed this note since it was "
                    "opened. Read it again, or add your text as a new note."
                )
            note.text, note.edited_by, note.time = text, person, now()
            note.revision += 1
            sql = "UPDATE notes SET text = ?, record = ? WHERE id = ?"
            await self._store.write((sql, (_storable(text), to_json(note), id)), (FORGET_NOTES, ()))
        await self._store.forget_log()
        return note

    async def delete(self, id: str) -> None:
        await self.get(id)
        await self._store.write(("DELETE FROM notes WHERE id = ?", (id,)), (FORGET_NOTES, ()))
        await self._store.forget_log()

    async def relevant(self, text: str, limit: int) -> list[Note]:
        """The notes that share a telling word with `text`, best first."""
        if not (terms := _terms(text)):
            return []
        return await self._matching(" OR ".join(terms), limit)

    async def search(self, query: str, limit: int) -> list[Note]:
        """Those that hold the query as it stands, then the relevant. With none, the newest."""
        # The index has only whole words, and some scripts have no spaces between theirs.
        holding = "WHERE instr(lower(text), lower(?)) ORDER BY number DESC LIMIT ?"
        found = await self._select(holding, _storable(query.strip()), limit)
        found += await self.relevant(query, limit)
        return list({note.id: note for note in found}.values())[:limit]

    async def _matching(self, expression: str, limit: int) -> list[Note]:
        best = "SELECT rowid, rank FROM notes_index WHERE notes_index MATCH ? ORDER BY rank LIMIT ?"
        joined = f"JOIN ({best}) AS best ON number = best.rowid ORDER BY rank, number DESC"
        return await self._select(joined, expression, limit)

    async def _rows(self, sql: str, *values: object) -> list[Any]:
        return await self._store.use(lambda db: db.execute(sql, values).fetchall())

    async def _select(self, rest: str, *values: object) -> list[Note]:
        rows = await self._rows(f"SELECT id, CAST(record AS BLOB) FROM notes {rest}", *values)
        decode = self._store.damaged.decode
        return [note for id, stored in rows if (note := decode(Note, f"Note {id}", stored))]


def checked(text: str) -> str:
    if not (text := text.replace("\r\n", "\n").strip("\ufeff \t\n")):
        raise Invalid("The note is empty.")
    if len(text) > MAX_NOTE:
        raise TooLarge(f"A note is at most {MAX_NOTE:,} characters. Put long text in a file.")
    return text


def _terms(text: str) -> list[str]:
    """Each word is quoted, so that none is read as FTS5's syntax."""
    words = dict.fromkeys(word.lower() for word in _WORD.findall(text[:MAX_NOTE]))
    return [f'"{word}"' for word in words if word not in _STOP_WORDS][:_TERMS]


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
