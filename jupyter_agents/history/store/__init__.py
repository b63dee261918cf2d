"""The database: versions, their contents, and how much room they may take. All SQL is in here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.database import write_out
from ..records import Author
from ..settings import ID_SPAN, Settings
from . import seeding
from .activities import Activities
from .authored import Authored
from .blobs import Blobs
from .brought import Brought
from .coverage import Coverage
from .database import CACHE, Database
from .deletions import Deletions
from .journals import Journals
from .marks import Marks
from .past import Past
from .rows import Row
from .runs import Runs
from .shelf import Shelf
from .states import State
from .steps import Steps
from .transfers import Transfers
from .uncovered import UncoveredChanges
from .upkeep import Upkeep
from .versions import Versions


class Store:
    """The named queries in their groups, and what concerns the whole file."""

    def __init__(self, folder: Path, origin: int = 0) -> None:
        self.folder = folder
        self._db = db = Database(folder, origin)
        self.blobs, self.versions, self.past = Blobs(db), Versions(db), Past(db)
        self.activities, self.authored = Activities(db), Authored(db)
        self.marks, self.steps, self.deletions = Marks(db), Steps(db), Deletions(db)
        self.coverage, self.upkeep = Coverage(db), Upkeep(db)
        self.shelf, self.uncovered = Shelf(db), UncoveredChanges(db)
        self.transfers = Transfers(db)
        self.journals, self.runs, self.brought = Journals(db), Runs(db), Brought(db)
        self._committed = self.bytes()

    @property
    def last(self) -> int:
        """The id of the newest version, which is the present moment."""
        return self._db.last

    def states(self) -> dict[str, State]:
        """Of all that exists now."""
        return {row[0]: State(*row[3:]) for row in self.versions.present()}

    def seed(self, folder: Path, settings: Settings, copied: seeding.Copied) -> None:
        """Begin a private copy's store in `folder`."""
        limits = settings.max_file_size, settings.budget // 4
        seeding.seed(self._db, folder, settings.number * ID_SPAN, copied, *limits)

    def author(self, row: Row) -> Author:
        return self.activities.get(row.activity).author(row.certainty)

    def let_log_grow(self, grow: bool) -> None:
        """On a full disk, copying the log into the database would take the last of the room."""
        self._db.run(f"PRAGMA wal_autocheckpoint = {0 if grow else 1000}")

    def bytes(self) -> int:
        return int(self._db.value("PRAGMA page_count") * self._db.value("PRAGMA page_size"))

    def uncommitted_bytes(self) -> int:
        """At most this much waits in SQLite's cache, and has yet to take room on the disk."""
        waiting = self._db.connection.in_transaction
        return min(max(self.bytes() - self._committed, 0), CACHE) if waiting else 0

    def commit(self) -> None:
        self._db.connection.commit()
        self._committed = self.bytes()
        self.shelf.committed()

    def roll_back(self) -> None:
        self.shelf.rolled_back()
        self._db.roll_back()

    def close(self) -> None:
        self.shelf.close()
        self._db.connection.close()

    def write_out_again(self) -> None:
        """Put the open database back on the disk, if its file was deleted."""
        if not self._db.file.exists():
            write_out(self._db.connection, self._db.file)
            self._db.connect()

    @contextmanager
    def synced_later(self) -> Iterator[None]:
        """What is committed in here outlives a power cut only once a later commit does."""
        self._db.connection.executescript("PRAGMA synchronous = NORMAL")
        try:
            yield
            self.commit()
        finally:
            self._db.connection.rollback()  # The level cannot change inside a transaction.
            self._db.run("PRAGMA synchronous = FULL")

    def expect_bulk(self, bulk: bool) -> None:
        """A rollback journal is as safe, and writes new pages once where the log does twice."""
        self._db.connection.executescript(f"PRAGMA journal_mode = {'TRUNCATE' if bulk else 'WAL'}")
