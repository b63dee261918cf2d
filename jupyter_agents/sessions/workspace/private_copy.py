"""A session's private copy: making it, saying what it alone holds, and handing that over."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import replace

from ...agents.drivers.base import Driver
from ...agents.environments import Site, layout
from ...agents.events import Notice
from ...agents.progress import Progress
from ...core import names, paths
from ...core.errors import Conflict, Missing
from ...core.hashing import digest
from ...core.records import Person, now
from ...core.removal import remove
from ...core.schema import doc
from ...core.text import counted
from ...history import Copy, Difference, Manifest
from ...history.records import Outcome, TurnRef
from ..briefing import notes
from ..stored import StoredSession
from . import git_branch
from .base import Workspace
from .project import ProjectWorkspace

LISTED = 1000


class Change(Struct):
    path: str
    kind: Literal["added", "modified", "deleted"]
    what: Annotated[
        Literal["file", "commits", "uncovered"],
        doc(
            "Apply takes files, and a branch takes files and commits. Neither takes an "
            "environment, a cache or a credential store."
        ),
    ]
    branch: Annotated[str | None, doc("A branch that holds it as it is now")]


class Summary(Struct):
    made: str
    location: Annotated[str, doc("Its folder on the server")]
    git: Annotated[bool, doc("Whether a branch can be made")]
    changes: Annotated[list[Change], doc("The first 1,000")]
    total: int
    unsaved: Annotated[int, doc("How many of the changes would be lost with the copy")]
    fingerprint: Annotated[str, doc("It changes with what would be lost")]
    changing: Annotated[bool, doc("Whether a turn or a job may be writing to the copy")]


class PrivateCopy(Workspace):
    """Its turns cannot change the project, so history has nothing to record of them."""

    def __init__(
        self,
        stored: StoredSession,
        folder: Path,
        project: ProjectWorkspace,
        site: Site,
        *,
        driver: Callable[[], Driver | None],
        in_turn: Callable[[], bool],
    ) -> None:
        self._stored, self._record, self._folder = stored, stored.record, folder
        self._project, self._site, self._driver, self._in_turn = project, site, driver, in_turn
        self._copy = Copy(folder, project.root, stored.record.cwd)
        self._lock = asyncio.Lock()

    async def begin_turn(self, turn: TurnRef) -> None:
        pass

    async def end_turn(self, turn: str, *, server_was_killed: bool = False) -> None:
        pass

    async def ensure(self, source: Path, progress: Progress) -> Path:
        """The folder that stands in for `source`. The first call copies it."""
        copy = self._copy
        async with self._lock:
            if await asyncio.to_thread(copy.exists):
                progress.log("Using the copy that this session already has.\n")
                self._record.has_copy = True  # A kill may have come before that was stored.
                return copy.files
            await self._project.before_copy(f"Copied for {self._title}", self._record.owner)
            cancelled = threading.Event()
            work = asyncio.create_task(asyncio.to_thread(self._make, source, progress, cancelled))
            try:
                await asyncio.shield(work)
            except asyncio.CancelledError:
                cancelled.set()
                await asyncio.gather(work, return_exceptions=True)
                raise
            self._record.has_copy = True
            self._stored.save()
            return copy.files

    def _make(self, source: Path, progress: Progress, cancelled: threading.Event) -> None:
        told = time.monotonic()

        def copied(done: int, total: int) -> None:
            nonlocal told
            if cancelled.is_set():
                raise Conflict("It was cancelled.")
            if time.monotonic() > told + 1:
                told = time.monotonic()
                progress.log(f"Copied {done >> 20} of {total >> 20} MiB.\n")

        remove(self._folder)
        try:
            base, signatures = self._copy.fill(source, self._left_out(source), copied)
            self._copy.save(Manifest.new(now(), git_branch.head(source), base, signatures))
        except BaseException as error:
            remove(self._folder)
            if isinstance(error, OSError):
                raise Conflict(f"{source} could not be copied: {error}.") from None
            raise
        progress.log(f"Copied {len(signatures)} files.\n")

    async def duplicate(self, folder: Path) -> None:
        """For a fork, whose agent remembers this copy as it is now."""

        def work() -> None:
            twin = Copy(folder, self._project.root, self._copy.of)
            manifest = self._copy.load()
            states, signatures = twin.fill(self._copy.files, (), lambda *_: None)
            same = {p: s for p, s in signatures.items() if states[p] == manifest.base.get(p)}
            twin.save(replace(manifest, signatures=same))

        async with self._lock:
            if await asyncio.to_thread(self._copy.exists):
                await asyncio.to_thread(work)

    async def summary(self) -> Summary:
        async with self._lock:
            return await self._summary()

    async def _summary(self) -> Summary:
        # Asked first: a job may write and end while the files are being read.
        changing = self._in_turn() or bool((driver := self._driver()) and await driver.jobs())
        manifest, differences = await self._look()
        if manifest.branches:  # One that has been deleted since holds nothing.
            left = await asyncio.to_thread(git_branch.branches, self._original)
            latest = dict(manifest.branches)
            manifest.branches = [(name, held) for name, held in latest.items() if name in left]
        changes = await asyncio.to_thread(_listed, self._copy.of, manifest, differences)
        git = await asyncio.to_thread(git_branch.is_repository, self._original)
        unsaved = sum(change.branch is None for change in changes)
        fingerprint = await asyncio.to_thread(_fingerprint, changes, differences)
        made, location, listed = manifest.made, str(self._copy.files), changes[:LISTED]
        return Summary(made, location, git, listed, len(changes), unsaved, fingerprint, changing)

    async def check_deletable(self) -> None:
        if self._record.has_copy and (count := (await self.summary()).unsaved):
            changes = "1 change that exists" if count == 1 else f"{count} changes that exist"
            raise Conflict(
                f"This session's copy has {changes} nowhere else. Apply the copy, put it on a "
                "branch or discard it first."
            )

    async def apply(self, person: Person, overwrite: list[str]) -> Outcome:
        self._require_rest()
        async with self._lock:
            manifest, differences = await self._look()
            label = f"Applied the copy of {self._title}"
            outcome, given = await self._project.restore(
                lambda history: history.apply_copy(
                    self._copy, differences, person, label, overwrite
                )
            )
            manifest.applied.append((outcome.id, given))
            await asyncio.to_thread(self._copy.save, manifest)
        if count := len(outcome.applied):
            changes = counted(count, "change")
            self._say(f"{person.name} applied {changes} from the copy to the project.")
        return outcome

    async def branch(self, person: Person, name: str, message: str | None) -> git_branch.Branch:
        self._require_rest()
        message = message or self._record.title or self._record.agent_title
        async with self._lock:
            manifest, differences = await self._look(since_made=True)
            made, saved = await asyncio.to_thread(
                git_branch.make,
                *(self._original, self._copy, manifest.head, differences, name, message, person),
            )
            manifest.branches.append((name, saved))
            await asyncio.to_thread(self._copy.save, manifest)
        self._say(f"{person.name} put the copy's changes on the branch `{name}`.")
        return made

    async def discard(self, person: Person, seen: str | None) -> None:
        """The next runtime gets a new copy. `seen` is the fingerprint of the loss that the person
        has agreed to. Stop the agent first, so that it and its jobs can write no more."""
        async with self._lock:
            if self._driver():
                raise Conflict("Someone has just prompted the agent. Try again once it is done.")
            found = await self._summary() if seen is not None else None
            if found and found.unsaved and found.fingerprint != seen:
                raise Conflict("The copy has changed since you looked, so it was not discarded.")
            await asyncio.to_thread(self._copy.forget)
            await asyncio.to_thread(remove, self._folder)
            self._record.has_copy = False
        notes.add(
            self._record.context,
            notes.about_project(
                "Your copy of the project was discarded, and you have a fresh one. "
                "Read each file again before you edit it."
            ),
        )
        self._say(f"{person.name} discarded the copy.")

    async def _look(self, since_made: bool = False) -> tuple[Manifest, dict[str, Difference]]:
        self.require()
        manifest, undone = await asyncio.to_thread(self._copy.load), set()
        for restore, _ in manifest.applied:
            with contextlib.suppress(Missing):  # A restore that history has pruned stands.
                history = self._project.history
                if restore and (since_made or (await history.get_restore(restore)).undone):
                    undone.add(restore)

        def compare() -> dict[str, Difference]:
            found, real = self._copy.differences(manifest, undone), layout.real(self._original)
            mounted, homes = self._left_out(real), layout.homes()
            for path, difference in list(found.items()):
                place = real / names.to_disk(path)
                if not mounted.isdisjoint([place, *place.parents]):
                    del found[path]
                elif layout.is_home_setting(place, homes):
                    difference.uncovered = difference.uncovered or path
            return found

        return manifest, await asyncio.to_thread(compare)

    def _left_out(self, source: Path) -> set[Path]:
        """The environment hides these or mounts the real ones, so the copy has only stand-ins."""
        hidden = layout.secret_paths(self._site, source)
        return {path for path in hidden | layout.own_code() if source in path.parents}

    def require(self) -> None:
        if not self._record.has_copy:
            raise Missing("This session has no private copy.")

    def _require_rest(self) -> None:
        if self._in_turn():
            raise Conflict("The agent is in the middle of a turn. Stop it, or wait for it to end.")

    def _say(self, text: str) -> None:
        self._stored.transcript.append(Notice("info", text))
        self._stored.save()

    @property
    def _original(self) -> Path:
        return self._project.root / paths.clean(self._copy.of)

    @property
    def _title(self) -> str:
        return f"“{self._record.title or self._record.agent_title}”"


def _fingerprint(changes: list[Change], differences: dict[str, Difference]) -> str:
    states = {path: difference.now for path, difference in differences.items()}
    return digest(ascii([changes, states]).encode()).hex()


def _listed(of: str, manifest: Manifest, differences: dict[str, Difference]) -> list[Change]:
    """An environment or a repository is one entry, and a folder none if its files are listed."""
    holders = names.folders_of(differences)
    listed: dict[str, Change] = {}
    for path, found in differences.items():
        if (
            path in holders
            and not found.uncovered
            and "file" not in (found.base.type, found.now.type)
        ):
            continue
        saved = (
            name
            for name, states in reversed(manifest.branches)
            if path in states and states[path].same(found.now)
        )
        change = Change(
            names.join(of, found.uncovered or path), "modified", "file", next(saved, None)
        )
        if found.uncovered:
            change.what = "commits" if names.split(found.uncovered)[1] == ".git" else "uncovered"
        if found.uncovered in (None, path) and None in (found.base.type, found.now.type):
            change.kind = "added" if found.now.type else "deleted"
        first = listed.setdefault(change.path, change)
        first.branch = first.branch and change.branch
    return list(listed.values())
