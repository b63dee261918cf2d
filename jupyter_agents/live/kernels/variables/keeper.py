"""Keeps each turn's changes to variables, for as long as their kernel lives."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ....core.background import Background
from ....core.errors import Conflict
from ....core.records import Person
from ..inside_folder import InsideFolder
from ..manager import Execution, Kernel, Prelude
from .records import UnkeptKernel, Variable, VariableChange, VariableOutcome
from .restoring import BUSY, PATIENCE, Restorer, outcome
from .snapshots import Allowance, Gone, Snapshot, Snapshots, Value
from .stretches import Digests, Step, Stretch, steps_back

Chosen = Callable[[Variable], bool]

_REQUESTS = 2  # that one execution sends: its prelude and its code
_WAS_BUSY = "It was restarted while busy, so no snapshot could be taken."


@dataclass(eq=False)
class _Kept:
    """All that is known of one kernel."""

    kernel: Kernel
    stretches: list[Stretch] = field(default_factory=list)
    digests: Digests = field(default_factory=Digests)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # one run or restore at a time
    running: bool = False  # an agent's cell, under a snapshot
    requests: int = 0  # anyone's, that made the kernel busy
    # The stretch that the next run may go on with, if the two counts are still these.
    open: Stretch | None = None
    open_counts: tuple[int, int | None] = (0, None)  # of requests, and of cells


@dataclass(eq=False)
class Restore:
    """An undo or a redo, as the steps that would take it back."""

    author: Person
    kernel_ids: set[str]
    steps: list[Step]  # those not taken yet

    @property
    def turns(self) -> set[str]:
        return {stretch.turn for step in self.steps for stretch in step.stretches}

    @property
    def redoable(self) -> list[Step]:
        return [step for step in self.steps if step.due and not step.undoes and not step.obstacle]


@dataclass(frozen=True)
class Held:
    """A kernel's variables at one moment. Whoever asked for them ends `source`."""

    source: Snapshot
    earlier: list[Step]  # for those that are to be as they were before some turns


class Keeper:
    def __init__(self, allowance: Allowance | None = None) -> None:
        self.allowance = allowance or Allowance()
        self.restores: dict[str, Restore] = {}  # by id, oldest first
        # Told of a kernel, and of the time whose value each of its variables has been given back.
        self.observers: list[Callable[[str, dict[str, float]], None]] = []
        self.restore_observers: list[Callable[[Restore], None]] = []
        self.inside = InsideFolder()
        self._snapshots = Snapshots(self.allowance, self.inside)
        self._kernels: dict[str, _Kept] = {}
        self._unkept: dict[str, dict[str, str]] = {}  # reasons, by turn and notebook
        self._runs: Counter[str] = Counter()  # unfinished, by turn
        self._run_ended = asyncio.Event()
        self._background = Background()

    def close(self) -> None:
        self._background.cancel()
        self._snapshots.close()
        self.inside.close()

    # Agents' runs

    @contextlib.contextmanager
    def run(self, turn: str) -> Iterator[None]:
        """Around all the executions of one run, which may outlast its turn."""
        self._runs[turn] += 1
        try:
            yield
        finally:
            self._runs -= Counter([turn])
            self._run_ended.set()
            self._run_ended = asyncio.Event()

    def next_ending(self, turn: str) -> asyncio.Event | None:
        """None if this turn has no unfinished run."""
        return self._run_ended if turn in self._runs else None

    @contextlib.asynccontextmanager
    async def watch(
        self, kernel: Kernel, turn: str, notebook: str, execution: Execution
    ) -> AsyncIterator[Prelude | None]:
        """Around one execution, which must be sent with this prelude."""
        if reason := await self._why_not(kernel):
            yield None
            if execution.sent:
                self._note_unkept(turn, notebook, reason)
            return
        kept = self._kept(kernel)
        ends: list[Snapshot] = []
        requests = 0

        def prelude(client: str) -> str:
            nonlocal requests
            ends.extend(self._snapshots.expect(kernel) for _ in range(2))
            requests, kept.running = kept.requests + _REQUESTS, True
            stretch, (expected, cells) = kept.open, kept.open_counts
            if not (stretch and stretch.turn == turn and kept.requests == expected):
                self._close_stretch(kept)
            names = [snapshot.name for snapshot in ends]
            return self._snapshots.code(
                "forking", "around_run", client, *names, cells if kept.open else None
            )

        async with kept.lock:
            try:
                yield prelude
            finally:
                kept.running = False
                if ends:
                    await self._record(kept, turn, notebook, execution, requests, *ends)

    async def _record(
        self,
        kept: _Kept,
        turn: str,
        notebook: str,
        execution: Execution,
        requests: int,
        before: Snapshot,
        after: Snapshot,
    ) -> None:
        if await before.arrived():
            self._close_stretch(kept)
            kept.open = Stretch(turn, notebook, before, execution.on_restore)
            kept.stretches.append(kept.open)
            self._background.start(_survey_early(before))
        if await after.arrived() and kept.open:
            kept.open.extend(after)
            kept.open_counts = requests, after.cells
            return
        after.end()
        if execution.state == "lost" and kept.open:
            kept.open.extend(None)
        elif execution.state in ("ok", "error") and execution.code.strip():
            self._note_unkept(turn, notebook, str(after.gone if kept.open else before.gone))
        self._close_stretch(kept)

    async def can_keep(self, kernel: Kernel) -> bool:
        """Whether a restart could now be undone."""
        if await self._why_not(kernel):
            return False
        kept = self._kept(kernel)
        return kept.running or not (kept.lock.locked() or kernel.state == "busy")

    async def restart(self, kernel: Kernel, turn: str, notebook: str, promised: bool) -> None:
        """With `promised`, a person agreed to the restart as one that can be undone."""
        reason = await self._why_not(kernel)
        if not reason and not (kept := self._kept(kernel)).running:
            try:
                async with _taken(kept.lock):
                    before = await self._snapshots.take(kernel, PATIENCE)
                    if not (reason := before.gone):
                        self._close_stretch(kept)
                        kept.stretches.append(stretch := Stretch(turn, notebook, before))
                        stretch.extend(None)
                        await kernel.restart()
                        return
            except TimeoutError:
                if promised:
                    raise Conflict("The kernel has become busy. Ask again.") from None
                reason = _WAS_BUSY
        if reason:
            self._note_unkept(turn, notebook, reason)
        await kernel.restart()

    async def hold(self, giver: Kernel, before: Sequence[str] = ()) -> Held:
        """A kernel's variables for other kernels, as they were `before` these turns changed them.
        A refusal says why there are none."""
        if reason := await self._why_not(giver):
            raise Conflict(reason)
        earlier: list[Step] = []
        if kept := self._kernels.get(giver.id):
            earlier = steps_back(await _compared(kept, before), kept.digests, True)
        try:
            return Held(await self._snapshots.take(giver, PATIENCE), earlier)
        except TimeoutError:
            raise Conflict("That kernel was busy, so no snapshot could be taken.") from None

    async def hand_over(self, held: Held, new: Kernel, notebook: str) -> list[VariableOutcome]:
        """Give a new kernel copies of another's variables. A refusal says why it gets none."""
        if (kind := held.source.kernel.name) != new.name:
            raise Conflict(f"That is a `{kind}` kernel, and this a `{new.name}` kernel.")
        try:
            values: dict[str, tuple[Value | None, Snapshot]] = {
                name: (value, held.source) for name, value in (await held.source.survey()).items()
            }
            values |= {step.name: (step.wanted, step.source) for step in held.earlier}
            steps = [
                Step(notebook, name, None, value, snapshot, [], new.life)
                for name, (value, snapshot) in values.items()
                if value
            ]
            restorer = Restorer(new, self._snapshots, Digests())
            return (await restorer.apply(steps))[0] if steps else []
        except (TimeoutError, Gone) as error:
            raise Conflict(str(error) or "The new kernel did not answer.") from None

    async def _why_not(self, kernel: Kernel) -> str | None:
        if kernel.language != "python":
            return "Only a Python kernel's variables are kept."
        if not self.allowance.share:
            return "`JupyterAgents.snapshot_memory` is 0."
        try:
            await self._snapshots.open()
        except OSError as error:
            return f"Snapshots need the temporary folder: {error.strerror}."
        return None

    def _kept(self, kernel: Kernel) -> _Kept:
        self._forget_ended_kernels()
        if kernel.id not in self._kernels:
            kept = self._kernels[kernel.id] = _Kept(kernel)

            def count() -> None:
                kept.requests += 1

            kernel.when_busy(count)
        return self._kernels[kernel.id]

    def _forget_ended_kernels(self) -> None:
        self._kernels = {id: kept for id, kept in self._kernels.items() if kept.kernel.exists}
        for id, restore in list(self.restores.items()):
            if restore.kernel_ids.isdisjoint(self._kernels):
                del self.restores[id]

    def _note_unkept(self, turn: str, notebook: str, reason: str) -> None:
        self._unkept.setdefault(turn, {})[notebook] = reason

    def _close_stretch(self, kept: _Kept) -> None:
        async def settle(stretch: Stretch) -> None:
            await stretch.compare()
            if not any(old for old, _ in stretch.changed.values()):
                stretch.before.end()

        if kept.open:
            self._background.start(settle(kept.open))
        kept.open = None

    # What a turn changed

    def used_in(self, turn: str) -> bool:
        stretches = (stretch for kept in self._kernels.values() for stretch in kept.stretches)
        return turn in self._runs or turn in self._unkept or any(s.turn == turn for s in stretches)

    async def changes(self, turn: str) -> tuple[list[VariableChange], list[UnkeptKernel]]:
        """So far. Call it once the turn has ended."""
        changes: list[VariableChange] = []
        unkept = dict(self._unkept.get(turn, {}))
        for kept in list(self._kernels.values()):
            if kept.open and kept.open.turn == turn and turn not in self._runs:
                self._close_stretch(kept)
            stretches = await _compared(kept, [turn])
            changes += [step.as_change() for step in steps_back(stretches, kept.digests, False)]
            if kept.kernel.exists:
                unkept |= {each.notebook: each.unknown for each in stretches if each.unknown}
        if turn not in self._runs:
            self._unkept.pop(turn, None)
        return changes, [UnkeptKernel(*pair) for pair in unkept.items()]

    # Undo and redo

    async def undo(
        self, turns: Sequence[str], chosen: Chosen, preview: bool
    ) -> tuple[list[VariableOutcome], list[Step]]:
        """Also gives the steps for `remember`. Variables of kernels that are gone are left out."""
        self._forget_ended_kernels()
        steps, done = [], []
        for kept in list(self._kernels.values()):
            stretches = await _compared(kept, turns)
            standing = steps_back(stretches, kept.digests, True)
            names = {step.name for step in standing}
            steps += standing
            done += [s for s in steps_back(stretches, kept.digests, False) if s.name not in names]
        outcomes, back = await self._take(steps, chosen, preview)
        return outcomes + [outcome(s, "already", "It is undone already.") for s in done], back

    async def take_back(
        self, id: str, chosen: Chosen, preview: bool
    ) -> tuple[list[VariableOutcome], list[Step]]:
        self._forget_ended_kernels()
        if not (restore := self.restores.get(id)):
            return [], []
        due = [step for step in restore.steps if step.due]
        found = await self._take(due, chosen, preview)
        if not preview:
            left = [step for step in due if step.due]
            for source in {step.source for step in restore.steps} - {step.source for step in left}:
                source.end()
            restore.steps = left
        return found

    def remember(self, id: str, author: Person, steps: list[Step]) -> None:
        if steps:
            self.restores[id] = Restore(author, {s.source.kernel.id for s in steps}, steps)
            for observer in self.restore_observers:
                observer(self.restores[id])

    async def _take(
        self, steps: list[Step], chosen: Chosen, preview: bool
    ) -> tuple[list[VariableOutcome], list[Step]]:
        outcomes: list[VariableOutcome] = []
        back: list[Step] = []
        steps = [step for step in steps if chosen(Variable(step.notebook, step.name))]
        for kept in list(self._kernels.values()):
            if not (own := [step for step in steps if step.source.kernel.id == kept.kernel.id]):
                continue
            restorer = Restorer(kept.kernel, self._snapshots, kept.digests)
            try:
                async with _taken(kept.lock):
                    if preview:
                        outcomes += await restorer.preview(own)
                        continue
                    self._close_stretch(kept)
                    results, inverse = await restorer.apply(own)
            except (TimeoutError, Gone, OSError) as error:
                outcomes += [
                    outcome(step, "lost", step.obstacle)
                    if step.obstacle
                    else outcome(step, "held", str(error) or BUSY)
                    for step in own
                ]
                continue
            for step, result in zip(own, results, strict=True):
                for stretch in step.stretches if result.status in ("applied", "already") else []:
                    (stretch.undone.add if step.undoes else stretch.undone.discard)(step.name)
            applied = [s for s, r in zip(own, results, strict=True) if r.status == "applied"]
            tell = next((e.on_restore for s in applied for e in s.stretches if e.on_restore), None)
            times = {step.name: step.source.time for step in applied}
            if tell and kept.kernel.exists:
                tell(times)
            for observer in self.observers:
                observer(kept.kernel.id, times)
            outcomes += results
            back += inverse
        return outcomes, back


async def _survey_early(snapshot: Snapshot) -> None:
    """While the agent goes on, so that the turn's end has only the other snapshot to read."""
    with contextlib.suppress(Gone):
        await snapshot.survey()


async def _compared(kept: _Kept, turns: Sequence[str]) -> list[Stretch]:
    stretches = [stretch for stretch in kept.stretches if stretch.turn in turns]
    for stretch in stretches:
        await asyncio.shield(stretch.compare())
    return stretches


@contextlib.asynccontextmanager
async def _taken(lock: asyncio.Lock) -> AsyncIterator[None]:
    """Raises TimeoutError while an agent's cell runs."""
    async with asyncio.timeout(PATIENCE):
        await lock.acquire()
    try:
        yield
    finally:
        lock.release()
