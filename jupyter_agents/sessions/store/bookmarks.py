"""What an agent knew at the points to which its conversation can go back."""

from msgspec import Struct

from ...core.records import to_json
from ..records import Context
from .database import SessionStore, Write
from .memory import Note


class Bookmark(Struct):
    """There is one from just before each turn, and one from just before each rewind."""

    context: Context
    seq: int  # of the next event
    time: str
    instructions: str | None = None  # a digest of the definition's, as the agent had heard them
    memory: list[Note] = []  # what a rewind took out of the project's memory
    keep: str | None = None  # the restore of an attempt's Keep that a rewind went back past
    unkeeping: list[str] = []  # the restores with which it did that, in order


def put(session: str, id: str, bookmark: Bookmark) -> Write:
    """`id` is the turn's or the rewind's."""
    return "INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", (id, session, to_json(bookmark))


async def get(store: SessionStore, id: str) -> Bookmark | None:
    await store.flush()
    sql = "SELECT CAST(record AS BLOB) FROM bookmarks WHERE id = ?"
    row = await store.use(lambda db: db.execute(sql, (id,)).fetchone())
    return store.damaged.decode(Bookmark, f"Bookmark {id}", row[0]) if row else None
