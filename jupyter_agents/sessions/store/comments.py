"""People's comments on what a session changed, kept in `sessions.db`."""

from typing import Annotated

from msgspec import Meta, Struct

from ...core import paths
from ...core.records import Person, to_json
from ...core.schema import doc
from ..records import Number, Quoted
from .database import SessionStore, Write


class Spot(Struct, frozen=True, omit_defaults=True):
    """A file, a cell or some lines, as the person who commented saw them."""

    path: Annotated[str, Meta(min_length=1, max_length=paths.MAX_PATH)]
    cell: Annotated[Number | None, doc("A cell's number")] = None
    cell_id: Annotated[str, Meta(max_length=200)] | None = None
    line: Annotated[Number | None, doc("The first line of `quote`, in the file or the cell")] = None
    quote: Annotated[Quoted | None, doc("The lines, by which they are found once they move")] = None
    replaced: Annotated[Quoted | None, doc("The lines that the change took out there")] = None
    removed: Annotated[bool, doc("The change removed the file or the cell")] = False


class Comment(Struct):
    id: str
    author: Person
    time: str
    text: str
    spot: Spot
    turns: Annotated[list[str], doc("Those whose changes it is about")]
    sent: Annotated[str | None, doc("The turn whose prompt brought it to the agent")] = None


def put_comment(session: str, comment: Comment) -> Write:
    return (
        "INSERT INTO comments (id, session, record) VALUES (?, ?, ?) "
        "ON CONFLICT (id) DO UPDATE SET record = excluded.record",
        (comment.id, session, to_json(comment)),
    )


def drop_comment(id: str) -> Write:
    return "DELETE FROM comments WHERE id = ?", (id,)


async def of_session(store: SessionStore, session: str) -> list[Comment]:
    """Oldest first."""
    sql = "SELECT id, CAST(record AS BLOB) FROM comments WHERE session = ? ORDER BY number"
    rows = await store.use(lambda db: db.execute(sql, (session,)).fetchall())
    decode = store.damaged.decode
    return [found for id, stored in rows if (found := decode(Comment, f"Comment {id}", stored))]
