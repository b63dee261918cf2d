"""A conflict laid out for a merge view, and a person's resolution written as a restore."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ...content import lines
from ...core.errors import Conflict, Invalid, Missing, TooLarge
from ...core.records import Person
from ..changes import review_marks, segments, shares
from ..changes.combined import Combined
from ..changes.diffs import MAX_TEXT
from ..changes.merge import Clash, Lacking, Merger
from ..changes.places import Places
from ..changes.review_marks import WHOLE
from ..observe.guard.intake import SHARED
from ..observe.recorder import Recorder
from ..records import ConflictView, Outcome
from ..store import Store
from ..store.blobs import Damaged
from ..store.marks import Part
from ..store.rows import Activity, Row
from ..store.states import Stamp, State
from . import restores, undo
from .plan import Facts


class Subject(Struct, frozen=True):
    """What could not be taken back: a change of some turns, or of one restore."""

    turns: Sequence[str]
    restore: str | None
    path: str
    parts: set[str]  # the hunks or cells; none for the whole file

    def activities(self, store: Store) -> list[Activity]:
        if self.restore is None:
            return undo.ended(store, self.turns)
        return [store.activities.find(self.restore, "restore")]


class Resolution(Struct, frozen=True):
    version: str
    text: str | None
    cells: Mapping[str, str | None] | None
    take: Literal["current", "undone"] | None


class _Sides(Struct):
    merger: Merger
    head: Row
    last: int  # the change's last version
    after: State
    before: State
    was: Stamp | None  # of the file before the change
    undoes: list[Part]  # once the conflict is resolved
    pieces: dict[int, set[str]]  # what is kept if the file is left as it is
    shared: bool  # The change has someone else's writing in it too.


def view(recorder: Recorder, subject: Subject) -> ConflictView:
    with restores.planning(recorder):
        sides, path = _sides(recorder.store, subject), subject.path
    merger, current, version = sides.merger, sides.head.state, str(sides.head.id)
    reason, merged = "Nothing conflicts any more.", None
    try:
        merged = _bytes(merger, merger.revert(current, sides.after, sides.before))
    except Clash as clash:
        if clash.cells:
            return ConflictView(path, version, str(clash), None, None, None, cells=clash.cells)
        reason, merged = str(clash), clash.partial
    except (Lacking, Damaged) as error:
        reason = str(error)
    if sides.shared:  # No part of it can be undone for sure, so the person starts from all of it.
        reason, merged = SHARED, _bytes(merger, current)
    contents = [*(_bytes(merger, state) for state in (sides.after, current, sides.before)), merged]
    encoding = _encoding(contents)
    base, now, undone, clean = (None if c is None else c.decode(encoding) for c in contents)
    after, later, before, _ = contents
    forced = None
    if after is not None and later is not None and before is not None:
        forced = lines.merge(after, before, later)[0].decode(encoding)
    return ConflictView(path, version, reason, base, now, undone, clean, forced)


def resolve(recorder: Recorder, subject: Subject, person: Person, answer: Resolution) -> Outcome:
    store, path = recorder.store, subject.path
    with restores.planning(recorder) as plan:
        sides = _sides(recorder.store, subject)
        if str(sides.head.id) == answer.version or _still_answers(store, sides, answer):
            target = _resolved(sides, answer, sides.head.state)
        elif carried := _carried_over(store, sides, answer):
            target = carried
        else:
            raise Conflict(f"{path} has changed since the conflict was opened. Open it again.")
        kept = answer.take == "current" or (
            target.same(sides.head.state) and not target.same(sides.before)
        )
        undoes, merged = [] if kept else sides.undoes, sides.merger.keep(target)
        plan.want(sides.head.path, target, undoes, merged, Facts(known_as=path, was=sides.was))
        if kept:
            review_marks.set_kept(store, path, sides.pieces, True)
        order, label = restores.Order(person), f"Resolved {path}"
        if subject.restore is None:
            return restores.carry_out(recorder, plan, order, "resolve", label)
        (restore,) = subject.activities(store)
        return restores.carry_out(
            recorder, plan, order, undo.opposite(restore), label, target=restore.id
        )


def settled(store: Store, restore: str) -> set[str]:
    """The paths whose conflicts with this restore are settled, one way or the other."""
    activity = store.activities.find(restore, "restore")
    marked = review_marks.kept(store, [activity]) | review_marks.undone(store, [activity])
    return {path for (id, path), parts in marked.items() if id == activity.id and WHOLE in parts}


def _sides(store: Store, subject: Subject) -> _Sides:
    """With parts, the turns' other hunks or cells stay on both sides."""
    path = subject.path
    activities = subject.activities(store)
    undone = review_marks.undone(store, activities)
    every = segments.of_path(store, activities, path)
    runs = [run for run in every if not review_marks.covers(undone, run)]
    head = store.versions.head(Places(store).of(runs[-1].last)) if runs else None
    if head is None:
        raise Missing(f"There is no change of {path!r} left to undo here.")
    wanted = Combined(store, every, undone).pieces(subject.parts) if subject.parts else None
    merger, changes = Merger(store.blobs, head.path), []
    undoes, pieces = list[Part](), dict[int, set[str]]()
    for share in reversed(shares.of(runs, undone)):
        if wanted is None or share.activity in wanted:
            ids = None if wanted is None else wanted[share.activity]
            own, earned = share.reversal(merger, ids)
            changes += own
            undoes += [(share.activity, path, mark) for mark in earned]
            pieces[share.activity] = ids or {WHOLE}
    if not changes:
        raise Missing(f"That part of {path!r} has been undone already.")
    after, before = changes[0]
    for change in changes[1:]:
        before = merger.force(before, *change)
    return _Sides(
        merger,
        head,
        runs[-1].last.id,
        after,
        before,
        runs[0].stamp_before,
        undoes,
        pieces,
        any(run.shared for run in runs),
    )


def _still_answers(store: Store, sides: _Sides, answer: Resolution) -> bool:
    """Someone who types in a notebook's other cells must not keep a conflict from being settled."""
    if answer.take or answer.text is not None:
        return False

    def clashing(state: State) -> object:
        try:
            sides.merger.revert(state, sides.after, sides.before)
        except Clash as clash:
            return clash.cells
        except (Lacking, Damaged):
            pass
        return None

    try:
        seen = clashing(store.versions.find(answer.version).state)
    except Missing:
        return False
    return bool(seen) and seen == clashing(sides.head.state)


def _carried_over(store: Store, sides: _Sides, answer: Resolution) -> State | None:
    """A text with what has been saved since its writer read the file, if that is on other lines."""
    try:
        seen = store.versions.find(answer.version)
    except Missing:
        return None
    if answer.text is None or seen.path != sides.head.path or seen.id < sides.last:
        return None
    merger, now = sides.merger, sides.head.state
    was, later = _bytes(merger, seen.state), _bytes(merger, now)
    if was is None or later is None or _encoding([was]) != _encoding([later]):
        return None
    merged, clashes = lines.merge(was, later, merger.read(_resolved(sides, answer, seen.state)))
    return None if clashes else merger.make(merged, now.mode)


def _resolved(sides: _Sides, answer: Resolution, current: State) -> State:
    merger = sides.merger
    if answer.take:
        return current if answer.take == "current" else sides.before
    if answer.text is None:
        try:
            return merger.revert(current, sides.after, sides.before, answer.cells)
        except (Clash, Lacking) as error:
            raise Invalid(f"That does not settle the conflict. {error}") from None
    if len(answer.text) > 2 * MAX_TEXT:
        raise TooLarge(f"A resolution is at most {2 * MAX_TEXT:,} characters.")
    states = (current, sides.before, sides.after)
    contents = [_bytes(merger, state) for state in states]
    encoding = _encoding(contents)
    try:
        data = answer.text.encode(encoding)
    except UnicodeError:
        raise Invalid(f"The text has characters that the file's {encoding} cannot hold.") from None
    if b"\r" not in data and lines.line_ending(next(filter(None, contents), b"")) == b"\r\n":
        data = data.replace(b"\n", b"\r\n")  # Editors in a browser drop the "\r".
    return merger.make(data, next((s.mode for s in states if s.type == "file"), 0o644))


def _bytes(merger: Merger, state: State) -> bytes | None:
    if state.type != "file" or state.size > MAX_TEXT:
        return None
    try:
        data = merger.read(state)
    except (Lacking, Damaged):
        return None
    return data if lines.is_text(data) else None


def _encoding(contents: list[bytes | None]) -> str:
    """Latin-1 gives back any bytes unchanged, whatever the file's encoding really is."""
    try:
        for data in contents:
            (data or b"").decode()
    except UnicodeError:
        return "latin-1"
    return "utf-8"
