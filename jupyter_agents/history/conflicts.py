"""A conflict laid out for a merge view, and a person's resolution written as a restore."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ..core.errors import Conflict, Invalid, Missing, TooLarge
from ..core.records import Person
from . import lines, marks, restores, segments, undo
from .blobs import Damaged
from .diffs import MAX_TEXT
from .ledger import Row
from .merge import Clash, Lacking, Merger
from .recorder import Recorder
from .records import ConflictView, Outcome
from .segments import Segment
from .states import State


class Resolution(Struct, frozen=True):
    version: str
    text: str | None
    cells: Mapping[str, str | None] | None
    take: Literal["current", "undone"] | None


class _Sides(Struct):
    runs: list[Segment]
    merger: Merger
    head: Row
    after: State
    before: State
    marks: list[str]  # what stands undone once it is resolved


def view(recorder: Recorder, turns: Sequence[str], path: str, parts: set[str]) -> ConflictView:
    with restores.planning(recorder):
        sides = _sides(recorder, turns, path, parts)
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
    contents = [*(_bytes(merger, state) for state in (sides.after, current, sides.before)), merged]
    encoding = _encoding(contents)
    base, now, undone, clean = (None if c is None else c.decode(encoding) for c in contents)
    after, later, before, _ = contents
    forced = None
    if after is not None and later is not None and before is not None:
        forced = lines.merge(after, before, later)[0].decode(encoding)
    return ConflictView(path, version, reason, base, now, undone, clean, forced)


def resolve(
    recorder: Recorder,
    turns: Sequence[str],
    path: str,
    parts: set[str],
    person: Person,
    answer: Resolution,
) -> Outcome:
    with restores.planning(recorder) as plan:
        sides = _sides(recorder, turns, path, parts)
        if str(sides.head.id) != answer.version:
            raise Conflict(f"{path} has changed since the conflict was opened. Open it again.")
        target = _resolved(sides, answer)
        kept = answer.take == "current" or (
            target.same(sides.head.state) and not target.same(sides.before)
        )
        undone = [] if kept else sides.marks
        undoes = [(run.activity, path, mark) for run in sides.runs for mark in undone]
        plan.want(sides.head.path, target, undoes, merged=sides.merger.keep(target))
        if kept:
            marks.keep(recorder, turns, [] if parts else [path], {path: parts}, True)
        return restores.carry_out(plan, person, "resolve", f"Resolved {path}", preview=False)


def _sides(recorder: Recorder, turns: Sequence[str], path: str, parts: set[str]) -> _Sides:
    """With `parts`, the turns' other hunks or cells stay on both sides."""
    ledger = recorder.ledger
    activities = undo.ended(ledger, turns)
    undone = marks.undone(ledger, activities)
    every = segments.by_path(ledger, activities, path).get(path, [])
    runs = [run for run in every if not marks.covers(undone, run)]
    head = ledger.head(undo.present_path(ledger, runs)) if runs else None
    if head is None:
        raise Missing(f"There is no change of {path!r} left to undo here.")
    merger = Merger(recorder.blobs, head.path)
    before, after = segments.net(merger, runs)
    already = marks.ids(undone, runs)
    if not (parts or already):
        return _Sides(runs, merger, head, after, before, [marks.WHOLE])
    every_part = merger.parts(before, after)
    if not parts <= every_part:
        raise Invalid(f"{path} has no such hunk or cell. Load its diff again.")
    already &= every_part
    base = merger.take_back(before, after, already)
    if every_part <= (parts or every_part) | already:
        done = [*sorted(every_part - already), marks.provided(marks.WHOLE, already)]
        return _Sides(runs, merger, head, base, before, done)
    target = merger.take_back(before, after, already | parts)
    return _Sides(runs, merger, head, base, target, sorted(parts - already))


def _resolved(sides: _Sides, answer: Resolution) -> State:
    merger, current = sides.merger, sides.head.state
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
