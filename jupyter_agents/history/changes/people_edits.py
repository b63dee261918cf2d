"""What people have changed since a session's last turn, and which of their edits a turn lost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ...content import lines, notebooks
from ..records import Change, PathReason, PeopleEdit, Reverted, Version
from ..settings import MIB
from ..store import Store
from ..store.blobs import Blobs, Damaged
from ..store.rows import Row, state_of
from . import browse
from .merge import Lacking, Merger

MOST_FILES = 200
MOST_REVERTED = 20  # edits in one file
LAST_FILES = 5
RECENT = 200  # versions of a file in which people's edits are looked for
MOST_READ = 32 * MIB  # so that the end of a turn is never slow

Lines = tuple[bytes, ...]


def people_edits(
    store: Store, session: str, turns: Sequence[str], everywhere: bool
) -> list[PeopleEdit]:
    since = store.activities.start_of_other_turn(session, turns)
    if since is None:
        return []
    by_path: dict[str, list[Row]] = {}
    for row in store.authored.by_people_since(since):
        if "file" in (row.state.type, state_of(store.versions.get(row.parent)).type):
            by_path.setdefault(row.path, []).append(row)
    found: list[PeopleEdit] = []
    for path, rows in by_path.items():
        named = any(row.certainty == "exact" for row in rows)
        if (everywhere and named) or store.authored.session_wrote(session, path):
            found += [
                PeopleEdit(path, _names(store, run), _id(before), _id(run[-1]))
                for before, run in _runs(store, rows)
            ]
        if len(found) >= MOST_FILES:
            break
    return found


def last_versions(store: Store, session: str) -> list[Version]:
    """For the last few files that the session wrote and that are still there, newest first."""
    found: dict[str, Row] = {}
    for row in store.authored.files_by_session(session, RECENT):
        if len(found) < LAST_FILES and state_of(store.versions.head(row.path)).type == "file":
            found.setdefault(row.path, row)
    return [browse.describe(store, row) for row in found.values()]


def mishaps(store: Store, changes: Sequence[Change]) -> tuple[list[Reverted], list[PathReason]]:
    """People's edits that these changes took back, and notebooks that they left broken."""
    reader = _Reader(store.blobs)
    reverted, broken = [], []
    for change in [c for c in changes if c.after and c.certainty != "ambiguous"][:MOST_FILES]:
        head, before = store.versions.head(change.path), store.versions.get(int(change.before or 0))
        with suppress(Lacking, Damaged):
            # A notebook's lines were counted unless it could not be parsed.
            if head and notebooks.is_notebook(change.path) and change.added is None:
                try:
                    notebooks.parse(reader.data(head))
                except notebooks.Broken as error:
                    broken.append(PathReason(change.path, f"It is {error}."))
                    continue
            if head and before:
                with suppress(notebooks.Broken):
                    reverted += _reverted(store, reader, before, head)
    return reverted, broken


class _Reader:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs, self._allowance = blobs, MOST_READ

    def data(self, row: Row) -> bytes:
        if row.state.type != "file" or row.state.size > self._allowance:
            raise Lacking
        self._allowance -= row.state.size
        return Merger(self._blobs, row.path).read(row.state)

    def edits(self, old: Row, new: Row) -> set[tuple[Lines, Lines]]:
        a, b = self._lines(old), self._lines(new)
        return {
            (tuple(a[edit.start : edit.end]), tuple(b[edit.new_start : edit.new_end]))
            for edit in lines.line_by_line(lines.edits(a, b))
        }

    def _lines(self, row: Row) -> list[bytes]:
        data = self.data(row)
        if notebooks.is_notebook(row.path):
            data = b"\n".join(map(notebooks.source_bytes, notebooks.parse(data).cells))
        return data.splitlines() if lines.is_text(data) else []


def _reverted(store: Store, reader: _Reader, before: Row, now: Row) -> list[Reverted]:
    rows = store.past.up_to(now.path, before.id, RECENT)[::-1]
    saves = [row for row in rows if store.activities.get(row.activity).kind in ("save", "unknown")]
    runs = [(start, run) for start, run in _runs(store, saves) if start and start.state.type]
    undone = {(come, gone) for gone, come in reader.edits(before, now)} if runs else set()
    found = []
    for start, run in reversed(runs):
        for gone, come in sorted(reader.edits(start, run[-1]) & undone):
            if line := next((line.strip() for line in (*come, *gone) if line.strip()), None):
                text = line[:200].decode(errors="replace")
                found.append(Reverted(now.path, _names(store, run), text))
        if len(found) >= MOST_REVERTED:
            break
    return found[:MOST_REVERTED]


def _runs(store: Store, rows: Sequence[Row]) -> Iterator[tuple[Row | None, list[Row]]]:
    """Versions that follow one another, each run with the version that it began from."""
    runs: list[list[Row]] = []
    for row in rows:
        if runs and runs[-1][-1].id == row.parent:
            runs[-1].append(row)
        else:
            runs.append([row])
    for run in runs:
        before = store.versions.get(run[0].parent)
        if not state_of(before).same(run[-1].state):
            yield before, run


def _names(store: Store, rows: Sequence[Row]) -> list[str]:
    activities = dict.fromkeys(row.activity for row in rows)
    return list(dict.fromkeys(filter(None, (store.activities.get(id).name for id in activities))))


def _id(row: Row | None) -> str | None:
    return str(row.id) if row and row.state.type else None
