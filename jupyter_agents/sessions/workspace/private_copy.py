"""A session's private copy: a workspace with a history of its own, and handing its changes over."""

import asyncio
import contextlib
import secrets
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ...agents.drivers.base import Driver
from ...agents.environments import Site, is_isolated, layers, layout
from ...agents.events import Notice
from ...agents.progress import Progress
from ...core import names, paths
from ...core.errors import Conflict, Missing, Refusal
from ...core.records import Person, iso, now
from ...core.removal import remove
from ...core.text import counted
from ...history import COPY_FORMAT, Copy, Difference, History, Manifest, Offer, States
from ...history import records as r
from ...live.kernels.variables.starting_point import StartingPoint
from ...live.mounts import Mounts
from ..briefing import notes
from ..records import PutAway
from ..stored import StoredSession
from . import changes, filling, format_1, freeing, git_branch, own_paths, unapplied
from .base import Workspace
from .changes import Summary
from .unapplied import Unapplied

_NUMBERS = 8_000_000  # With more, ids would be too large for a browser's numbers.
NO_GUARD = (
    "This copy shares large files with the project, and only the guard keeps the agent from "
    "writing to them. It cannot run here any more, so apply the copy and discard it."
)


class PrivateCopy(Workspace):
    def __init__(
        self,
        stored: StoredSession,
        folder: Path,
        project: Workspace,
        site: Site,
        mounts: Mounts,
        *,
        driver: Callable[[], Driver | None],
        in_turn: Callable[[], bool],
        notify: Callable[[r.Notice], None],
    ) -> None:
        self._stored, self._record = stored, stored.record
        self.folder = folder = layout.real(folder)
        self._project, self._site, self._driver, self._in_turn = project, site, driver, in_turn
        self._mounts, self._notify = mounts, notify
        self._copy, self._lock = Copy(folder), asyncio.Lock()
        self._unpacked = folder.with_name(unapplied.FOLDER)
        # These end what runs in the copy, before it is put away or deleted.
        self.before_removal: list[Callable[[], Awaitable[object]]] = []
        self.starting_point: StartingPoint | None = None  # of its kernels, if rivals share one
        number = self._record.copy_number if self._record.has_copy else 0
        history = self._new_history(number)
        super().__init__(self._copy.root, history, project.save_documents, project.variables)
        self.prefix, self.number = mounts.prefix(self._record.id), number

    @property
    def active(self) -> bool:
        """Whether the session's turns work here."""
        return bool(self.number) and self._record.in_copy

    @property
    def may_share(self) -> bool:
        return not is_isolated(self._record.runs_in)

    # Making it

    async def open(self) -> None:
        """As the server starts. One that an earlier release made is migrated when it is used."""
        if self.number:
            with contextlib.suppress(OSError):
                await self._serve()

    async def ensure(
        self,
        manner: filling.Manner,
        progress: Progress,
        like: "PrivateCopy | None" = None,
        before_turn: str | None = None,
    ) -> None:
        """The first call copies the project, or the copy that this one is to be `like`."""
        async with self._lock:
            if await asyncio.to_thread(self._copy.exists):
                await asyncio.to_thread(unapplied.forget, self._unpacked)  # after a kill
                progress.log("Using the copy that this session already has.\n")
                if (await self._adopt()).shares and manner == "alone":
                    raise Conflict(NO_GUARD)
                return
            self.history = self._new_history(number := 1 + secrets.randbelow(_NUMBERS))
            try:
                manifest = await self._make(manner, progress, like, before_turn)
                if work := await asyncio.to_thread(unapplied.waiting, self._unpacked):
                    await asyncio.to_thread(unapplied.put_back, work, self._copy, manifest)
                await asyncio.to_thread(self._copy.save, replace(manifest, number=number))
            except BaseException as error:
                await self.history.stop()
                await asyncio.to_thread(remove, self.folder)
                if isinstance(error, OSError):
                    raise Conflict(f"The project could not be copied: {error}.") from None
                raise
            self.number = number
            await self._serve()
            await asyncio.to_thread(unapplied.forget, self._unpacked)

    async def is_unpacked(self) -> bool:
        """Whether changes from a backup wait for the copy to be made."""
        return await asyncio.to_thread(unapplied.is_waiting, self._unpacked)

    async def _make(
        self,
        manner: filling.Manner,
        progress: Progress,
        like: "PrivateCopy | None",
        before_turn: str | None,
    ) -> Manifest:
        source, label = like or self._project, f"Copied for {self._title}"
        known: States = {}
        await source.save_documents()
        with contextlib.suppress(Refusal):  # The checkpoint keeps what a later merge begins from.
            await source.history.checkpoint(label, self._record.owner)
            known = await source.history.states()
        parent = await like._load() if like else None
        if parent and parent.shares and manner != "guarded":
            raise Conflict(
                "That session's copy shares data with the project, which an isolated or unguarded "
                "agent cannot be given. Apply the copy, and start from the project."
            )
        if like and parent:
            known = await asyncio.to_thread(like._copy.meant, parent, known)
        filled = await self._fill(source.root, manner, known, progress)
        earlier = (
            await source.history.write_as_before(before_turn, self.root) if before_turn else {}
        )
        known |= earlier
        if known:
            copied = {path: facts for path, facts in filled.copied.items() if path not in earlier}
            await source.history.seed(self.history, copied)
        await self.history.first_checkpoint("As it was copied", self._record.owner)
        held = await asyncio.to_thread(self._copy.holdings, await self.history.states())
        head = await asyncio.to_thread(git_branch.head, self._project.root / self._record.cwd)
        manifest = parent or Manifest(COPY_FORMAT, now(), head, held, of=filled.of)
        manifest = replace(manifest, shares=filled.shares, size=filled.size, stand_ins={})
        for path, state in held.items():
            unstored = state.lacking and (parent or state.gap not in ("excluded", "environment"))
            linked = path in filled.links and path not in earlier and state.type == "link"
            if (unstored or linked) and (original := known.get(path)):
                manifest.stand_ins[path] = state, original
        if not parent:
            manifest.base |= {path: original for path, (_, original) in manifest.stand_ins.items()}
        progress.log(f"Copied {counted(len(filled.copied), 'file')}.\n")
        return manifest

    async def _fill(
        self, source: Path, manner: filling.Manner, known: States, progress: Progress
    ) -> filling.Filled:
        cancelled, told = threading.Event(), time.monotonic()

        def copied(done: int, total: int) -> None:
            nonlocal told
            if cancelled.is_set():
                raise Conflict("It was cancelled.")
            if total and time.monotonic() > told + 1:
                told = time.monotonic()
                progress.log(f"Copied {done >> 20} of {total >> 20} MiB.\n")

        def fill() -> filling.Filled:
            remove(self.folder)
            project, cwd = self._project.root, self._cwd()
            left_out = {layout.real(self._site.state_dir)} if self._site.state_dir else set()
            left_out = self._hidden() if manner == "mounted" else left_out
            left_out = left_out if source == project else set()
            return filling.fill(source, self.folder, cwd, manner, known, left_out, project, copied)

        work = asyncio.create_task(asyncio.to_thread(fill))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            cancelled.set()
            await asyncio.gather(work, return_exceptions=True)
            raise

    async def _adopt(self) -> Manifest:
        """Take up the copy that is on the disk, which an earlier release may have made."""
        manifest = await asyncio.to_thread(self._copy.load)
        if manifest.format == 1:
            await asyncio.to_thread(remove, self.folder / "history")  # of a try that was killed
            cwd = await asyncio.to_thread(self._cwd)
            await asyncio.to_thread(format_1.move_files, self._copy, cwd)
            history = self._new_history(number := 1 + secrets.randbelow(_NUMBERS))
            try:
                await history.refresh()
                recorded = await history.states()
            finally:
                await history.stop()
            manifest = await asyncio.to_thread(
                format_1.manifest, self._copy, manifest, cwd, recorded
            )
            manifest.number = number
            await asyncio.to_thread(self._copy.save, manifest)
        if manifest.number != self.number:  # A kill may have come before the record was stored.
            await self.history.stop()
            self.history, self.number = self._new_history(manifest.number), manifest.number
        await self._serve()
        return manifest

    async def _serve(self) -> None:
        await asyncio.to_thread(self._copy.point_at, self._project.root)
        await self._mounts.add(self._record.id, self)
        record = self._record
        if (record.has_copy, record.copy_number) != (True, self.number):
            record.has_copy, record.copy_number = True, self.number
            self._stored.save()

    def _new_history(self, number: int) -> History:
        root, folder = self._copy.root, self.folder / "history"
        return self._project.history.of_copy(root, folder, number, self._notify)

    # What it alone holds

    async def summary(self, since_made: bool = False) -> Summary:
        """`since_made` also counts what the project has been given."""
        async with self._lock:
            return await self._summary(since_made)

    async def unapplied(self) -> Unapplied | None:
        """For a backup: the files, links and folders that the project has not been given."""
        async with self._lock:
            if not self._record.has_copy:
                return await asyncio.to_thread(unapplied.waiting, self._unpacked)
            manifest, found = await self._look()
            covered = {path: each for path, each in found.items() if not each.uncovered}
            return Unapplied(self._copy, manifest.shares, covered)

    async def given(self) -> set[str]:
        """The paths that the project has been given as they are now."""
        async with self._lock:
            if not (await self._load()).applied:
                return set()
            return (await self._look(since_made=True))[1].keys() - (await self._look())[1].keys()

    async def _summary(self, since_made: bool = False) -> Summary:
        # Asked first: a job may write and end while the files are being read.
        changing = self._in_turn() or bool((driver := self._driver()) and await driver.jobs())
        manifest, differences = await self._look(since_made)
        original = self._project.root / self._record.cwd
        if manifest.branches:  # One that has been deleted since holds nothing.
            left = await asyncio.to_thread(git_branch.branches, original)
            latest = dict(manifest.branches)
            manifest.branches = [(name, held) for name, held in latest.items() if name in left]
        every = await asyncio.to_thread(changes.listed, manifest, differences)
        fingerprint = await asyncio.to_thread(changes.fingerprint, every, differences)
        files = [change for change in every if change.what == "file"][: changes.COUNTED]
        counts = await self.history.count_lines({c.path: differences[c.path] for c in files})
        for change in files:
            change.added, change.removed = counts[change.path]
        put_away = self._record.copy_put_away
        return Summary(
            manifest.made,
            str(self.root / self._record.cwd),
            await asyncio.to_thread(git_branch.is_repository, original),
            every[: changes.LISTED],
            len(every),
            sum(change.branch is None for change in every),
            fingerprint,
            changing,
            iso(put_away.time + freeing.KEPT) if put_away else None,
        )

    async def diff(self, path: str, since_made: bool = False) -> r.Diff:
        """From what the project last had of this copy's file, to what the copy has now."""
        async with self._lock:
            found = (await self._look(since_made))[1].get(path := names.clean(path))
            if found is None or found.uncovered:
                raise Missing(f"The copy has no change of {path!r} to show.")
            return await self.history.diff_of_copy(path, found, self._project.history)

    async def _load(self) -> Manifest:
        self.require()
        return await asyncio.to_thread(self._copy.load) if self.number else await self._adopt()

    async def _look(self, since_made: bool = False) -> tuple[Manifest, dict[str, Difference]]:
        manifest, undone = await self._load(), set[str | None]()
        for restore, _ in manifest.applied:
            with contextlib.suppress(Missing):  # A restore that history has pruned stands.
                history = self._project.history
                if since_made or (restore and (await history.get_restore(restore)).undone):
                    undone.add(restore)
        await self.history.refresh()
        recorded = await self.history.states()

        def compare() -> dict[str, Difference]:
            found = self._copy.differences(manifest, self._copy.meant(manifest, recorded), undone)
            hidden, homes = (
                self._hidden() if is_isolated(self._record.runs_in) else set(),
                layout.homes(),
            )
            for path, difference in list(found.items()):
                place = self._project.root / names.to_disk(path)
                if not hidden.isdisjoint([place, *place.parents]):
                    del found[path]
                elif layout.is_home_setting(place, homes):
                    difference.uncovered = difference.uncovered or path
            return found

        return manifest, await asyncio.to_thread(compare)

    async def _look_to_hand_over(
        self, since_made: bool = False
    ) -> tuple[Manifest, dict[str, Difference]]:
        manifest, differences = await self._look(since_made)
        if manifest.shares and await asyncio.to_thread(self._copy.unshare_moved, differences):
            return await self._look(since_made)
        return manifest, differences

    async def _peoples_work(self) -> list[str]:
        """The files that people have edited here, and that exist nowhere else."""
        await self.save_documents()
        manifest, differences = await self._look()
        found = []
        for change in await asyncio.to_thread(changes.listed, manifest, differences):
            if change.what == "file" and change.kind != "deleted" and not change.branch:
                authors = (v.author for v in (await self.history.versions(change.path)).versions)
                found += [change.path] * any(a.kind == "person" and not a.restore for a in authors)
        return found

    def _cwd(self) -> str:
        """The session's folder, with no link on the way to it. This reads the disk."""
        return paths.within(self._project.root, self._project.root / self._record.cwd) or ""

    def _hidden(self) -> set[Path]:
        """Isolation hides these or mounts the real ones, so the copy has only placeholders."""
        source = layout.real(self._project.root / self._record.cwd)
        hidden = layout.secret_paths(self._site, source)
        return {path for path in hidden | layout.own_code() if source in path.parents}

    # Handing that over

    async def apply(
        self,
        person: Person,
        overwrite: Sequence[str] = (),
        paths: Sequence[str] | None = None,
        preview: bool = False,
        without: Sequence[str] = (),
        instead_of: Sequence[str] = (),
        again: Literal["all", "lost"] | None = None,
    ) -> r.Outcome:
        """Merge the changes, or those in `paths`, into the project as one restore, which first
        undoes the project's turns that they come `instead_of`. `again` also offers what the
        project has been given: all of it, or what it has lost by other means than an edit."""
        self._require_rest()
        async with self._lock:
            await self.save_documents()
            look = self._look if preview else self._look_to_hand_over
            manifest, differences = await look()
            whole = (await look(True))[1] if again and manifest.applied else {}
            taken = whole.keys() - differences.keys() if again == "lost" else set()
            differences = dict(sorted((whole | differences).items()))
            if paths is not None:
                chosen = set(map(names.clean, paths))
                for path in chosen - differences.keys() - names.folders_of(differences) - {""}:
                    raise Missing(f"The copy has no change of {path!r} to apply.")
                around = names.folders_of(chosen)
                differences = {
                    path: found
                    for path, found in differences.items()
                    if names.among(path, chosen) or (path in around and found.now.type == "folder")
                }
            label = r.APPLIED_COPY + self._title
            offer = Offer(self._copy, manifest.shares, differences, label, instead_of, taken)
            outcome, given = await self._project.restore(
                lambda history: history.apply_copy(offer, person, overwrite, preview, without)
            )
            astray = await asyncio.to_thread(own_paths.warnings, self._copy, outcome.applied)
            outcome = replace(outcome, warnings=[*outcome.warnings, *astray])
            if paths is None and (own := await asyncio.to_thread(layers.installed, self.folder)):
                said = "Packages that were installed in the copy stay there. The project needs "
                said += f"`pip install {' '.join(own)}` to have them."
                outcome = replace(outcome, warnings=[*outcome.warnings, said])
            if preview:
                return outcome
            manifest.applied.append((outcome.id, given))
            try:
                await asyncio.to_thread(self._copy.save, manifest)
            except OSError as error:  # The project has changed, so this is no refusal.
                said = f"The copy will list these changes again: {error.strerror}."
                outcome = replace(outcome, warnings=[*outcome.warnings, said])
            await self._project.history.credit_copy(self.history, outcome)
        if count := len(outcome.applied):
            applied = counted(count, "change")
            self._say(f"{person.name} applied {applied} from the copy to the project.")
        return outcome

    async def applications(self) -> list[str]:
        """The restores that have brought its changes into the project."""
        if not self._record.has_copy:
            return []
        return [restore for restore, _ in (await self._load()).applied if restore]

    async def branch(self, person: Person, name: str, message: str | None) -> git_branch.Branch:
        self._require_rest()
        message = message or self._record.title or self._record.agent_title
        async with self._lock:
            await self.save_documents()
            manifest, differences = await self._look_to_hand_over(since_made=True)
            made, saved = await asyncio.to_thread(
                git_branch.make,
                *(self._project.root, self._record.cwd, self._copy, manifest, differences),
                *(name, message, person),
            )
            manifest.branches.append((name, saved))
            await asyncio.to_thread(self._copy.save, manifest)
        self._say(f"{person.name} put the copy's changes on the branch `{name}`.")
        return made

    # Its end. Stop the agent first, so that it and its jobs can write no more.

    async def check_deletable(self) -> None:
        if await self.is_unpacked():
            raise Conflict(
                "This session has changes from a backup that are in no copy yet. "
                "Start its agent, which makes the copy."
            )
        if not self._record.has_copy:
            return
        await self.save_documents()
        async with self._lock:
            away = self._record.copy_put_away
            count = len(await self._peoples_work()) if away else (await self._summary()).unsaved
        if count:
            some = "1 change that exists" if count == 1 else f"{count} changes that exist"
            raise Conflict(
                f"This session's copy has {some} nowhere else. Apply the copy, put it on a "
                "branch or discard it first."
            )

    async def put_away(self) -> None:
        """The copy can still be read and applied, until `freeing` says that it goes."""
        async with self._lock:
            await self._end_work()
            manifest, differences = await self._look()
            size = manifest.size + self.history.status().bytes
            size += sum(found.now.size for found in differences.values())
            await self.history.rest()
            self._record.copy_put_away = PutAway(time.time(), size)
            self._stored.save()

    async def discard(self, person: Person, seen: str | None) -> None:
        """The next runtime gets a new copy. `seen` is the fingerprint of the loss that the person
        has agreed to."""
        async with self._lock:
            await self._end_work()
            found = await self._summary() if seen is not None else None
            if found and found.unsaved and found.fingerprint != seen:
                raise Conflict("The copy has changed since you looked, so it was not discarded.")
            await self._delete()
        self._say(f"{person.name} discarded the copy.")

    async def free(self) -> None:
        """Choosing another attempt gives up the agent's work, but not what people did here."""
        async with self._lock:
            try:
                edited = await self._peoples_work()
            except Refusal:  # What cannot be read is not known to be only the agent's.
                return
            if not (away := self._record.copy_put_away) or (self.active and self._driver()):
                return
            if edited:
                self._record.copy_put_away = replace(away, time=time.time())
                files = counted(len(edited), "file")
                self._say(
                    f"The copy that was put away stays, since people have edited {files} in it, "
                    f"such as `{edited[0]}`. Apply or discard it to free its disk."
                )
                await self.history.rest()
                return
            await self._delete()
            self._say("The copy that was put away has been deleted, to free its disk.")

    async def rest(self) -> None:
        """While its agent is stopped, a copy needs no thread and no watches."""
        async with self._lock:
            if self.number and not (self.active and (self._driver() or self._in_turn())):
                await self.history.rest()

    async def erase(self) -> None:
        for end in self.before_removal:
            await end()
        await self._mounts.remove(self._record.id)
        await self.history.stop()
        await asyncio.to_thread(self._copy.forget)
        if await asyncio.to_thread(self.root.exists):
            await asyncio.to_thread(remove, self.root)
            await asyncio.to_thread(layers.wait_for_building)
        await asyncio.to_thread(remove, self.folder)

    async def _end_work(self) -> None:
        if self.active and self._driver():
            raise Conflict("Someone has just prompted the agent. Try again once it is done.")
        await self.save_documents()  # What is typed in the copy counts among what it holds.
        for end in self.before_removal:
            await end()

    async def _delete(self) -> None:
        await self.erase()
        record = self._record
        record.has_copy, record.copy_put_away, record.copy_number, self.number = False, None, 0, 0
        if record.in_copy:
            told = (
                "Your copy of the project was discarded, and you have a fresh one. "
                "Read each file again before you edit it."
            )
            notes.add(record.context, notes.about_project(told))

    def require(self) -> None:
        if not self._record.has_copy:
            raise Missing("This session has no private copy.")

    def _require_rest(self) -> None:
        if self.active and self._in_turn():
            raise Conflict("The agent is in the middle of a turn. Stop it, or wait for it to end.")

    def _say(self, text: str) -> None:
        self._stored.transcript.append(Notice("info", text))
        self._stored.save()

    @property
    def _title(self) -> str:
        return f"“{self._record.title or self._record.agent_title}”"
