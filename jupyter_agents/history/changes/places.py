"""Where a file or folder is now, after the renames that came since one of its versions."""

from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress

from ...core import names
from ..observe.renames import WINDOW
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Row, state_of
from . import review_marks
from .merge import Lacking, Merger
from .review_marks import WHOLE, Marked
from .segments import Segment

MOST_SAMPLED = 200  # files that are followed to learn where their folder went


class Places:
    """Folders are not followed through the renames of the `undone` activities."""

    def __init__(self, store: Store, undone: Container[int] = ()) -> None:
        self._store, self._undone = store, undone
        self._folder_moves: dict[str, list[tuple[int, Row]]] = {}
        self._unmoved: set[str] = set()  # folders that never were, and nor was any around them
        self._marks: dict[int, Marked] = {}  # by activity
        self.moved_back: dict[int, str] = {}  # for a version that was moved: the path it returns to

    def of(self, row: Row, earlier: Row | None = None) -> str:
        """The file's present path or, for a deletion, where the file would come back.

        An `earlier` version that the caller has at hand may save looking one up.
        """
        if row.state.type == "folder" or (not row.state.type and self._was_folder(row, earlier)):
            return self.folder(row.path, row.id)
        path = self._follow(row) if row.state.type and row.until else None
        return path or (self.in_its_folder(row) if row.until or not row.state.type else row.path)

    def in_its_folder(self, row: Row) -> str:
        """Where the file would be had only folders been renamed."""
        folder, name = names.split(row.path)
        if folder not in self._unmoved:
            if folder and any(map(self._moves_of, (folder, *names.ancestors(folder)))):
                return names.join(self.folder(folder, row.id), name)
            self._unmoved.add(folder)
        return row.path

    def folder(self, path: str, since: int) -> str:
        start, followed = since, set[int]()
        while moves := [
            (id, place, to)
            for place in ((path, *names.ancestors(path)) if path else ())
            for id, to in self._moves_of(place)
            if id > since and not self._only_redoes(to, start, followed)
        ]:
            _, place, to = min(moves, key=lambda move: move[0])
            path, since = to.path + path[len(place) :], to.id
            followed.add(to.activity)
        return path

    def _only_redoes(self, move: Row, start: int, followed: set[int]) -> bool:
        """A redo brings back only what its undo moved away."""
        undo = self._store.activities.get(move.activity).target
        if undo is None or undo in followed:
            return False
        return self._store.activities.get(undo).start >= start

    def _was_folder(self, deletion: Row, earlier: Row | None) -> bool:
        if not (earlier and earlier.id == deletion.parent):
            earlier = self._store.versions.get(deletion.parent)
        return state_of(earlier).type == "folder"

    def _follow(self, start: Row) -> str | None:
        """None if the file has been deleted since."""
        store, leads = self._store, [start]
        while leads:
            row = leads.pop()
            gone = store.deletions.next_after(row)
            if gone is None:
                return row.path
            if gone.parent in self.moved_back:
                return self.moved_back[gone.parent]
            moved, successor = store.versions.moved(gone.parent), store.versions.get(gone.until)
            if successor:
                leads.append(successor)
            if moved and not (
                successor and (self._is_undone(moved) or self._written_anew(moved, successor))
            ):
                leads.append(moved)
        return None

    def _is_undone(self, moved: Row) -> bool:
        if moved.activity not in self._marks:
            activity = self._store.activities.get(moved.activity)
            undoable = activity.kind in ("turn", "restore")
            marks = review_marks.undone(self._store, [activity]) if undoable else {}
            self._marks[moved.activity] = marks
        return WHOLE in self._marks[moved.activity].get((moved.activity, moved.path), ())

    def _written_anew(self, moved: Row, successor: Row) -> bool:
        """An editor may rename a file to its backup, and then write the file again."""
        name, backup = (names.split(row.path)[1] for row in (successor, moved))
        kind = self._store.activities.get(moved.activity).kind
        # A restore that brings back two files with equal contents looks as if it had moved one.
        brought_back = kind == "restore" and moved.state.content == successor.state.content
        if kind == "save" or not (name in backup or brought_back):
            return False
        if successor.origin or successor.time - moved.time > WINDOW:
            return False
        with suppress(Lacking, Damaged):
            return Merger(self._store.blobs, successor.path).similar(moved.state, successor.state)
        return False

    def _moves_of(self, folder: str) -> list[tuple[int, Row]]:
        """Each deletion of this folder that was a rename, with the folder that it became."""
        if folder not in self._folder_moves:
            self._folder_moves[folder] = [
                (gone.id, to)
                for gone in self._store.deletions.of_folder(folder)
                if gone.activity not in self._undone and (to := self._became(gone))
            ]
        return self._folder_moves[folder]

    def _became(self, gone: Row) -> Row | None:
        """The folder to which a deleted folder's files went or, with no files, its inode did."""
        store, was = self._store, self._store.versions.get(gone.parent)
        if was is None or was.state.type != "folder":
            return None
        sample = MOST_SAMPLED if store.deletions.any_moved_from(gone.path) else 1
        files = store.deletions.files_lost_with(gone, WINDOW, sample)
        if not files:
            inode = was.stamp.inode if was.stamp else None
            found = store.deletions.folder_made_after(gone, WINDOW, inode)
            return found if found and found.path != gone.path else None
        votes, latest = Counter[str](), gone.id
        for file in files:
            moved, inner = store.versions.moved(file.id), file.path[len(gone.path) :]
            if moved and moved.path.endswith(inner):
                votes[moved.path.removesuffix(inner)] += 1
                latest = max(latest, moved.id)
        to = next((path for path, count in votes.items() if 2 * count >= len(files)), None)
        made = store.versions.at(to, latest) if to else None
        if made and gone.state.type and made.activity == gone.activity:
            return made  # Only deletions are sure to be recorded first.
        return made if made and made.id > gone.id else None


def moved_from(store: Store, run: Segment) -> Row | None:
    """If this run's file was moved here: its last version under the name that it had before."""
    if not run.moved:
        return None
    left = None
    for row in earlier(store, run.last):
        if row.path != run.last.path and not (left and left.path == row.path):
            left = row
        if row.activity != run.last.activity or row.id <= run.span[0]:
            return left if row.path != run.last.path else None
    return None


def earlier(store: Store, row: Row | None) -> Iterator[Row]:
    """This version and those that led to it, through renames, back to the file's making."""
    while row and row.state.type:
        yield row
        row = store.versions.get(row.origin or row.parent)
