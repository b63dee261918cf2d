"""Full-text search of transcripts. The index catches up when asked, so streaming pays nothing."""

import asyncio
import contextlib
import functools
import itertools
import re
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from ...core.errors import Invalid
from ...core.schema import doc
from .damaged_records import EVENTS
from .database import SessionStore
from .schema import TOKENIZE

MAX_WORDS = 32
TOOL_OUTPUT = 16 << 10  # characters of each that can be found
_BATCH = 1 << 20  # bytes of events, after which other work on the store has its turn
_SNIPPET = 400  # characters
_OPEN, _CLOSE, _GAP = "\x02", "\x03", "\x1f"
_MARKS = dict.fromkeys(map(ord, _OPEN + _CLOSE + _GAP + "\0"), " ")
# Scripts that put no space between words. Each character counts as one.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")

Kind = Literal["prompt", "reply", "question", "answer", "tool", "error"]


class Part(Struct):
    text: str
    match: bool


class Match(Struct):
    session: str
    seq: Annotated[int, doc("The first event of the passage")]
    time: str
    kind: Kind
    snippet: list[Part]
    turn: str | None = None
    rewound: Annotated[bool, doc("A rewind has taken that turn out of the conversation")] = False


class Titled(Struct):
    session: str
    title: str


class Found(Struct):
    matches: list[Match]
    next: str | None  # where the next page begins
    titles: Annotated[list[Titled], doc("The sessions whose titles match, on the first page")] = []


async def search(
    store: SessionStore, titles: Mapping[str, str], query: str, start: str | None, limit: int
) -> Found:
    """Passages with all the words, newest first. `titles` are the sessions', by id."""
    expression = _expression(query)
    time, _, id = (start or "~/0").partition("/")
    if not re.fullmatch(r"[0-9]{1,18}", id):
        raise Invalid("`start` is not the `next` of an earlier page.")
    await store.flush()
    if not store.fault:  # On a full disk, what is indexed already can still be found.
        for session, last in await store.use(_behind):
            while await store.use(functools.partial(_index_more, store, session)) < last:
                pass
    found = await store.use(lambda db: _page(db, expression, (time, int(id)), limit))
    if not start:
        found.titles = await asyncio.to_thread(_titled, titles, expression)
    return found


def _titled(titles: Mapping[str, str], expression: str) -> list[Titled]:
    """In an index made for this search, so that titles match by the same rules as passages."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE titles USING fts5 (id UNINDEXED, title, {TOKENIZE})")
        rows = ((id, _spaced(title.translate(_MARKS))) for id, title in titles.items())
        db.executemany("INSERT INTO titles VALUES (?, ?)", rows)
        ids = db.execute("SELECT id FROM titles WHERE titles MATCH ? ORDER BY rowid", (expression,))
        return [Titled(id, titles[id]) for (id,) in ids]


def _expression(query: str) -> str:
    """Quoted, so that nothing that a person types is FTS5's syntax."""
    query = query.translate(_MARKS).replace("“", '"').replace("”", '"')
    terms = [
        f'"{_spaced(phrase or word)}"{"" if phrase else "*"}'
        for phrase, word in re.findall(r'"([^"]*)"|([^\s"]+)', query)
        if any(character.isalnum() for character in phrase or word)
    ]
    if not 0 < len(terms) <= MAX_WORDS:
        raise Invalid(f"Search for 1 to {MAX_WORDS} words, of letters or digits.")
    return " ".join(terms)


def _spaced(text: str) -> str:
    return _UNSPACED.sub(rf"{_GAP}\g<0>{_GAP}", text)


def _behind(db: sqlite3.Connection) -> list[tuple[str, int]]:
    return db.execute(
        "SELECT id, (SELECT max(seq) FROM events WHERE session = sessions.id) AS last "
        "FROM sessions LEFT JOIN indexed ON session = id WHERE last > coalesce(seen, 0)"
    ).fetchall()


def _index_more(store: SessionStore, session: str, db: sqlite3.Connection) -> float:
    """Returns the number of the last event read. A reply at the very end may yet grow, so it is
    not settled, and is read again the next time."""
    row = db.execute("SELECT settled FROM indexed WHERE session = ?", (session,)).fetchone()
    settled = row[0] if row else 0
    events, size = [], 0
    sql = f"{EVENTS} WHERE session = ? AND seq > ? ORDER BY seq"
    for encoded in store.events(sql, session, settled):
        events.append(event := msgspec.json.decode(encoded))
        if (size := size + len(encoded)) > _BATCH and event["type"] != "text":
            break
    if not events:  # It was deleted meanwhile.
        return float("inf")
    growing = list(itertools.takewhile(lambda event: event["type"] == "text", reversed(events)))
    seen: int = events[-1]["seq"]
    questions = _questions(store, session, events)
    with db:
        db.execute("DELETE FROM passages WHERE session = ? AND seq > ?", (session, settled))
        db.executemany(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)",
            [
                (session, first["seq"], first["time"], kind, _spaced(text.translate(_MARKS)))
                for first, kind, text in _passages(events, questions)
            ],
        )
        marks = (session, seen - len(growing), seen)
        db.execute("INSERT OR REPLACE INTO indexed VALUES (?, ?, ?)", marks)
    return seen


def _questions(store: SessionStore, session: str, events: list[dict[str, Any]]) -> set[str]:
    """The requests whose answers are worth finding, unlike an approval's "Allow"."""
    sql = f"{EVENTS} WHERE turn IS ? AND type = 'request' AND +session = ?"
    turns = {event.get("turn") for event in events if event["type"] == "answer"}
    asked = (msgspec.json.decode(e) for turn in turns for e in store.events(sql, turn, session))
    return {request["request"] for request in asked if request.get("kind") == "question"}


def _passages(
    events: list[dict[str, Any]], questions: Collection[str]
) -> Iterator[tuple[dict[str, Any], Kind, str]]:
    for kind, run in itertools.groupby(events, lambda event: event["type"]):
        same = list(run)
        if kind == "text":  # A word may be split between pieces.
            yield same[0], "reply", "".join(event["text"] for event in same)
        for event in same:
            if kind == "prompt":
                yield event, "prompt", event["text"]
            elif kind == "request" and event["kind"] == "question":
                yield event, "question", event["title"]
            elif kind == "answer" and event["request"] in questions:
                yield event, "answer", event["label"]
            elif kind == "turn" and event.get("error"):
                yield event, "error", event["error"]
            elif kind == "tool" and event["status"] not in ("running", "background"):
                parts = (event.get("command") or event["title"], event.get("output") or "")
                yield event, "tool", "\n".join(part[:TOOL_OUTPUT] for part in parts)


def _page(db: sqlite3.Connection, expression: str, start: tuple[str, int], limit: int) -> Found:
    rows = db.execute(
        "SELECT time, id, session, seq, kind FROM passages "
        "WHERE id IN (SELECT rowid FROM words WHERE words MATCH ?) AND (time, id) <= (?, ?) "
        "ORDER BY time DESC, id DESC LIMIT ?",
        (expression, *start, limit + 1),
    ).fetchall()
    # FTS5's own snippet() takes quadratic time in a passage with many matches.
    sql = "SELECT highlight(words, 0, ?, ?) FROM words WHERE words MATCH ? AND rowid = ?"
    matches = []
    for time, id, session, seq, kind in rows[:limit]:
        (marked,) = db.execute(sql, (_OPEN, _CLOSE, expression, id)).fetchone()
        turn = db.execute("SELECT turn FROM events WHERE session = ? AND seq = ?", (session, seq))
        matches.append(Match(session, seq, time, kind, _snippet(marked), *turn.fetchone() or ()))
    return Found(matches, "{}/{}".format(*rows[limit][:2]) if len(rows) > limit else None)


def _snippet(marked: str) -> list[Part]:
    """The first match, with a few words before it and more after."""
    before, _, rest = marked.replace(_GAP, "").partition(_OPEN)
    if len(before) > 30:
        before = "…" + (before[-30:].partition(" ")[2] or before[-30:])
    text = f"{before}{_OPEN}{rest[:_SNIPPET]}{'…' if len(rest) > _SNIPPET else ''}"
    pieces = re.split(f"[{_OPEN}{_CLOSE}]", re.sub(r"\s+", " ", text).strip())
    return [Part(piece, number % 2 == 1) for number, piece in enumerate(pieces) if piece]
