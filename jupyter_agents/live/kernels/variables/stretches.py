"""A stretch is the runs of one turn in one kernel, with nobody else's code between them. What
differs between its two ends is therefore the agent's doing."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from .records import VariableChange
from .snapshots import Gone, Snapshot, Survey, Value


class Digests:
    """Which digests stand for one value, since a restored copy's can differ from the original's."""

    def __init__(self) -> None:
        self._alike: dict[str | None, set[str | None]] = {}

    def of(self, value: Value | None) -> set[str | None]:
        digest = value.digest if value else None
        return self._alike.get(digest, {digest})

    def same(self, one: Value | None, other: Value | None) -> bool:
        return (other.digest if other else None) in self.of(one)

    def join(self, value: Value | None, digest: str | None) -> None:
        alike = self.of(value) | self._alike.get(digest, {digest})
        self._alike |= dict.fromkeys(alike, alike)


@dataclass(eq=False)
class Stretch:
    turn: str
    notebook: str
    before: Snapshot
    on_restore: Callable[[dict[str, float]], None] | None = None  # as an `Execution` has it
    changed: dict[str, tuple[Value | None, Value | None]] = field(default_factory=dict)
    undone: set[str] = field(default_factory=set)
    unknown: str | None = None  # why its ends could not be compared
    cells: int | None = None  # how many the kernel had run by its end
    _after: Snapshot | None = None
    _compared: bool = True
    _comparing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _in_use: Snapshot | None = None

    def extend(self, after: Snapshot | None) -> None:
        """With None, the kernel's process has ended, and its variables with it."""
        if self._after and self._after is not self._in_use:
            self._after.end()
        self._after, self._compared = after, False
        self.cells = after.cells if after else None

    async def compare(self) -> None:
        async with self._comparing:
            if self._compared:
                return
            after = self._in_use = self._after
            self._compared = True
            try:
                old, new = await asyncio.gather(self.before.survey(), _survey(after))
                self.changed, self.unknown = _differences(old, new), None
            except Gone as gone:
                self.unknown = str(gone)
            finally:
                self._in_use = None
                if after:
                    after.end()


async def _survey(snapshot: Snapshot | None) -> Survey:
    return await snapshot.survey() if snapshot else {}


def _differences(old: Survey, new: Survey) -> dict[str, tuple[Value | None, Value | None]]:
    """A new import harms nobody, and people's next cells may count on it."""
    return {
        name: (old.get(name), new.get(name))
        for name in old | new
        if (name not in old and not new[name].imported)
        or (name in old and (name not in new or old[name].digest != new[name].digest))
    }


@dataclass(frozen=True)
class Step:
    """Takes one variable from the value `now` to the value `wanted`, which `source` holds."""

    notebook: str
    name: str
    now: Value | None
    wanted: Value | None
    source: Snapshot
    stretches: list[Stretch]  # whose changes it undoes or redoes
    life: object  # the kernel's process in which the variable was left as `now`
    undoes: bool = True

    @property
    def due(self) -> bool:
        return all((self.name in each.undone) != self.undoes for each in self.stretches)

    @property
    def obstacle(self) -> str | None:
        return self.wanted.limit or self.source.gone if self.wanted else None

    @property
    def only_at_cells(self) -> int | None:
        """A value that cannot be copied is deleted only while the kernel has run this many cells.

        A later cell may have worked on it, which its digest would not show and no redo would mend.
        """
        unseen = self.now and self.now.limit and not self.now.file
        return self.stretches[-1].cells if unseen and self.undoes and not self.wanted else None

    def reversed(self, found: Value | None, source: Snapshot) -> "Step":
        """`source` was taken just before this step, and has the value that the step `found`."""
        way = self.stretches, source.life, not self.undoes
        return Step(self.notebook, self.name, self.wanted, found, source, *way)

    def as_change(self) -> VariableChange:
        old, new = self.wanted, self.now
        kind: Literal["added", "replaced", "modified", "deleted"] = "deleted" if old else "added"
        if old and new:
            kind = "modified" if old.place and old.place == new.place else "replaced"
        return VariableChange(self.notebook, self.name, kind, about(old), about(new), self.obstacle)


def about(value: Value | None) -> str | None:
    return value.about if value else None


def steps_back(stretches: Iterable[Stretch], digests: Digests, standing: bool) -> list[Step]:
    """For each variable, back to before the stretches, or to what a person made of it meanwhile.

    With `standing`, changes that are undone already are passed over.
    """
    steps: dict[str, Step] = {}
    for stretch in stretches:
        life = stretch.before.life
        for name, (old, new) in stretch.changed.items():
            if standing and name in stretch.undone:
                continue
            step = Step(stretch.notebook, name, new, old, stretch.before, [stretch], life)
            if (last := steps.get(name)) and digests.same(last.now, old):
                step = replace(last, now=new, stretches=[*last.stretches, stretch], life=life)
            steps[name] = step
    return [step for step in steps.values() if not digests.same(step.now, step.wanted)]
