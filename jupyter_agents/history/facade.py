"""`History`, through which other layers ask: checks arguments, and hands work to the worker."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, Literal

from msgspec.structs import replace

from ..content.notebooks import Document
from ..core import journal, names
from ..core.errors import Invalid, Refusal, Unavailable
from ..core.records import Person
from . import records as r
from . import turns
from .authors.notes import Busy, Doing, Ended, Named, Saved, Unguarded, Unprotected
from .changes import (
    accounts,
    archive,
    browse,
    diffs,
    people_edits,
    replay,
    review,
    search,
    turn_changes,
)
from .changes.merge import Merger
from .observe.guard.intake import Mask
from .observe.index import Index
from .observe.recorder import Vouch
from .origins import copies, survival
from .origins.blames import Blames
from .origins.origin import Question
from .restore import applying, conflicts, deletions, earlier, past_states, restores, undo
from .restore.copies import Difference, States
from .restore.restores import Order
from .settings import Settings, of_copy
from .store import Store
from .store.seeding import Copied
from .upkeep import integrity, kept_files, mass_deletions, retention, runs
from .upkeep.transfer import Source
from .worker import P, T, Worker

SAVE_PATIENCE = 2.0  # seconds for which a person's save may wait for us

Parts = Mapping[str, Sequence[str]]  # path -> ids of hunks or cells


class History:
    """Every method may raise a `core.errors` refusal, and none blocks the event loop."""

    def __init__(
        self,
        root: Path,
        folder: Path,
        settings: Settings,
        notify: Callable[[r.Notice], None],
        mask: Mask = lambda session, command: None,
        vouch: Vouch = lambda restored, earlier: None,
    ) -> None:
        self.folder = folder  # The guard's journals and the shelf of kept files are in here.
        self._settings, self._mask, self._vouch = settings, mask, vouch
        self._worker = Worker(root, folder, settings, notify, mask, vouch)
        self._read, self._write = self._worker.read, self._worker.write
        self._hurry = self._worker.hurry
        self._blames = Blames(self._ask_store)

    async def start(self, watch: bool = True) -> None:
        """Return at once and index in the background. A fault becomes the status."""
        self._worker.start(watch)

    async def stop(self) -> None:
        await self._worker.stop()

    def status(self) -> r.Status:
        return self._worker.status

    async def refresh(self) -> None:
        """Record whatever differs on disk now, waiting for first indexing if need be."""
        await self._write(lambda recorder: recorder.scan())

    # Turns, and who did what

    async def begin_turn(self, turn: r.TurnRef) -> str:
        """Store a checkpoint and return its id. Call `end_turn` later even if this refuses."""
        turn = replace(turn, cwd=names.clean(turn.cwd))
        try:
            return await self._hurry(turns.begin, turn)
        except Refusal as refusal:
            self._worker.note(Unprotected(turn, str(refusal)))
            raise

    @property
    def scan_owed(self) -> bool:
        """Whether a guarded turn has begun ahead of its checkpoint's scan, which has yet to end."""
        return self._worker.scan_owed

    async def record_ahead(self, locations: Sequence[str]) -> bool:
        """Call before a write to these absolute paths, while `scan_owed`, which this returns."""
        return self.scan_owed and await self._hurry(turns.record_ahead, locations)

    async def finish_scan(self) -> None:
        """Make every checkpoint whole. Call before a turn does what its guard cannot hold."""
        if self.scan_owed:
            await self._write(turns.finish_scan)

    def name_paths(
        self, turn: str, paths: Iterable[str], ahead: bool = False, reported: bool = False
    ) -> None:
        """These are the turn's edits. Say `ahead` when the write is yet to come.

        What its agent has `reported` counts only where there is no guard, which knows better.
        """
        cleaned = [names.clean(path) for path in paths]
        self._worker.note(Named(turn, cleaned, time.time(), ahead, reported))

    def note_written(self, turn: str, path: str, content: bytes) -> None:
        """We have just written this for the turn, which may have ended, as a long cell's has."""
        self._worker.note(Named(turn, [names.clean(path)], time.time(), False, False, content))

    def note_unguarded(self, turn: str) -> None:
        """The guard has failed, so the rest of the turn is credited as with none."""
        self._worker.note(Unguarded(turn))

    def note_phases(self, turn: str, phases: Sequence[r.Phase], until: float, sure: bool) -> None:
        """All that the turn's agent has been doing, until then. An idle agent wrote nothing."""
        self._worker.note(Doing(turn, list(phases), until, sure))

    async def has(self, location: str, status: journal.Status) -> bool:
        """Whether the file at this absolute path needs no keeping, as history has its contents."""
        return await self._ask_index(Index.has, location, status)

    async def end_turn(self, turn: str) -> r.TurnChanges:
        """Never refuses: what could not be recorded is in `unprotected`."""
        try:
            return await self._hurry(turns.end, turn)
        except Refusal as refusal:
            self._worker.note(Ended(turn, time.time()))
            known = r.TurnChanges([], [])
            with suppress(Refusal):
                known = await self._read(turns.changes, turn)
            unprotected = [r.PathReason("", str(refusal)), *known.unprotected]
            whole = not isinstance(refusal, Unavailable)
            return replace(known, unprotected=unprotected, whole=whole)

    async def wrote_late(self, ids: Sequence[str]) -> list[str]:
        """Those of these turns whose jobs may have added to their changes, up to this moment."""
        return await self._write(turns.catch_up_with_jobs, ids)

    async def changes(self, turn: str) -> r.TurnChanges:
        """Of a turn that has ended, with what its jobs have written since."""
        return await self._read(turns.changes, turn)

    @property
    def follows_saves(self) -> bool:
        """Not while it is paused, nor while it indexes, unless a turn has gone ahead of that."""
        state = self.status().state
        return state != "paused" and (state != "indexing" or self.scan_owed)

    async def before_save(self, path: str) -> None:
        """Call before Jupyter writes, renames or deletes `path`. The wait is never long."""
        path = names.clean(path)
        if self.follows_saves:
            with suppress(Refusal, TimeoutError):
                await asyncio.wait_for(self._hurry(turns.before_save, path), SAVE_PATIENCE)

    def note_save(self, path: str, person: Person, content: bytes | None = None) -> None:
        """Call right after, on any thread; for a rename, with the old path and with the new.

        With its `content`, the save is a version even if it is overwritten before we look.
        """
        self._worker.note(Saved(names.clean(path), person, time.time(), content))

    def note_busy(
        self, key: str, work: str | None, turn: str | None = None, code: str = ""
    ) -> None:
        """A kernel or terminal is at `work`, given as a clause, or is idle again.

        The work is someone else's, unless it is a cell with this `code` that this `turn` began.
        """
        self._worker.note(Busy(key, work, time.time(), turn, code))

    def note_cell(self, key: str, work: str | None, person: Person) -> None:
        """The work of the kernel that `note_busy` knows by this key is this person's cell."""
        self._worker.note(Busy(key, work, time.time(), person=person))

    async def record_unsaved(self, path: str, content: bytes, person: Person) -> None:
        """Store typing that is not on disk, for the next checkpoint to include."""
        await self._hurry(turns.record_unsaved, names.clean(path), content, person)

    async def people_edits(
        self, session: str, turn: str, everywhere: bool, forgotten: Sequence[str] = ()
    ) -> list[r.PeopleEdit]:
        """People's edits in files that the session wrote, or `everywhere`, since its previous turn
        that is not `forgotten`."""
        turns = [turn, *forgotten]
        return await self._ask_store(people_edits.people_edits, session, turns, everywhere)

    async def mishaps(
        self, changed: Sequence[r.Change]
    ) -> tuple[list[r.Reverted], list[r.PathReason]]:
        """People's edits that a turn's changes took back, and notebooks that they left broken."""
        return await self._ask_store(people_edits.mishaps, changed)

    async def last_versions(self, session: str) -> list[r.Version]:
        """The session's last versions of the last few files that it wrote, newest first."""
        return await self._ask_store(people_edits.last_versions, session)

    # Review

    async def review(self, turns: Sequence[str]) -> list[r.FileChange]:
        await self._catch_up(turns)
        return await self._ask_index(review.files, turns)

    async def turn_diff(self, turns: Sequence[str], path: str) -> r.Diff:
        """What these turns did to `path`, leaving out other people's edits in between."""
        pair = await self._ask_store(diffs.of_turns, turns, names.clean(path))
        return await asyncio.to_thread(diffs.compare, pair)

    async def accounts(
        self, turns: Sequence[str], shows: Callable[[str], bool]
    ) -> list[r.TurnAccount]:
        """`review` and `turn_diff` for each turn by itself. It may stop short of the last."""
        await self._catch_up(turns)
        found = await self._ask_index(accounts.of_each, turns, shows)

        def compare() -> list[r.TurnAccount]:
            return [
                r.TurnAccount(changes, {path: diffs.compare(pair) for path, pair in pairs.items()})
                for changes, pairs in found
            ]

        return await asyncio.to_thread(compare)

    async def diff(self, before: str | None, after: str | None) -> r.Diff:
        pair = await self._ask_store(diffs.of_versions, before, after)
        return await asyncio.to_thread(diffs.compare, pair)

    async def marks(self, turns: Sequence[str]) -> r.Marks:
        """A review's marks: which files, hunks and cells of these turns are undone, or kept."""
        return await self._ask_index(review.marks_of, turns)

    async def effects(self, restore: str | None, turns: Sequence[str]) -> dict[str, r.Effect]:
        """What the restore with this `Outcome.id` undid or redid of each of these turns.

        With None, what all restores together have undone.
        """
        return await self._ask_index(review.effects, restore, turns)

    async def turns_in(self, path: str) -> list[r.Written]:
        """The turns that wrote the file that is now at `path`, under any name, newest first."""
        return await self._ask_store(review.turns_in, names.clean(path))

    async def keep(
        self,
        turns: Sequence[str],
        paths: Sequence[str] | None = None,
        *,
        parts: Parts | None = None,
        kept: bool = True,
        spare_undone: bool = False,
        with_marks: bool = True,
    ) -> r.Marks:
        """Mark files or parts as reviewed, or clear the mark. With neither, every file."""
        chosen = _chosen(paths), _parts(parts), kept, spare_undone
        await self._write(lambda recorder: review.keep(recorder.index, turns, *chosen))
        return await self.marks(turns) if with_marks else r.Marks([], [])

    async def standing(self, turns: Sequence[str]) -> list[r.Standing]:
        """The files in which these turns have changes that nobody has undone."""
        return await self._ask_index(replay.standing, turns)

    async def replay(self, turns: Sequence[str], onto: Sequence[r.Contents]) -> list[r.Replayed]:
        """Those changes, and no others, made in these versions of the files. Nothing is written."""
        return await self._ask_index(replay.replay, turns, onto)

    # Undo and restore

    async def undo(
        self,
        turns: Sequence[str],
        person: Person,
        paths: Sequence[str] | None = None,
        preview: bool = False,
        *,
        parts: Parts | None = None,
        also: Sequence[str] = (),
        without: Sequence[str] = (),
        spare_kept: bool = False,
    ) -> r.Outcome:
        """Take back these turns as one restore: everything, or only `paths` and `parts`.

        Ambiguous changes are skipped unless chosen there, or in `also`, which narrows nothing.
        Here as in every restore, what is in `without` stays as it is.
        """
        choice = undo.Choice(_chosen(paths), _parts(parts), _chosen(also) or [], spare_kept)
        return await self._write(undo.undo_turns, turns, choice, _order(person, preview, without))

    async def restore(
        self,
        person: Person,
        checkpoint: str | None = None,
        version: str | None = None,
        paths: Sequence[str] | None = None,
        preview: bool = False,
        without: Sequence[str] = (),
    ) -> r.Outcome:
        """Rewind to a checkpoint or a version. With a version, one path says where it goes."""
        order = _order(person, preview, without)
        if checkpoint is not None and version is None:
            return await self._write(past_states.to_checkpoint, checkpoint, _paths(paths), order)
        if version is not None and checkpoint is None:
            return await self._write(past_states.to_version, version, _paths(paths), order)
        raise Invalid("Name either a checkpoint or a version to restore.")

    async def recover(
        self,
        person: Person,
        paths: Sequence[str] | None = None,
        deletion: str | None = None,
        preview: bool = False,
    ) -> r.Outcome:
        """Bring back deleted files and folders, or a mass deletion, overwriting nothing."""
        if (paths is None) == (deletion is None):
            raise Invalid("Name either the paths or the deletion to bring back.")
        return await self._write(deletions.recover, _paths(paths), deletion, Order(person, preview))

    async def undo_restore(
        self, id: str, person: Person, preview: bool = False, without: Sequence[str] = ()
    ) -> r.Outcome:
        """Take back a restore; when that was an undo, this is redo."""
        return await self._write(undo.undo_restore, id, _order(person, preview, without))

    async def finish_restore(
        self, id: str, preview: bool = False, without: Sequence[str] = ()
    ) -> r.Outcome:
        """Write the rest of a restore that a kill cut short."""
        return await self._write(restores.finish, id, preview, _paths(without) or [])

    async def restores(self, limit: int = 100) -> list[r.Restore]:
        """Unfinished ones, then the newest."""
        return await self._ask_store(browse.restores, _limit(limit))

    async def get_restore(self, id: str) -> r.Restore:
        return await self._ask_store(browse.restore, id)

    async def conflict(
        self, turns: Sequence[str], path: str, parts: Sequence[str] = (), restore: str | None = None
    ) -> r.ConflictView:
        """What stands against undoing what the turns, or else the `restore`, did to the file."""
        subject = conflicts.Subject(turns, restore, names.clean(path), set(parts))
        return await self._write(conflicts.view, subject)

    async def settled(self, restore: str) -> set[str]:
        """The paths of a restore that have been taken back, or that someone chose to leave."""
        return await self._ask_store(conflicts.settled, restore)

    async def resolve(
        self,
        turns: Sequence[str],
        path: str,
        person: Person,
        version: str,
        *,
        text: str | None = None,
        cells: Mapping[str, str | None] | None = None,
        take: Literal["current", "undone"] | None = None,
        parts: Sequence[str] = (),
        restore: str | None = None,
    ) -> r.Outcome:
        """Settle a conflict, as a restore. `version` is the `ConflictView`'s.

        Give one of: the whole `text`; a source for each conflicting cell (None deletes it);
        or the side to `take` whole.
        """
        if [text, cells, take].count(None) != 2:
            raise Invalid("Give exactly one of text, cells and take.")
        resolution = conflicts.Resolution(version, text, cells, take)
        subject = conflicts.Subject(turns, restore, names.clean(path), set(parts))
        return await self._write(conflicts.resolve, subject, person, resolution)

    # Private copies

    def of_copy(
        self, root: Path, folder: Path, number: int, notify: Callable[[r.Notice], None]
    ) -> "History":
        """A copy's own history, which starts when it is first asked for something."""
        settings = of_copy(self._settings, number)
        history = History(root, folder, settings, notify, self._mask, self._vouch)
        history._worker.start_on_demand()
        return history

    async def rest(self) -> None:
        """Give up the thread and the watches, until something is asked again."""
        await self.stop()
        self._worker.start_on_demand()

    async def states(self) -> States:
        """All that exists, as it was last recorded."""
        return await self._ask_store(Store.states)

    async def seed(self, copy: "History", copied: Copied) -> None:
        """Give a copy's history, before it starts, the versions of the files that were copied."""
        await self._write(lambda recorder: recorder.store.seed(copy.folder, copy._settings, copied))

    async def first_checkpoint(self, label: str, person: Person) -> None:
        """Of a new copy, in which nothing works yet: the scan that starts its history will do."""
        await self._write(lambda each: each.store.activities.begin("checkpoint", person, label))

    async def write_as_before(self, turn: str, root: Path) -> States:
        """Make the files of a new copy as they were before this turn, and return those."""
        await self.finish_scan()
        return await self._ask_store(earlier.write, turn, str(root))

    async def count_lines(
        self, differences: Mapping[str, Difference]
    ) -> dict[str, tuple[int, int] | tuple[None, None]]:
        """Those added and removed, for each path."""
        return await self._ask_store(
            lambda store: {
                path: turn_changes.count_lines(Merger(store.blobs, path), path, d.base, d.now)
                for path, d in differences.items()
            }
        )

    async def diff_of_copy(self, path: str, found: Difference, project: "History") -> r.Diff:
        """Ask the copy's history. The `project`'s has what the copy only shared."""
        before = await self._ask_store(diffs.of_state, path, found.base, False)
        if before is None or isinstance(before.contents, str):
            before = await project._ask_store(diffs.of_state, path, found.base, False) or before
        after = await self._ask_store(diffs.of_state, path, found.now, True)
        pair = diffs.joined_sides(path, found.base, found.now, before, after)
        return await asyncio.to_thread(diffs.compare, pair)

    async def apply_copy(
        self,
        offer: applying.Offer,
        person: Person,
        overwrite: Sequence[str],
        preview: bool,
        without: Sequence[str],
    ) -> tuple[r.Outcome, States]:
        """Merge a private copy's changes into the project, as one restore."""
        order = _order(person, preview, without)
        return await self._write(applying.apply, offer, _paths(overwrite) or [], order)

    # Browsing

    async def checkpoint(self, label: str, person: Person) -> str:
        return await self._write(turns.checkpoint, label, person)

    async def checkpoints(self, limit: int = 1000) -> list[r.Checkpoint]:
        """Newest first: every named one, and the starts of the last `limit` turns."""
        return await self._ask_store(browse.checkpoints, _limit(limit))

    async def versions(self, path: str, before: str | None = None, limit: int = 1000) -> r.Versions:
        """Newest first, following renames."""
        return await self._ask_store(browse.versions, names.clean(path), before, _limit(limit))

    async def find(self, query: str, limit: int, shows: Callable[[str], bool]) -> list[r.Found]:
        """Present files and folders whose paths match, best first."""
        return await self._ask_store(search.find, query, _limit(limit), shows)

    async def version(self, id: str) -> r.Version:
        return await self._ask_store(browse.version, id)

    async def content(self, id: str) -> AsyncIterator[bytes]:
        """`async for piece in await history.content(id)`. Refusals come before the first piece."""
        return self._stream(await self._ask_store(archive.content, id))

    async def zip(
        self, checkpoint: str, folder: str = "", shows: Callable[[str], bool] = bool
    ) -> AsyncIterator[bytes]:
        """Used like `content`. What is not stored is listed in a file inside the archive."""
        with suppress(Refusal):
            await self.finish_scan()
        return self._stream(
            await self._ask_store(archive.zipped, checkpoint, names.clean(folder), shows)
        )

    async def timeline(
        self,
        author: str | None = None,
        before: str | None = None,
        limit: int = 50,
        folder: str = "",
    ) -> r.Timeline:
        """`author` is "agent", "person", "unknown", "user:USERNAME" or "session:ID"."""
        return await self._ask_store(
            browse.timeline, author, names.clean(folder), before, _limit(limit)
        )

    async def deleted(self, limit: int = 1000) -> list[r.Deleted]:
        """Newest first; a deleted folder stands for what went with it."""
        return await self._ask_store(deletions.deleted, _limit(limit))

    async def mass_deletions(self) -> list[r.MassDeletion]:
        """The mass deletions that nobody has brought back or dismissed."""
        return await self._ask_store(mass_deletions.standing)

    async def dismiss_deletion(self, id: str) -> None:
        await self._write(lambda recorder: recorder.store.deletions.dismiss(id))

    async def unprotected(self, limit: int = 1000) -> list[r.PathReason]:
        return await self._ask_store(browse.unprotected, _limit(limit))

    # Where things came from

    async def blame(
        self, path: str, version: str | None = None, typed: str | Document | None = None
    ) -> r.Blame:
        """Who wrote each line: of the file, of one version, or of what is `typed` in its editor."""
        path = names.clean(path)
        if version is None:
            await self._look_at([path])
        return await self._blames.of(path, version, typed)

    async def origin(
        self, path: str, version: str | None = None, cell: str | None = None
    ) -> r.Origin:
        """How the file was made, or the output of its `cell`, given by id or by number."""
        path = names.clean(path)
        await self._look_at([path])

        question = Question(self._ask_store, self._ask_index, self._blames)
        found = await question.ask(path, version, cell)
        last = await self._ask_store(lambda store: store.last)
        files = [each.moved_to or each.path for each in found.inputs if each.version]
        await self._look_at([*files, *filter(None, [found.notebook])])
        if await self._ask_store(lambda store: store.last) == last:
            return found
        return await question.ask(path, version, cell)

    async def credit_copy(self, copy: "History", applied: r.Outcome) -> None:
        """Remember who made what was just `applied` from the private copy with that history."""
        if applied.id:
            with suppress(Refusal):
                evidence = await copy._ask_store(copies.gather, applied.applied)
                await self._write(copies.keep, applied.id, evidence)

    async def add_runs(self, new: Sequence[r.Run]) -> None:
        """A run that is added again replaces its earlier record."""
        await self._write(runs.add, new)

    async def writing_turns(self) -> list[r.TurnStart]:
        return await self._ask_store(survival.writing_turns)

    async def agents_files(self) -> dict[str, str]:
        return await self._ask_store(survival.agents_files)

    async def surviving(self, path: str, version: str) -> r.Surviving | None:
        """The lines or cells of this version that are an agent's. None if it has no lines."""
        try:
            return await self._ask_store(survival.of_file, await self.blame(path, version))
        except Invalid:
            return None

    async def last_written(self, version: str) -> r.Surviving:
        """As `surviving`, with the whole file as its one line."""
        return await self._ask_store(survival.last_written, version)

    async def _look_at(self, paths: list[str]) -> None:
        """Record these now, rather than when the watcher gets to them."""
        if self.status().state != "paused":
            with suppress(Refusal):
                await self._write(lambda recorder: recorder.look(paths))

    # Upkeep

    async def disk_use(self) -> r.DiskUse:
        use = await self._ask_index(browse.disk_use)
        return replace(use, kept=await self._ask_index(kept_files.summary))

    async def let_go(self, paths: Sequence[str] | None) -> r.Kept:
        """Delete the files that are kept whole for these paths or folders, or all of them."""
        chosen = _chosen(paths)
        return await self._write(lambda recorder: kept_files.let_go(recorder.index, chosen))

    async def prune(self) -> None:
        """Thin versions and hold the budget now. This also happens by itself."""
        await self._write(retention.tidy)

    async def purge(self, path: str, keep_current: bool = False) -> r.Purged:
        """Erase the versions of a file or folder for good. The project is not touched."""
        return await self._write(retention.purge, names.clean(path), keep_current)

    async def check(self) -> r.Integrity:
        """Read back everything stored, and repair what the project's files still hold."""
        return await self._write(integrity.check)

    async def for_pack(self, job: Callable[[Source], T]) -> T:
        """Run a short job between history's own, when nothing is half recorded."""
        return await self._write(lambda recorder: job(Source(recorder)))

    async def write_out_again(self) -> None:
        """Put the store's file back after it was deleted, which works because it is still open."""
        await self._write(lambda recorder: recorder.store.write_out_again())

    async def _ask_store(
        self, job: Callable[Concatenate[Store, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._read(lambda recorder: job(recorder.store, *args, **kwargs))

    async def _ask_index(
        self, job: Callable[Concatenate[Index, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._read(lambda recorder: job(recorder.index, *args, **kwargs))

    async def _catch_up(self, ids: Sequence[str]) -> None:
        """A running turn's changes are only whole after a scan."""
        if await self._read(turns.any_open, ids):
            with suppress(Refusal):
                await self.refresh()

    async def _stream(self, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        while (piece := await self._read(lambda _: next(pieces, None))) is not None:
            yield piece


class Following(History):
    """Whichever history `current` gives at the time of each call."""

    def __init__(self, current: Callable[[], History]) -> None:
        self._current = current

    def __getattr__(self, name: str) -> object:
        return getattr(self._current(), name)


def _paths(paths: Sequence[str] | None) -> list[str] | None:
    return None if paths is None else [names.clean(path) for path in paths]


def _chosen(paths: Sequence[str] | None) -> list[str] | None:
    return None if paths is None else [names.clean_anywhere(path) for path in paths]


def _order(person: Person, preview: bool, without: Sequence[str]) -> Order:
    return Order(person, preview, _chosen(without) or [])


def _parts(parts: Parts | None) -> dict[str, set[str]] | None:
    return None if parts is None else {names.clean(p): set(ids) for p, ids in parts.items()}


def _limit(limit: int) -> int:
    if not 1 <= limit <= 100_000:
        raise Invalid(f"The limit must be between 1 and 100000, not {limit}.")
    return limit
