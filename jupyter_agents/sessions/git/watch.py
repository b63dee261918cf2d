"""Looks at the repository before and after each turn, for what the agent did there."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ...core import names
from ...core.errors import Refusal
from ...core.git import top_of
from ...history.records import TurnChanges
from ..records import GitOperation, TurnRecord
from ..stored import StoredSession
from . import operations, programs
from .operations import Moment, Timed
from .programs import Approvals, Program
from .repository import Repository

MOST_LISTED = 50
_LEAD = 2.0  # seconds by which git's whole seconds, and our news of a command, may be off


class _Start(NamedTuple):
    top: Path | None = None
    moment: Moment | None = None


class GitWatch:
    def __init__(
        self,
        stored: StoredSession,
        root: Path,
        approvals: Approvals,
        in_copy: Callable[[], bool],
        has_jobs: Callable[[], bool],
    ) -> None:
        self._stored, self._root, self._approvals = stored, root, approvals
        self._in_copy, self._has_jobs = in_copy, has_jobs
        self._start: _Start | None = None
        self._since = math.inf  # from when the agent, or a job of its, has been at work
        self._known: dict[Path | None, set[str]] = {}  # a repository's programs before that

    async def begin_turn(self) -> None:
        if self._in_copy():
            return
        self._start, found = await asyncio.to_thread(self._look)
        with contextlib.suppress(Refusal):
            await self.doubt(found)  # A job may have written them since the last turn.
        self._since, self._known = time.time(), {self._start.top: {each.key for each in found}}

    async def end_turn(
        self, turn: TurnRecord, changes: TurnChanges | None, guarded: bool
    ) -> list[GitOperation]:
        """Also for a turn that a kill of the server cut short, of which only its time is known."""
        start, self._start = self._start, None
        if self._in_copy():
            return []
        if start is None:
            events = await self._stored.transcript.events_of(turn.id, "turn")
            began = [_seconds(event["time"]) for event in events if event["state"] == "running"]
            self._since = min([self._since, *began])
        changed = [change.path for change in changes.changes] if changes else []
        found, timed = await asyncio.to_thread(self._compare, start, changed)
        with contextlib.suppress(Refusal):
            await self.doubt(found)
        if timed and guarded and changes and await asyncio.to_thread(self._guard_knows_refs):
            done = _seen_by_guard(timed, changes.ref_writes)
        else:
            done = await self._while_at_work(turn, timed) if timed else []
        if not self._has_jobs():
            self._since = math.inf
        if (more := len(done) - MOST_LISTED) > 0:
            done[MOST_LISTED:] = [GitOperation("other", f"And {more:,} more")]
        return [replace(each, text=self._stored.transcript.mask(each.text)) for each in done]

    async def doubt(self, found: Iterable[Program]) -> None:
        """Note those of these that have changed since this agent set to work, if it is at work."""

        def is_new(program: Program) -> bool:
            if program.top in self._known:  # A file keeps its time when its folder is moved.
                return program.key not in self._known[program.top]
            return program.changed >= self._since

        if self._since < math.inf:
            await self._approvals.doubt(filter(is_new, found))

    def _top(self) -> Path | None:
        return top_of(self._root / names.to_disk(self._stored.record.cwd))

    def _look(self) -> tuple[_Start, list[Program]]:
        if top := self._top():
            with contextlib.suppress(Refusal, OSError):
                repository = Repository.at(top)
                return _Start(top, operations.moment(repository)), programs.of(repository)
        return _Start(top), []

    def _compare(
        self, start: _Start | None, changed: Iterable[str]
    ) -> tuple[list[Program], list[Timed]]:
        own = self._top()
        folders = {names.split(path)[0] for path in changed}
        tops = {own, *(top_of(self._root / names.to_disk(folder)) for folder in folders)}
        found, timed = [], []
        for top in filter(None, tops):
            with contextlib.suppress(Refusal, OSError):
                repository = Repository.at(top)
                found += programs.of(repository)
                if top == own and start and (start.moment or start.top != top):
                    timed = operations.since(repository, start.moment if start.top == top else None)
        return found, timed

    def _guard_knows_refs(self) -> bool:
        """History knows a ref by its path, so not in a submodule's or a separate git folder."""
        with contextlib.suppress(Refusal, OSError):
            return bool((top := self._top()) and Repository.at(top).common.resolve().name == ".git")
        return False

    async def _while_at_work(self, turn: TurnRecord, timed: list[Timed]) -> list[GitOperation]:
        """A person may use git during a turn. The agent can only while it has a command running."""
        await self._stored.transcript.flush()
        spans: dict[str, list[float]] = {}
        for event in await self._stored.transcript.events_of(turn.id, "tool"):
            if event["kind"] not in ("read", "search", "fetch", "edit") or event.get("command"):
                ended = event["status"] not in ("running", "background")
                span = spans.setdefault(event["call"], [_seconds(event["time"]) - _LEAD, 0])
                span[1] = _seconds(event["time"]) if ended else math.inf
        if self._stored.record.capabilities.terminal:
            spans[""] = [0, math.inf]
        return [
            operation
            for operation, _, second in timed
            if any(not second or first <= second + 1 <= last + 1 for first, last in spans.values())
        ]


def _seen_by_guard(timed: list[Timed], writes: list[tuple[str, float]]) -> list[GitOperation]:
    """Each write of a ref vouches for one operation. Git logs when a command began, and a slow hook
    may come between that and the write, which is only sure to precede the next operation."""
    left, found = list(writes), []
    until: dict[str, float] = {}
    for operation, ref, second in reversed(timed):
        fitting = [
            (name, when)
            for name, when in left
            if name == ref or name.startswith("reftable/")
            if (second or 0) <= when < until.get(ref, math.inf)
        ]
        if fitting:
            left.remove(fitting[-1])
            found.append(operation)
        until[ref] = second + _LEAD if second else math.inf
    return found[::-1]


def _seconds(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()
