"""Describes what a pack takes of a SQLite table, reads that page by page, and writes it back.

A column that no `Table` names is never read for a pack, and never written from one.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from .records import new_id

_NAME = r"(?!\.\.?(?:/|\Z))[^/\x00]+"
Path = Annotated[str, Meta(pattern=rf"\A{_NAME}(?:/{_NAME})*\Z")]  # inside the project
Folder = Annotated[str, Meta(pattern=rf"\A(?:{_NAME}(?:/{_NAME})*)?\Z")]  # or the project itself
Id = Annotated[str, Meta(pattern=r"\A[0-9A-Za-z][0-9A-Za-z_-]{0,63}\Z")]  # safe as a file's name
Count = Annotated[int, Meta(ge=0, le=1 << 61)]
Integer = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
Time = Annotated[float, Meta(ge=0, le=1e11)]

Rows = list[tuple[Any, ...]]
Page = tuple[str, Any, Any]  # a table's name, and a value for each of its `paged_by`

_AT_ONCE = 16  # pages: enough to outrun a writer, in little memory and little of the store's time


class Choice(Struct, frozen=True):
    """What is packed besides the project. With no list of `sessions`, nothing is held back."""

    sessions: list[str] | None = None
    peoples_runs: bool = False


def chosen(column: str) -> str:
    """SQL for whether the session in this column is packed."""
    return f"(:everything OR {column} IN (SELECT value FROM json_each(:sessions)))"


@dataclass(frozen=True)
class Table:
    """`where` and `sent_as` are SQL, which may use `chosen`, `:everything` and `:peoples_runs`."""

    name: str
    columns: Mapping[str, Any]  # each with the type that a pack's value must have
    # Up to two indexed columns, each with how many numbers make a page, or with 0 for a page for
    # each value. With none, the table is one page.
    paged_by: Mapping[str, int] = field(default_factory=dict)
    where: str = "1"
    sent_as: Mapping[str, str] = field(default_factory=dict)  # in place of a column's own value
    left_out: Mapping[str, Any] = field(default_factory=dict)  # columns, with what they become

    def page_of(self, row: str) -> list[str]:
        """SQL for the two values that name a row's page."""
        each = [
            f"{row}{name}{f' / {size}' if size else ''}" for name, size in self.paged_by.items()
        ]
        return [*each, "0", "0"][:2]

    def query(self) -> str:
        """SQL for the page that `:a` and `:b` name."""
        bounds = [
            f"{name} >= :{key} * {size} AND {name} < (:{key} + 1) * {size}"
            if size
            else f"{name} = :{key}"
            for key, (name, size) in zip("ab", self.paged_by.items(), strict=False)
        ]
        values = ", ".join(self.sent_as.get(name, f"{self.name}.{name}") for name in self.columns)
        where = " AND ".join([*bounds, f"({self.where})"])
        order = ", ".join([*self.paged_by, "1"])
        return f"SELECT {values} FROM {self.name} WHERE {where} ORDER BY {order}"

    def checked(self, columns: Sequence[str], rows: object) -> list[dict[str, Any]]:
        """A pack's rows, by column. Raises `msgspec.ValidationError` for a wrong value."""
        shape: Any = tuple.__class_getitem__(tuple(self.columns[name] for name in columns))
        typed = msgspec.convert(rows, list[shape], builtin_types=(bytes,))
        return [dict(zip(columns, row, strict=True)) for row in typed]

    def insert(self, db: sqlite3.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            names = [name for name in self.columns if name in rows[0]]
            listed = ", ".join([*names, *self.left_out])
            marks = ", ".join("?" * (len(names) + len(self.left_out)))
            db.executemany(
                f"INSERT INTO {self.name} ({listed}) VALUES ({marks})",
                ([*(row[name] for name in names), *self.left_out.values()] for row in rows),
            )


class Pages:
    """Reads the pages that have changed since they were last read, a few at a time.

    Temporary triggers note each change. Once `take` finds nothing left, the pages that were read
    last are together what the tables hold at that moment, although the store was never held up.
    """

    def __init__(self, tables: Sequence[Table], choice: Choice) -> None:
        self._tables = {table.name: table for table in tables}
        self._changed = f"changed_{new_id()}"
        self._values = {
            "everything": choice.sessions is None,
            "sessions": json.dumps(choice.sessions or []),
            "peoples_runs": choice.peoples_runs,
        }

    def is_following(self, db: sqlite3.Connection) -> bool:
        """False at first, and after the store has been opened again."""
        query = "SELECT 1 FROM sqlite_temp_master WHERE name = ?"
        return bool(db.execute(query, (self._changed,)).fetchall())

    def follow(self, db: sqlite3.Connection) -> None:
        """Count every page as changed, and note the changes from now on."""
        self.stop(db)
        changed = self._changed
        db.execute("PRAGMA recursive_triggers = ON")  # or a row that is replaced would go unnoted
        db.execute(f"CREATE TEMP TABLE {changed} (name, a, b, UNIQUE (name, a, b))")
        for name, table in self._tables.items():
            for event, rows in ("INSERT", ["new"]), ("DELETE", ["old"]), ("UPDATE", ["old", "new"]):
                # A trigger's own `OR IGNORE` would give way to that of the statement that fires it.
                notes = "".join(
                    f"INSERT INTO {changed} SELECT '{name}', {a}, {b} WHERE NOT EXISTS"
                    f" (SELECT 1 FROM {changed} WHERE (name, a, b) = ('{name}', +{a}, +{b}));"
                    for a, b in (table.page_of(f"{row}.") for row in rows)
                )
                trigger = f"{changed}_{name}_{event} AFTER {event} ON main.{name}"
                db.execute(f"CREATE TEMP TRIGGER {trigger} BEGIN {notes} END")
            page = ", ".join(table.page_of(""))
            db.execute(f"INSERT INTO {changed} SELECT DISTINCT '{name}', {page} FROM {name}")
        db.commit()

    def take(self, db: sqlite3.Connection) -> tuple[dict[Page, Rows], bool]:
        """Some changed pages, and whether they are the last."""
        found: dict[Page, Rows] = {}
        first = f"SELECT rowid, name, a, b FROM {self._changed} ORDER BY rowid LIMIT 1"
        with db:
            while (page := db.execute(first).fetchone()) and len(found) < _AT_ONCE:
                number, name, a, b = page
                values = self._values | {"a": a, "b": b}
                found[name, a, b] = db.execute(self._tables[name].query(), values).fetchall()
                db.execute(f"DELETE FROM {self._changed} WHERE rowid = ?", (number,))
        return found, page is None

    def stop(self, db: sqlite3.Connection) -> None:
        for name in self._tables:
            for event in ("INSERT", "DELETE", "UPDATE"):
                db.execute(f"DROP TRIGGER IF EXISTS temp.{self._changed}_{name}_{event}")
        db.execute(f"DROP TABLE IF EXISTS temp.{self._changed}")
        db.commit()
