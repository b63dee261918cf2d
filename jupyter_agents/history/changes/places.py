"""Where a file or folder is now, after the renames that came since one of its versions."""

from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress

from ...core import names
from ..observe.recorder import Recorder
from ..observe.renames import WINDOW
from ..store.blobs import Damaged
from ..store.ledger import Ledger, Row, state_of, under
from .merge import Lacking, Merger
from .segments import Segment

MOST_WITNESSES = 200  # files that are asked where their folder went


class Places:
    """Folders are not followed through the renames of the `undone` activities."""

    def __init__(self, recorder: Recorder, undone: Container[int] = ()) -> None:
        self._ledger, self._blobs, self._undone = recorder.ledger, recorder.blobs, undone
        self._folder_moves: dict[str, list[tuple[int, Row]]] = {}
        self.moved_back: dict[int, str] = {}  # by the version that was moved: where it returns to

    def of(self, row: Row) -> str:
        """For a deletion, that is where the file would come back."""
        if row.state.type == "folder" or (not row.state.type and self._was_folder(row)):
            return self.folder(row.path, row.id)
        path = self._follow(row) if row.state.type and row.until else None
        return path or (self.in_its_folder(row) if row.until or not row.state.type else row.path)

    def in_its_folder(self, row: Row) -> str:
        """Where it would be had only folders been renamed."""
        folder, name = names.split(row.path)
        return names.join(self.folder(folder, row.id), name)

    def folder(self, path: str, since: int) -> str:
        while moves := [
            (id, place, to)
            for place in ((path, *names.ancestors(path)) if path else ())
            for id, to in self._moves_of(place)
            if id > since
        ]:
            _, place, to = min(moves, key=lambda move: move[0])
            path, since = to.path + path[len(place) :], to.id
        return path

    def _was_folder(self, deletion: Row) -> bool:
        return state_of(self._ledger.row(deletion.parent)).type == "folder"

    def _follow(self, start: Row) -> str | None:
        """None if the file has been deleted since."""
        ledger, leads = self._ledger, [start]
        while leads:
            row = leads.pop()
            gone = ledger.first(
                "path = ? AND id > ? AND type IS NULL ORDER BY id", row.path, row.id
            )
            if gone is None:
                return row.path
            if gone.parent in self.moved_back:
                return self.moved_back[gone.parent]
            moved, successor = ledger.first("origin = ?", gone.parent), ledger.row(gone.until)
            if successor:
                leads.append(successor)
            if moved and not (successor and self._written_anew(moved, successor)):
                leads.append(moved)
        return None

    def _written_anew(self, moved: Row, successor: Row) -> bool:
        """An editor may rename a file to its backup, and then write the file again."""
        name, backup = (names.split(row.path)[1] for row in (successor, moved))
        if name not in backup or self._ledger.activity(moved.activity).kind == "save":
            return False
        if successor.origin or successor.time - moved.time > WINDOW:
            return False
        with suppress(Lacking, Damaged):
            return Merger(self._blobs, successor.path).akin(moved.state, successor.state)
        return False

    def _moves_of(self, folder: str) -> list[tuple[int, Row]]:
        """Each deletion of this folder that was a rename, with the folder that it became."""
        if folder not in self._folder_moves:
            deletions = [*self._ledger.rows("path = ? AND type IS NULL", folder)]
            self._folder_moves[folder] = [
                (gone.id, to)
                for gone in deletions
                if gone.activity not in self._undone and (to := self._became(gone))
            ]
        return self._folder_moves[folder]

    def _became(self, gone: Row) -> Row | None:
        """Where its files went or, if it had none, the folder that turned up with its inode."""
        ledger, was = self._ledger, self._ledger.row(gone.parent)
        if was is None or was.state.type != "folder":
            return None
        where, args = under(gone.path)
        with_it = "id IN (SELECT parent FROM versions WHERE type IS NULL AND +id < ? AND time > ?"
        files = [
            *ledger.rows(
                f"{with_it} AND activity = ? AND {where}) AND type != 'folder' LIMIT ?",
                *(gone.id, gone.time - WINDOW, gone.activity, *args, MOST_WITNESSES),
            )
        ]
        if not files:
            new = "id > ? AND type = 'folder' AND inode = ? AND time < ? AND activity = ?"
            facts = (was.stamp and was.stamp.inode, gone.time + WINDOW, gone.activity)
            found = ledger.first(new, gone.id, *facts)
            return found if found and found.path != gone.path else None
        votes, latest = Counter[str](), gone.id
        for file in files:
            moved, inner = ledger.first("origin = ?", file.id), file.path[len(gone.path) :]
            if moved and moved.path.endswith(inner):
                votes[moved.path.removesuffix(inner)] += 1
                latest = max(latest, moved.id)
        to = next((path for path, count in votes.items() if 2 * count >= len(files)), None)
        made = ledger.at(to, latest) if to else None
        return made if made and made.id > gone.id else None


def moved_from(ledger: Ledger, run: Segment) -> Row | None:
    """If this run's file was moved here: its last version under the name that it had before."""
    left = None
    for row in earlier(ledger, run.last) if run.moved else ():
        if row.path != run.last.path and not (left and left.path == row.path):
            left = row
        if row.activity != run.last.activity or row.id <= run.span[0]:
            return left if row.path != run.last.path else None
    return None


def earlier(ledger: Ledger, row: Row | None) -> Iterator[Row]:
    """This version and those that led to it, through renames, back to the file's making."""
    while row and row.state.type:
        yield row
        row = ledger.row(row.origin or row.parent)
