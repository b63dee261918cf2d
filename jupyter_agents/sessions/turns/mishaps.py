"""Warns, at the end of a turn, of what it did that people would not have wanted."""

import ast
import asyncio
import contextlib
import json
import re
import warnings
from collections.abc import Iterator, Sequence

from ...agents.events import Notice
from ...content import lines, notebooks
from ...content.notebooks import Cell
from ...core.errors import Refusal
from ...core.text import uncoloured
from ...history import History, records
from ..briefing import notes
from ..briefing.quoting import who
from ..records import SessionRecord, TurnRecord
from ..transcript.log import Transcript

_WARNINGS = 10
_MOST_READ = 128 << 20  # bytes for one turn, so that its end is never slow
_MOST_FILES = 200
_RECENT_EVENTS = 500
_ASKS_FOR_MENDING = re.compile(
    r"\b(fix|repair|mend|debug|broken?|bug|error|fail(s|ed|ing)?|crash(es|ed)?"
    r"|revert|undo|remove|delete|(not|n['\u2019]t) (work|run))(ing)?\b",
    re.IGNORECASE,
)
_NEIGHBOURING_LINE = re.compile(r"^ +\d+ .*", re.MULTILINE)  # IPython marks the failing one: -->


async def warn(
    history: History, session: SessionRecord, transcript: Transcript, turn: TurnRecord
) -> None:
    """Of people's edits taken back, locked cells changed, and notebooks left broken."""
    if not turn.changes:
        return
    agent, context = session.agent_title, session.context
    reader, found = _Reader(history), []
    with contextlib.suppress(Refusal):
        reverted, broken = await history.mishaps(turn.changes)
        for file in broken[:_WARNINGS]:
            found.append(
                f"{agent} left {file.path} broken. {file.reason} "
                "Undo brings back the last good version."
            )
            told = f"You left {file.path} broken, so it cannot be opened. {file.reason}"
            notes.add(context, notes.about_project(told))
        for path, harm in await _harmed_locks(reader, turn):
            found.append(
                f"{agent} {harm} of {path}. Undo the turn, or reject that change, to put it right."
            )
            told = f"You {harm} of {path}. Leave locked cells as they are."
            notes.add(context, notes.about_project(told))
        found += [
            f"{agent} took back an edit by {who(edit.names)} in {edit.path}: “{edit.line}”. "
            "Undo the turn, or reject that change, to have it again."
            for edit in await _unasked(transcript, reader, turn, reverted)
        ]
    for text in found[:_WARNINGS]:
        transcript.append(Notice("warning", text), turn.id)


class _Reader:
    def __init__(self, history: History) -> None:
        self.history, self._allowance = history, _MOST_READ

    async def data(self, version: str | None) -> bytes | None:
        """None if the version is not stored, or too much has been read."""
        with contextlib.suppress(Refusal):
            if version and (size := (await self.history.version(version)).size) <= self._allowance:
                self._allowance -= size
                return b"".join([piece async for piece in await self.history.content(version)])
        return None


# Locked cells


async def _harmed_locks(reader: _Reader, turn: TurnRecord) -> list[tuple[str, str]]:
    """Notebooks, each with words such as "changed the locked cell 3"."""
    relevant = (c for c in turn.changes if c.renamed_from or notebooks.is_notebook(c.path))
    changes = {c.path: c for c in relevant if c.certainty != "ambiguous"}
    found: list[tuple[str, str]] = []
    for change in [c for c in changes.values() if notebooks.is_notebook(c.path)][:_MOST_FILES]:
        after = changes.get(change.renamed_to or change.path, change)
        if harms := await _harms_between(reader, change.before, after.after):
            for version in await _by_others(reader.history, turn, change):
                theirs = await _harms_between(reader, version.parent, version.id)
                harms = {cell: harm for cell, harm in harms.items() if cell not in theirs}
        if harms and len(found) < _WARNINGS:
            found.append((after.path, _in_words([*harms.values()])))
    return found


async def _by_others(
    history: History, turn: TurnRecord, change: records.Change
) -> list[records.Version]:
    """The versions that others made in the midst of the turn's own."""
    versions = (await history.versions(change.path, limit=100)).versions
    first, last = int(change.before or 0), int(change.after or 0)
    return [v for v in versions if first < int(v.id) < last and v.author.turn != turn.id]


async def _harms_between(
    reader: _Reader, before: str | None, after: str | None
) -> dict[str, tuple[str, int]]:
    """What was done to each locked cell, and its number before."""
    old = await reader.data(before)
    if not old or not (b'"editable"' in old or b'"deletable"' in old):
        return {}
    if (new := await reader.data(after) if after else b"") is None:
        return {}

    def compare() -> dict[str, tuple[str, int]]:
        was, now = notebooks.parse(old).cells, notebooks.parse_or_empty(new).cells
        kept = {i: now[j] for j, i in notebooks.pair(was, now).items()}
        return {
            str(cell.get("id") or notebooks.source(cell)): (harm, place + 1)
            for place, cell in enumerate(was)
            if (harm := _harm(cell, kept.get(place)))
        }

    try:
        return await asyncio.to_thread(compare)
    except notebooks.Broken:
        return {}


def _harm(before: Cell, after: Cell | None) -> str | None:
    if not notebooks.forbids(before, "deletable"):
        return None
    if after is None:
        return "deleted"
    if notebooks.forbids(before, "editable"):
        if notebooks.written(before) != notebooks.written(after):
            return "changed"
        return None if notebooks.forbids(after, "editable") else "unlocked"
    return None if notebooks.forbids(after, "deletable") else "unlocked"


def _in_words(harms: Sequence[tuple[str, int]]) -> str:
    phrases = []
    for verb in dict.fromkeys(verb for verb, _ in harms):
        numbers = [str(number) for each, number in harms if each == verb]
        if len(numbers) > 6:
            phrases.append(f"{verb} {len(numbers)} locked cells")
        else:
            phrases.append(f"{verb} the locked cell{'s' * (len(numbers) > 1)} {', '.join(numbers)}")
    return " and ".join(phrases)


# Edits that were taken back


async def _unasked(
    transcript: Transcript, reader: _Reader, turn: TurnRecord, reverted: Sequence[records.Reverted]
) -> list[records.Reverted]:
    """At most one edit a file. Taking an edit back is no mishap if it was the fault to mend."""
    failures = await _failures(transcript, turn) if reverted else []
    found = []
    for change in turn.changes:
        if edits := [edit for edit in reverted if edit.path == change.path]:
            old, new = await reader.data(change.before), await reader.data(change.after)
            if old is not None and new is not None:
                edits = await asyncio.to_thread(_not_mended, edits, old, new, turn, failures)
            found += edits[:1]
    return found


async def _failures(transcript: Transcript, turn: TurnRecord) -> list[str]:
    """The errors that the prompt pointed at, and those of the turn's own commands and cells."""
    await transcript.flush()
    stored = await transcript.before(transcript.next_seq, _RECENT_EVENTS)
    tools = [e for e in map(json.loads, stored) if (e["type"], e["turn"]) == ("tool", turn.id)]
    # A refused edit quotes the cell, which says nothing against any of its lines.
    failed = [t for t in tools if t["kind"] == "command" and t["status"] == "failed"]
    return [t.get("output") or "" for t in failed] + [each.error or "" for each in turn.context]


def _not_mended(
    edits: list[records.Reverted], old: bytes, new: bytes, turn: TurnRecord, failures: list[str]
) -> list[records.Reverted]:
    try:
        parts = [*_parts(edits[0].path, old, new)]
    except notebooks.Broken:
        return edits
    asked = bool(_ASKS_FOR_MENDING.search(turn.prompt))
    if asked and len(turn.changes) == 1 and sum(_count_edits(a, b) for a, b, _ in parts) == 1:
        return []  # The agent was asked to mend something, and did nothing else.
    errors, excused = [*failures], [turn.prompt]
    for before, after, failure in parts:
        errors += [failure or "", _mended_syntax(before, after)]
        if failure is not None and _count_edits(before, after) == 1:
            excused.append(before + "\n" + after)
    if asked:
        excused += [each.text or "" for each in turn.context if each.kind == "selection"]
    excused += [_NEIGHBOURING_LINE.sub("", uncoloured(error)) for error in errors]
    return [edit for edit in edits if not any(_quotes(text, edit.line) for text in excused)]


def _parts(path: str, old: bytes, new: bytes) -> Iterator[tuple[str, str, str | None]]:
    """A text, or each edited cell: before, after, and its traceback if it had failed."""
    if not notebooks.is_notebook(path):
        yield old.decode(errors="replace"), new.decode(errors="replace"), None
        return
    for cell in notebooks.compare(notebooks.parse(old).cells, notebooks.parse(new).cells):
        before, after = (notebooks.source(side or {}) for side in (cell.before, cell.after))
        if before != after:
            yield before, after, _traceback(cell.before or {})


def _traceback(cell: Cell) -> str | None:
    outputs = cell.get("outputs")
    for output in outputs if isinstance(outputs, list) else ():
        if isinstance(output, dict) and output.get("output_type") == "error":
            said = output.get("traceback")
            return "\n".join(map(str, said)) if isinstance(said, list) else ""
    return None


def _count_edits(before: str, after: str) -> int:
    old, new = (text.encode(errors="replace").splitlines() for text in (before, after))
    return len(lines.line_by_line(lines.edits(old, new)))


def _mended_syntax(before: str, after: str) -> str:
    """The line that kept the code from being valid Python, if it now is."""
    return "" if _syntax_error(after) is not None else _syntax_error(before) or ""


def _syntax_error(code: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as error:
        return error.text or ""
    except (ValueError, RecursionError, MemoryError):
        return ""
    return None


def _quotes(text: str, line: str) -> bool:
    """Whether the whole line is there: `rate = 1` is not in `rate = 1.5`."""
    return bool(re.search(rf"(?<![\w.]){re.escape(line)}(?!\w|\.\w)", text))
