"""What a restore will write, and what it will leave alone and why. Planning writes nothing."""

import os
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from . import disk, names, repository
from .blobs import Damaged
from .ledger import state_of
from .recorder import Recorder
from .records import Action, Outcome, PathReason, Skipped
from .rules import DISPOSABLE, is_litter
from .states import ABSENT, BY_DESIGN, REASONS, State

HIDDEN = "It lies in a folder that history does not cover now. Try again once it does."

Undone = tuple[int, str, str]  # an activity, a path and a part, which a step takes back


class Step(Struct):
    path: str
    current: State
    target: State
    undoes: list[Undone] = []
    merged: bool = False
    source: str | None = None  # moved from there, because we have no copy


class Plan:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.steps: dict[str, Step] = {}
        self.skipped: list[Skipped] = []
        self.conflicts: list[PathReason] = []
        self.failed: list[PathReason] = []
        self.warnings: list[str] = []
        self.undoes: list[Undone] = []  # already as wanted, with nothing to write
        self.if_emptied: dict[str, list[Undone]] = {}  # folders to remove with their last file
        self.moved_from: dict[str, str] = {}  # where the contents that a step removes belong
        self._unstored: dict[str, Step] = {}

    def current(self, path: str) -> State:
        return state_of(self.recorder.ledger.head(path))

    def skip(self, path: str, reason: str, ambiguous: bool = False) -> None:
        self.skipped.append(Skipped(path, reason, ambiguous))

    def conflict(self, path: str, reason: str) -> None:
        self.conflicts.append(PathReason(path, reason))

    def fail(self, path: str, reason: str) -> None:
        self.failed.append(PathReason(path, reason))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < 20:
            self.warnings.append(warning)

    def want(
        self, path: str, target: State, undoes: Iterable[Undone] = (), merged: bool = False
    ) -> None:
        """Make `path` hold `target`, unless that could lose something or write something wrong."""
        current = self.current(path)
        step = Step(path, current, target, list(undoes), merged)
        if current.same(target):
            self.undoes += step.undoes
        elif self.recorder.tree.hides(path) or is_litter(names.split(path)[1]):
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
        elif not repository.intact(self.recorder.blobs, target):
            self.skip(path, str(Damaged()))
        else:
            self.steps[path] = step

    def warn_of_moved_heads(self, moment: int) -> None:
        ledger, blobs = self.recorder.ledger, self.recorder.blobs
        for folder in sorted({"", *names.folders_of(self.steps)}) if self.steps else ():
            if not self.recorder.tree.has(path := names.join(folder, repository.NAME)):
                continue
            then = repository.head(blobs, state_of(ledger.at(path, moment)))
            if then and (now := repository.head(blobs, self.current(path))) and then != now:
                self.warn(
                    f"Git's HEAD has moved since then in {folder or 'the project'}. Only files "
                    "change: commits and the current branch stay as they are."
                )

    def complete(self) -> None:
        """Make the steps fit together as a tree."""
        moves = self._pair_moves()
        for path in sorted(self.steps):
            if self.steps[path].target.type and (obstacle := self._make_room(path)):
                self.conflict(path, f"{obstacle} is no longer a folder.")
                if source := self.steps.pop(path).source:
                    self._unstored[source] = self.steps.pop(source)
        for step in self._unstored.values():
            self._explain(step)
        self._keep_stranded()
        emptied = names.folders_of(p for p, step in self.steps.items() if not step.target.type)
        for path in emptied.intersection(self.if_emptied).difference(self.steps):
            if (current := self.current(path)).type == "folder" and not current.gap:
                self.steps[path] = Step(path, current, ABSENT, self.if_emptied[path])
        others = [entry.path for entry in self.skipped] + [entry.path for entry in self.conflicts]
        mentioned = names.folders_of([*self.steps, *others, *moves])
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
            _action(step)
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
        )

    def _leave_repository(self, step: Step) -> None:
        if step.target.type == "repository":
            reason = "Another repository is there now. Move it away, and this one can come back."
            self.conflict(step.path, reason)
        else:
            self.skip(step.path, "History never removes or changes a git repository.")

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
        stuck = {entry.path: entry.ambiguous for entry in self.skipped}
        stuck |= {entry.path: False for entry in self.conflicts}
        places = {source: path for path, source in self.moved_from.items()}
        for source, ambiguous in stuck.items():
            if source in self.steps:
                continue
            while (path := places.get(source, "")) in self.steps:
                del self.steps[path]
                self.skip(path, f"It was moved here from {source}, and cannot go back.", ambiguous)
                source = path

    def _explain(self, step: Step) -> None:
        if step.current.gap in BY_DESIGN and not step.target.type:
            return  # Nobody expects an undo to remove a cache.
        if step.target.gap and step.target.lacking:
            self.skip(step.path, f"History has no copy to bring back. {REASONS[step.target.gap]}")
        else:
            self.skip(step.path, f"It stays, as history has no copy. {step.current.lacking}")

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
            last = self.recorder.ledger.first(
                "path = ? AND type = 'folder' ORDER BY id DESC", folder
            )
            if current.type == "folder":
                del self.steps[folder]
            else:
                target = State("folder", last.state.mode if last else 0o755)
                self.steps[folder] = Step(folder, current, target)
        return None

    def _will_be_empty(self, path: str) -> bool:
        try:
            listed = os.listdir(disk.locate(self.recorder.root, path))
        except OSError:
            return False
        inner = (names.join(path, names.from_disk(name)) for name in set(listed) - DISPOSABLE)
        return all(entry in self.steps and not self.steps[entry].target.type for entry in inner)


def _action(step: Step) -> Action:
    kind = step.target.type or step.current.type or "file"
    if not step.target.type:
        return Action(step.path, "delete", kind)
    if not step.current.type:
        return Action(step.path, "create", kind)
    if step.current.content == step.target.content:
        return Action(step.path, "mode", kind)
    return Action(step.path, "merge" if step.merged else "replace", kind)
