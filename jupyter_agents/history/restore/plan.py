"""What a restore will write, and what it will leave alone and why. Planning writes nothing."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ...core import disk, names
from ..observe import captures, databases, repository
from ..observe.index import Index
from ..observe.rules import is_litter
from ..records import Action, Certainty, Outcome, PathReason, Skipped
from ..store.blobs import Damaged
from ..store.marks import Part
from ..store.rows import state_of
from ..store.states import ABSENT, BY_DESIGN, REASONS, TOO_BIG, Stamp, State
from ..store.steps import Step
from . import hazards

HIDDEN = "It lies in a folder that history does not cover now. Try again once it does."
FOR_GOOD = "History has no room for what is there now, so this cannot be taken back."


class Facts(Struct, frozen=True):
    """What a plan is told about a path, besides what the path is to hold."""

    known_as: str | None = None  # the file's name in the versions that it goes back to
    was: Stamp | None = None  # of the file before the change that is taken back
    certainty: Certainty | None = None  # This and the next three are for the `Action`.
    cause: str | None = None
    note: str | None = None
    kept: bool = False
    # Whether a file of which history has no copy may go. With room, the file is stored first.
    # Without, a chosen file goes anyway (`remove`), and another if the disk is full (`if_needed`).
    unstored: Literal["remove", "if_needed"] | None = None


NO_FACTS = Facts()


class Plan:
    def __init__(self, index: Index, without: Iterable[str] = ()) -> None:
        self.index = index
        self.steps: dict[str, Step] = {}
        self.skipped: list[Skipped] = []
        self.conflicts: list[PathReason] = []
        self.failed: list[PathReason] = []
        self.warnings: list[str] = []
        self.undoes: list[Part] = []  # already as wanted, with nothing to write
        self.if_emptied: dict[str, list[Part]] = {}  # folders to remove with their last file
        self.moved_from: dict[str, str] = {}  # where the contents that a step removes belong
        self._without = set(without)  # paths and folders that someone has unticked
        self._left_alone: set[str] = set()
        self._as_wanted: set[str] = set()
        self._facts: dict[str, Facts] = {}
        self._unstored: dict[str, Step] = {}

    def current(self, path: str) -> State:
        return state_of(self.index.store.versions.head(path))

    def leaves(self, path: str) -> bool:
        """Whether someone has unticked the path, so that the plan leaves it alone."""
        if left := bool(self._without) and names.among(path, self._without):
            self._left_alone.add(path)
        return left

    def skip(self, path: str, reason: str, ambiguous: bool = False, already: bool = False) -> None:
        if not self.leaves(path):
            self.skipped.append(Skipped(path, reason, ambiguous, already))

    def conflict(self, path: str, reason: str) -> None:
        if not self.leaves(path):
            self.conflicts.append(PathReason(path, reason))

    def fail(self, path: str, reason: str) -> None:
        self.failed.append(PathReason(path, reason))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < 20:
            self.warnings.append(warning)

    def want(
        self,
        path: str,
        target: State,
        undoes: Iterable[Part] = (),
        merged: bool = False,
        facts: Facts = NO_FACTS,
    ) -> None:
        """Make `path` hold `target`, unless that could lose something or write something wrong."""
        if self.leaves(path):
            return
        current, self._facts[path] = self.current(path), facts
        step = Step(path, current, target, list(undoes), merged)
        if target.type in ("file", "link") and current.content != target.content:
            step.stamp = self.index.store.past.last_stamp(facts.known_as or path, target)
            if merged and current.type == "file":  # No version has the file's links for us.
                step.stamp = facts.was
        if current.same(target):
            self.undoes += step.undoes
            self._as_wanted.add(path)
        elif self.index.tree.hides(path) or is_litter(names.split(path)[1]):
            self.skip(path, HIDDEN)
        elif repository.NAME in path.split("/")[:-1]:
            self.skip(path, "History never writes inside a git repository.")
        elif current.type == "repository":
            self._leave_repository(step)
        elif current.content == target.content and current.type in ("file", "folder"):
            self.steps[path] = step  # Only the mode differs, so no contents are needed.
        elif current.gap == "unreadable" and target.type == "file" and current.size == target.size:
            self.steps[path] = replace(step, target=replace(current, mode=target.mode))
        elif current.lacking or target.lacking:
            self._unstored[path] = step
        elif not repository.intact(self.index.store.blobs, target):
            self.skip(path, str(Damaged()))
        else:
            self.steps[path] = step

    def mend(self, path: str, target: State, undoes: Iterable[Part], facts: Facts) -> None:
        """Give a repository that is still there the entries that `git_mending` has worked out."""
        if self.current(path).same(target):
            self.undoes += undoes
        elif not self.leaves(path):
            self.steps[path] = Step(path, self.current(path), target, list(undoes))
            self._facts[path] = facts

    def warn_of_moved_heads(self, moment: int) -> None:
        store, blobs = self.index.store, self.index.store.blobs
        for folder in sorted({"", *names.folders_of(self.steps)}) if self.steps else ():
            if not self.index.tree.has(path := names.join(folder, repository.NAME)):
                continue
            then = repository.head(blobs, state_of(store.versions.at(path, moment)))
            state = self.steps[path].target if path in self.steps else self.current(path)
            if then and (now := repository.head(blobs, state)) and then != now:
                self.warn(
                    f"Git's HEAD has moved since then in {folder or 'the project'}. Later commits, "
                    "and which branch is checked out, stay as they are."
                )

    def complete(self) -> None:
        """Make the steps fit together as a tree."""
        moves = self._pair_moves()
        for step in list(self._unstored.values()):
            self._allow_unstored(step)
        hazards.clear_side_files(self.index, self.steps)
        hazards.keep_hard_links(self.index, self.steps, self._left_alone)
        for path, reason in hazards.in_use(self.index, self.steps).items():
            # A file that was moved does not go back as a copy, which would miss what is written.
            for held in (path, self.moved_from.get(path, path)):
                if self.steps.pop(held, None):
                    self.fail(held, reason)
        for path in sorted(self.steps):
            if self.steps[path].target.type and (obstacle := self._make_room(path)):
                self.conflict(path, f"{obstacle} is no longer a folder.")
                if source := self.steps.pop(path).source:
                    self._unstored[source] = self.steps.pop(source)
        for step in self._unstored.values():
            self._skip_unstored(step)
        self._keep_stranded()
        emptied = names.folders_of(p for p, step in self.steps.items() if not step.target.type)
        for path in emptied.intersection(self.if_emptied).difference(self.steps, self._left_alone):
            if (current := self.current(path)).type == "folder" and not current.gap:
                self.steps[path] = Step(path, current, ABSENT, self.if_emptied[path])
        others = [entry.path for entry in self.skipped]
        others += [entry.path for entry in (*self.conflicts, *self.failed)]
        mentioned = names.folders_of([*self.steps, *others, *moves, *self._left_alone])
        for path, step in sorted(self.steps.items(), reverse=True):
            if step.current.type == "folder" != step.target.type and not self._will_be_empty(path):
                del self.steps[path]
                if step.target.type:
                    self.conflict(path, "It is now a folder that holds other files.")
                elif path not in mentioned:
                    self.skip(path, "The folder holds other files.")

    def outcome(self, id: int | None, steps: Iterable[Step]) -> Outcome:
        done = sorted(steps, key=lambda step: step.path)
        holders = names.folders_of(step.path for step in done)
        actions = [
            _action(step, self._facts.get(step.path, NO_FACTS))
            for step in done
            if step.path not in holders or {step.current.type, step.target.type} != {"folder", None}
        ]
        return Outcome(
            None if id is None else str(id),
            [action.path for action in actions],
            sorted(self.skipped, key=lambda entry: entry.path),
            sorted(self.conflicts, key=lambda entry: entry.path),
            sorted(self.failed, key=lambda entry: entry.path),
            self.warnings,
            actions,
            not (self.conflicts or self.failed) and all(entry.already for entry in self.skipped),
        )

    def _allow_unstored(self, step: Step) -> None:
        """Find a way for a step whose only obstacle is a large file that we have no copy of."""
        facts, space = self._facts[step.path], self.index.space
        if step.current.gap not in TOO_BIG or step.target.lacking or step.current.type != "file":
            return
        if not (facts.unstored or step.target.type):
            return
        if not repository.intact(self.index.store.blobs, step.target):
            return
        cost = step.current.size
        with suppress(OSError):
            location = disk.locate(self.index.root, step.path)
            with open(os.open(location, disk.FILE_FLAGS), "rb") as file:
                cost = captures.estimate(file.fileno(), cost)
        if space.takes(step.current.size, cost):
            space.reserve(cost)
            step.store_first = True
        elif facts.unstored == "remove" or (facts.unstored and space.short):
            self._facts[step.path] = replace(facts, note=FOR_GOOD)
        else:
            return
        self.steps[step.path] = self._unstored.pop(step.path)

    def _leave_repository(self, step: Step) -> None:
        if step.target.type == "repository":
            reason = "Another repository is there now. Move it away, and this one can come back."
            self.conflict(step.path, reason)
        else:
            self.skip(step.path, "History never removes a git repository.")

    def _pair_moves(self) -> list[str]:
        """A file that we have no copy of can still go back, if it was only moved."""
        leaving = {
            step.current.hash: step
            for step in self._unstored.values()
            if step.current.type == "file" and step.current.hash and not step.target.type
        }
        sources = []
        for step in list(self._unstored.values()):
            if not step.current.type and (source := leaving.pop(step.target.hash or b"", None)):
                step.source, step.target = source.path, source.current
                sources.append(source.path)
                for path in (step.path, source.path):
                    self.steps[path] = self._unstored.pop(path)
        return sources

    def _keep_stranded(self) -> None:
        """A moved file that cannot go back stays, since the project would be left with neither."""
        doubtful = {entry.path for entry in self.skipped if entry.ambiguous}
        places = {source: path for path, source in self.moved_from.items()}
        for source in places.keys() - self.steps.keys() - self._as_wanted:
            ambiguous = source in doubtful
            while (path := places.get(source, "")) in self.steps:
                del self.steps[path]
                if self.leaves(source):
                    self._left_alone.add(path)
                else:
                    reason = f"It was moved here from {source}, and cannot go back."
                    self.skip(path, reason, ambiguous)
                source = path

    def _skip_unstored(self, step: Step) -> None:
        if step.current.gap in BY_DESIGN and not step.target.type:
            return  # Nobody expects an undo to remove a cache.
        if step.target.gap and step.target.lacking:
            self.skip(step.path, f"History has no copy to bring back. {REASONS[step.target.gap]}")
        else:
            facts = self._facts[step.path]
            by_choice = step.current.type == "file" and step.current.gap in TOO_BIG
            reason = f"It stays, as history has no copy. {step.current.lacking}"
            self.skip(step.path, reason, ambiguous=by_choice and bool(facts.certainty))

    def _make_room(self, path: str) -> str | None:
        """Add steps for the folders that `path` needs, or name what stands in the way."""
        missing = []
        for folder in names.ancestors(path):
            step = self.steps.get(folder)
            state = step.target if step else self.current(folder)
            if state.type == "folder":
                break
            if state.type:
                return folder
            missing.append(folder)
        for folder in missing:
            current = self.current(folder)
            last = self.index.store.past.last_folder(folder)
            if current.type == "folder":
                del self.steps[folder]
            else:
                target = State("folder", last.state.mode if last else 0o755)
                self.steps[folder] = Step(folder, current, target)
        return None

    def _will_be_empty(self, path: str) -> bool:
        try:
            listed = os.listdir(disk.locate(self.index.root, path))
        except OSError:
            return False
        inner = (names.join(path, names.from_disk(name)) for name in set(listed) - names.LITTER)
        inner = (entry for entry in inner if not self._goes_with_its_database(entry))
        return all(entry in self.steps and not self.steps[entry].target.type for entry in inner)

    def _goes_with_its_database(self, path: str) -> bool:
        return databases.owner(path) in self.steps and not self.index.tree.has(path)


def _action(step: Step, facts: Facts) -> Action:
    action: Literal["create", "delete", "replace", "merge", "mode"]
    if not (step.target.type and step.current.type):
        action = "create" if step.target.type else "delete"
    elif step.current.content == step.target.content:
        action = "mode"
    else:
        action = "merge" if step.merged else "replace"
    kind = step.target.type or step.current.type or "file"
    return Action(step.path, action, kind, facts.certainty, facts.cause, facts.note, facts.kept)
