"""Takes steps in one kernel, or says what taking them would do."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from ..manager import Kernel
from .records import VariableOutcome
from .snapshots import Gone, Snapshot, Snapshots, Survey, Value
from .stretches import Digests, Step, about

PATIENCE = 3.0  # seconds to wait for a busy kernel
BUSY = "The kernel is busy. Interrupt it, or try again when its cell has finished."
_MAY_BE_USED = "A cell that ran since may have changed it, and no redo could bring it back."


def outcome(
    step: Step,
    status: Literal["applied", "already", "conflict", "held", "lost"],
    reason: str | None = None,
) -> VariableOutcome:
    values = about(step.now), about(step.wanted)
    return VariableOutcome(step.notebook, step.name, status, *values, reason)


class Restorer:
    def __init__(self, kernel: Kernel, snapshots: Snapshots, digests: Digests) -> None:
        self._kernel, self._snapshots, self._digests = kernel, snapshots, digests

    async def preview(self, steps: Sequence[Step]) -> list[VariableOutcome]:
        snapshot = await self._snapshots.take(self._kernel, PATIENCE)
        try:
            found = await snapshot.survey_of([step.name for step in steps])
        finally:
            snapshot.end()
        return [self._judge(step, found.get(step.name), snapshot.cells) for step in steps]

    async def apply(self, steps: Sequence[Step]) -> tuple[list[VariableOutcome], list[Step]]:
        """Also gives the steps that would take this back."""
        wanted = [await self._request(step) for step in steps]
        restarted = {s.source.name for s in steps if s.source.life is not self._kernel.life}
        await self._snapshots.open()
        snapshot = self._snapshots.expect(self._kernel)
        outcomes, back = [], []
        try:
            report = await self._call(snapshot, list(filter(None, wanted)), [*restarted], steps)
            found = msgspec.convert(report["found"], Survey)
            for step in steps:
                name, now = step.name, found.get(step.name)
                result = self._judge(step, now, snapshot.cells)
                if name in report["digests"]:
                    self._digests.join(step.wanted, report["digests"][name])
                    back.append(step.reversed(now, snapshot))
                elif result.status == "applied":
                    cause = f"It could not be loaded. {report['errors'].get(name)}"
                    result = outcome(step, "lost", cause)
                outcomes.append(result)
        finally:
            if not any(step.wanted for step in back):
                snapshot.end()
        return outcomes, back

    async def _call(
        self, snapshot: Snapshot, wanted: list[Any], restarted: list[str], steps: Sequence[Step]
    ) -> Any:
        names = [step.name for step in steps]
        arguments = snapshot.name, names, wanted, restarted
        error = await self._kernel.call(
            self._snapshots.code("restoring", "restore", *arguments), PATIENCE
        )
        await snapshot.arrived()
        file = snapshot.address.with_suffix(".json")
        try:
            return json.loads(await asyncio.to_thread(file.read_bytes))
        except (OSError, ValueError):
            raise Gone(f"The kernel did not finish: {error or snapshot.gone}") from None
        finally:
            file.unlink(missing_ok=True)

    async def _request(self, step: Step) -> dict[str, Any] | None:
        if step.obstacle:
            return None
        holders = _holders(await step.source.survey(), step.name) if step.wanted else {}
        return {
            "name": step.name,
            "expected": list(self._expected(step)),
            "source": step.source.name if step.wanted else None,
            "holders": holders,
            "cells": step.only_at_cells,
        }

    def _expected(self, step: Step) -> set[str | None]:
        """A variable that a later restart took is not in the way."""
        expected = self._digests.of(step.now)
        restarted = step.wanted and step.life is not self._kernel.life
        return expected | {None} if restarted else expected

    def _judge(self, step: Step, now: Value | None, cells: int | None) -> VariableOutcome:
        if self._digests.same(step.wanted, now):
            return outcome(step, "already", "It has that value already.")
        if step.obstacle:
            return outcome(step, "lost", step.obstacle)
        if (now.digest if now else None) not in self._expected(step):
            since = f"changed since, and is now {now.about}" if now else "deleted since"
            return outcome(step, "conflict", f"It was {since}.")
        if step.only_at_cells not in (None, cells):
            return outcome(step, "conflict", _MAY_BE_USED)
        note = f"This cannot be taken back. {now.limit}" if now and now.limit else None
        return msgspec.structs.replace(outcome(step, "applied", note), before=about(now))


def _holders(survey: Survey, name: str) -> dict[str, str]:
    """The digests of the variables that share an object with this one, directly or not."""
    found, count = {name}, 0
    while len(found) > count:
        count = len(found)
        for other, value in survey.items():
            if value.shares and not found.isdisjoint((other, *value.shares)):
                found.update((other, *value.shares))
    return {other: survey[other].digest for other in sorted(found)}
