"""What a restore will write, and what it will leave alone and why. Planning writes nothing."""

import os
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ...core import disk, names, shelves
from ..observe import databases, repository
from ..observe.guard import touches
from ..observe.index import Index
from ..observe.rules import is_litter
from ..records import Action, Certainty, Outcome, PathReason, Skipped
from ..store.blobs import Damaged
from ..store.marks import Part
from ..store.rows import state_of
from ..store.states import ABSENT, BY_DESIGN, NOT_KEPT, REASONS, TOO_BIG, Stamp, State
from ..store.steps import Step
from . import hazards, shelving

HIDDEN = "It lies in a folder that history does not cover now. Try again once it does."
FOR_GOOD = "The disk has no room to keep what is there now, so this cannot be taken back."


class Facts(Struct, frozen=True, gc=False):
    """What a plan is told about a path, besides what the path is to hold."""

    known_as: str | None = None  # the file's name in the versions that it goes back to
    was: Stamp | None = None  # of the file before the change that is taken back
    stamp: Stamp | None = None  # of the target, if that need not be looked up
    certainty: Certainty | None = None  # This and the next three are for the `Action`.
    cause: str | None = None
    note: str | None = None
    kept: bool = False
    guarded: bool = False  # The guard saw the change, and kept what it could.
    as_copy: bool = False  # The version is restored to a path that is not its own.
    # Whether a file that is not in the database may go. It goes to the shelf, unless the disk is
    # short of room: then one that is chosen (`remove`) or the turn's (`if_needed`) goes for good.
    unstored: Literal["remove", "if_needed", "keep"] | None = None


NO_FACTS = Facts()


class Plan:
    def __init__(self, index: Index, without: Iterable[str] = (), preview: bool = True) -> None:
        self.index, self._preview = index, preview
        self.steps: dict[str, Step] = {}
        self.skipped: list[Skipped] = []
        self.conflicts: list[PathReason] = []
        self.failed: list[PathReason] = []
        self.warnings: list[str] = []
        self.undoes: list[Part] = []  # already as wanted, with nothing to write
        self.if_emptied: dict[str, list[Part]] = {}  # folders to remove with their last file
        self.moved_from: dict[str, str] = {}  # where the contents that a step removes belong
        self.brought: dict[str, State] = {}  # from a private copy, before any merge
        self.uncovered: set[str] = set()  # paths of which only the guard knows
        self.lines: dict[str, list[Part]] = {}  # what they are listed under, with its marks
        self._without = set(without)  # paths and folders that someone has unticked
        self._left_alone: set[str] = set()
        self._as_wanted: set[str] = set()
        self._facts: dict[str, Facts] = {}
        self._unstored: dict[str, Step] = {}

    def current(self, path: str) -> State:
        if self._is_uncovered(path):
            return touches.state_now(self.index.root, path)
        if not self.index.tree.has(path):
            return ABSENT
        return state_of(self.index.store.versions.head(path))

    def _is_uncovered(self, path: str) -> bool:
        if not self.lines:
            return False
        if path in self.uncovered or path.startswith("/") or repository.around(path):
            return True
        return self.index.tree.hides(path)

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

    def drop(self, reasons: dict[str, str]) -> None:
        """Give up these steps of the complete plan."""
        self.failed += [PathReason(path, reason) for path, reason in reasons.items()]
        spoilt = {self.steps.pop(path).line for path in reasons}
        for step in self.steps.values():
            if step.line and step.line in spoilt:
                step.undoes = []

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
            past = self.index.store.past
            step.stamp = facts.stamp or past.last_stamp(facts.known_as or path, target)
            if merged and current.type == "file":  # No version has the file's links for us.
                step.stamp = facts.was
        if current.same(target):
            self.undoes += step.undoes
            self._as_wanted.add(path)
        elif self.index.tree.hides(path) or is_litter(names.split(path)[1]):
            self.skip(path, HIDDEN)
        elif repository.around(path):
            self.skip(path, "History never writes inside a git repository.")
        elif current.type == "repository":
            self._leave_repository(step)
        elif current.content == target.content and current.type in ("file", "folder"):
            self.steps[path] = step  # Only the mode differs, so no contents are needed.
        elif current.gap == "unreadable" and target.type == "file" and current.size == target.size:
            self.steps[path] = replace(step, target=replace(current, mode=target.mode))
        elif current.lacking or target.lacking:
            self._unstored[path] = step
        elif not (self._can_be_tried(step) or repository.intact(self.index.store.blobs, target)):
            self.skip(path, str(Damaged()))
        else:
            self.steps[path] = step

    def _can_be_tried(self, step: Step) -> bool:
        """The writer checks contents too. That is early enough where no other step counts on it."""
        is_new = step.target.type == "file" and not step.current.type
        return is_new and not (self._preview or self.moved_from)

    def planned(self, path: str) -> State:
        """What the path will hold, as far as the plan has got."""
        step = self.steps.get(path) or self._unstored.get(path)
        return step.target if step else self.current(path)

    def withdraw(self, path: str) -> list[Part]:
        """Plan nothing for this path after all. Returns what its step would have undone."""
        step = self.steps.pop(path, None) or self._unstored.pop(path, None)
        self.if_emptied.pop(path, None)
        return step.undoes if step else []

    def want_uncovered(self, path: str, target: State, line: str, facts: Facts) -> None:
        """As `want`, for a path that history does not scan."""
        if self.leaves(path) or (current := self.current(path)).same(target):
            return
        step, self._facts[path] = Step(path, current, target, line=line), facts
        needs_files = current.content != target.content and (current.lacking or target.lacking)
        (self._unstored if needs_files else self.steps)[path] = step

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
        self._allow_unstored()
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
        guarded = {
            p: step for p, step in self._unstored.items() if self._facts.get(p, NO_FACTS).guarded
        }
        for path, reason in hazards.in_use(self.index, guarded).items():
            self.fail(self._unstored.pop(path).path, reason)  # An append is known once it ends.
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
        self._mark_lines()

    def _mark_lines(self) -> None:
        """A line counts as undone only if all of it is."""
        troubles = [*self.conflicts, *self.failed, *(s for s in self.skipped if not s.already)]
        spoilt = {entry.path for entry in troubles} | self._left_alone
        spoilt |= names.folders_of(spoilt)
        last = {step.line: step for step in self.steps.values() if step.line}
        for line, undoes in self.lines.items():
            if line not in spoilt:
                (last[line].undoes if line in last else self.undoes).extend(undoes)

    def outcome(self, id: int | None, steps: Iterable[Step]) -> Outcome:
        done = sorted(steps, key=lambda step: step.path)
        lines: dict[str, list[Step]] = {}
        for step in done:
            lines.setdefault(step.line or step.path, []).append(step)
        holders, actions = names.folders_of(lines), []
        for path, (first, *more) in sorted(lines.items()):
            action = _action(first, self._facts.get(first.path, NO_FACTS))
            if path != first.path:  # The line is a folder that stays, with changes inside.
                action = Action(path, "replace", "folder", action.certainty)
            if more or path != first.path:
                files = [
                    s for s in (first, *more) if "folder" not in (s.current.type, s.target.type)
                ]
                actions.append(replace(action, files=len(files)))
            elif path not in holders or {first.current.type, first.target.type} != {"folder", None}:
                actions.append(action)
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

    def _allow_unstored(self) -> None:
        """Find a way for the steps that bring or take away a file which is not in the database."""
        index = self.index
        movable = {path: step for path, step in self._unstored.items() if self._may_go(step)}
        while True:  # A file that was only moved is at hand if the step that takes it away is done.
            leaving = shelving.holders(index, [*self.steps.values(), *movable.values()])
            stuck = [path for path, step in movable.items() if not self._at_hand(step, leaving)]
            if not stuck:
                break
            for path in stuck:
                del movable[path]
        wanted = {step.target.hash for step in movable.values()}
        lost = {s.target.hash for s in self._unstored.values() if s.path not in movable}
        for path, step in movable.items():
            facts, unstored = self._facts[path], bool(step.current.lacking)
            if unstored and step.current.hash in lost:
                continue  # It was moved here, and cannot go back.
            step.from_shelf, step.to_shelf = bool(step.target.lacking), unstored
            step.as_copy = facts.as_copy
            dispensable = unstored and facts.unstored in ("remove", "if_needed")
            if dispensable and step.current.hash not in wanted and self._lacks_room(step):
                step.to_shelf, self._facts[path] = False, replace(facts, note=FOR_GOOD)
                if step.line not in (None, path):
                    self.warn(f"{path}: {FOR_GOOD}")
            self.steps[path] = self._unstored.pop(path)

    def _lacks_room(self, step: Step) -> bool:
        """A file that has filled its disk must free it. Its copy would be kept on the same one."""
        if step.line and step.current.size <= self.index.settings.max_file_size:
            return False
        if self.index.space.short and not step.line:
            return True
        return shelves.is_short(disk.locate(self.index.root, step.path))

    def _may_go(self, step: Step) -> bool:
        if step.line or not step.current.lacking:
            return True
        large = step.current.type == "file" and step.current.gap in TOO_BIG
        return large and bool(self._facts[step.path].unstored or step.target.type)

    def _at_hand(self, step: Step, leaving: dict[bytes, str]) -> bool:
        if not step.target.lacking:
            return repository.intact(self.index.store.blobs, step.target)
        is_file = step.target.type == "file" and (step.line or step.target.gap in TOO_BIG)
        return bool(is_file) and shelving.can_make(self.index, step.target.hash, leaving)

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
            if step.current.type == "file"
            and step.current.hash
            and not (step.target.type or step.line)
        }
        sources = []
        for step in list(self._unstored.values()):
            if not (step.current.type or step.line) and (
                source := leaving.pop(step.target.hash or b"", None)
            ):
                step.source = source.path
                step.target = replace(source.current, mode=step.target.mode)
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
        if step.line:
            lost = step.target.lacking
            self.skip(step.path, NOT_KEPT if lost else "It was moved here, and cannot go back.")
            return
        if step.current.gap in BY_DESIGN and not step.target.type:
            return  # Nobody expects an undo to remove a cache.
        if step.target.gap in TOO_BIG and self._facts[step.path].guarded:
            self.skip(step.path, NOT_KEPT)
        elif step.target.gap and step.target.lacking:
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
                line = self.steps[path].line if self._is_uncovered(folder) else None
                self.steps[folder] = Step(folder, current, target, line=line)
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
