"""The life of every task in a project: starting, waiting, ending, cancelling and resuming.

A task's state follows from what its session is doing, so every change of the session is looked at,
and the same look settles what a killed server left.
"""

import asyncio
import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Coroutine, Iterator
from typing import Any, Protocol

from msgspec.structs import replace

from ...agents.definitions import Permissions
from ...core.background import Background
from ...core.errors import Conflict, Forbidden, Missing, Refusal
from ...core.records import Person
from ...core.text import shortened
from .. import confinement
from ..briefing import notes
from ..files.storage import File
from ..records import Scheduled, TurnRecord, WhenBusy
from ..session import Session
from ..store.memory import Memory
from ..turns.holds import Hold
from . import results, tree
from .results import Report
from .tree import task_of

RESTARTED = "The server stopped before this task was done."
CARRY_ON = "You were cut short. See how far you got, then finish the task."

log = logging.getLogger(__name__)


class OpenSessions(Protocol):
    def find(self, id: str) -> Session | None: ...

    def tell_of(self, id: str) -> None: ...

    async def delete(self, session: Session) -> None: ...

    async def stop_if_idle(self, session: Session) -> bool: ...


class Tasks:
    def __init__(self, sessions: OpenSessions, memory: Memory) -> None:
        self._sessions, self._memory = sessions, memory
        # A parent's lock covers its tasks' states. Take it before any of those tasks' own.
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._due: set[str] = set()  # parents
        self._scheduled: dict[str, Scheduled | None] = {}  # by task, the run that delegated it
        self._left_open: set[str] = set()  # tasks that the last server left open
        self._ending: Counter[str] = Counter()  # sessions that are being stopped or deleted
        self._background = Background()
        self._active = False

    def open(self, stored: list[Session]) -> None:
        """Call this once the stored sessions are back."""
        self._active = True
        for session in sorted(stored, key=lambda session: session.record.created):
            self.add(session)
            if session.at_a_task:
                self._left_open.add(session.id)
                self.session_changed(session)

    def close(self) -> None:
        """What the server's stop cuts short is reported at its next start, as after a kill."""
        self._active = False
        self._background.cancel()

    def add(self, session: Session) -> None:
        if (task := session.record.task) and (parent := self._sessions.find(task.parent)):
            session.parent = parent
            parent.children.append(session)

    def forget(self, session: Session) -> None:
        if session.parent:
            session.parent.children.remove(session)
        while session.children:
            session.children.pop().parent = None
        self._locks.pop(session.id, None)
        self._scheduled.pop(session.id, None)

    async def pass_up_files(self, child: Session, files: list[File]) -> None:
        """Artifacts that came outside a turn. An open task's own result will bring its new ones."""
        for parent in tree.ancestors(child):
            async with self._holding(parent):
                task = task_of(child)
                late = [file for file in files if not task.open or file.turn in task.reported]
                child, files = parent, await results.bring_late(parent, child, late)

    # What people and agents do

    @contextlib.asynccontextmanager
    async def admitting(
        self, parent: Session, when_busy: WhenBusy | None, person: Person
    ) -> AsyncIterator[list[Session]]:
        """The caller lists a waiting task, which then starts, waits or replaces another."""
        async with self._holding(parent):
            if parent.id in self._ending or not self._sessions.find(parent.id):
                raise Conflict("This session is being stopped, so it takes no task just now.")
            busy = tree.in_the_way(parent)
            if busy and when_busy is None:
                raise Conflict(
                    f"The task “{busy.record.title}” is still running. "
                    "Set `when_busy` to `wait` or `replace`."
                )
            replacing = busy is not None and when_busy == "replace"
            if len(tree.unfinished(parent)) - replacing >= parent.task_limits.count:
                raise Conflict(
                    f"This conversation has {parent.task_limits.count} tasks running or waiting, "
                    "which is this server's limit. Cancel one, or wait."
                )
            admitted: list[Session] = []
            yield admitted
            (child,) = admitted
            self._scheduled[child.id] = parent.passed_on if task_of(child).delegated else None
            if busy and replacing:
                await self._cancel(parent, busy, f"{person.name} replaced it with another task.")
            if not tree.in_the_way(parent):
                await self._start(parent, child)
            else:
                results.announce(parent, child, task_of(child), Report("waiting"))

    async def resume(
        self, parent: Session, child: Session, person: Person, when_busy: WhenBusy | None
    ) -> None:
        async with self.admitting(parent, when_busy, person) as admitted:
            task = task_of(child)
            if task.open or task.state == "completed":
                raise Conflict(f"That task is {task.state}, so there is nothing to resume.")
            task.author = person
            admitted.append(child)

    async def cancel(self, parent: Session, child: Session, why: str) -> None:
        """On return, the task's processes have gone and the parent has been told."""

        async def cancel() -> None:
            async with self._holding(parent):
                await self._cancel(parent, child, why)

        await self.uncancellable(cancel())

    async def stop(self, session: Session, person: Person) -> None:
        """A person's Stop is for all the work of a conversation. Reclaiming a runtime is not."""
        session.queue.hold(Hold("stop", person))
        if session.at_a_task and (parent := session.parent):
            await self.cancel(parent, session, f"{person.name} stopped it.")
        await self._stop(session, f"{person.name} stopped the session that it worked for.")
        await asyncio.gather(*(self._end_jobs(task, person) for task in tree.descendants(session)))

    async def _end_jobs(self, task: Session, person: Person) -> None:
        """A task that has finished may have left a command or a cell running."""
        for call in [call for call, job in task.jobs.running.items() if job.kind == "cell"]:
            with contextlib.suppress(Missing):
                await task.jobs.stop(call, person)
        if task.driver:
            await self._stop(task, f"{person.name} stopped the session that it worked for.")

    async def before_delete(self, session: Session) -> None:
        """A session's tasks go with it: their transcripts and notes quote its conversation."""
        for child in tree.descendants(session):
            try:
                await child.copy.check_deletable()
            except Conflict as refusal:
                raise Conflict(f"See its task “{child.record.title}”. {refusal}") from None
        with self._while_ending(session):
            if parent := session.parent:
                await self.cancel(parent, session, "Its session was deleted.")
            await self._cancel_all(session, "The session that it worked for was deleted.")
            for child in list(session.children):
                with contextlib.suppress(Missing):
                    await self._sessions.delete(child)

    def check_permissions(self, session: Session, mode: Permissions) -> None:
        for parent in tree.ancestors(session):
            if confinement.exceeds(mode, parent.record.settings.permissions):
                raise Forbidden(
                    "A task cannot have more permission than its parent. Raise that of "
                    f"“{parent.record.title or parent.record.agent_title}” first."
                )

    async def lower(self, parent: Session, person: Person) -> None:
        """Bring tasks down to their parent's mode. A mode holds for a turn, so those turns end."""
        limit, stops = parent.record.settings.permissions, []
        for child in parent.children:
            if confinement.exceeds(child.record.settings.permissions, limit):
                child.configure(confinement.lowered(child.record.settings, limit), person)
            stops.append(self._hold_to(parent, child, person))

        async def stop_all() -> None:
            await asyncio.gather(*stops)

        await self.uncancellable(stop_all())

    async def set_permissions(
        self, parent: Session, child: Session, mode: Permissions, person: Person
    ) -> None:
        """A mode holds for a turn, so a task that is at work carries on in a new one."""
        if confinement.exceeds(mode, parent.record.own_settings.permissions):
            self.check_permissions(parent, mode)
            parent.configure(replace(parent.record.settings, permissions=mode), person)
        child.configure(replace(child.record.settings, permissions=mode), person)
        await self.lower(child, person)

        async def begin_again() -> None:
            if (turn := child.turn) and turn.mode not in (None, mode):
                await self._carry_on(child, turn.record.author)
                if child.turn is turn:
                    await child.interrupt()

        await self.uncancellable(begin_again())

    async def uncancellable(self, work: Coroutine[Any, Any, None]) -> None:
        """The caller may be cancelled, as a tool call is, and half the work would strand a task."""
        await asyncio.shield(self._background.start(work))

    # Following the sessions

    def session_changed(self, session: Session) -> None:
        if not self._active or not (task := session.record.task):
            return
        ancestors = list(tree.ancestors(session))
        if not ancestors:
            return
        # A job that the task left has woken its agent, or someone resumes it from its own panel.
        if (
            session.turn
            and not task.open
            and task.state != "cancelled"
            and (session.turn.record.origin in ("agent", "job") or task.state == "interrupted")
        ):
            results.announce(ancestors[0], session, task, Report("running"))
        for ancestor in ancestors:  # They show the task's requests.
            self._sessions.tell_of(ancestor.id)
        if not (session.turn and task.open) and task.parent not in self._due:
            self._due.add(task.parent)
            self._background.start(self._review(ancestors[0]))

    async def _review(self, parent: Session) -> None:
        async with self._holding(parent):
            self._due.discard(parent.id)
            try:
                for child in tree.unfinished(parent):
                    if report := await self._report(child):
                        await self._end(parent, child, report)
                for child in tree.unfinished(parent):
                    if task_of(child).state == "waiting" and self._may_start(parent, child):
                        await self._start(parent, child)
            except Refusal as refusal:
                log.warning("The tasks of %s could not be looked at: %s", parent.id, refusal)

    def _may_start(self, parent: Session, child: Session) -> bool:
        held = child.id in self._left_open or parent.id in self._ending
        return not held and not tree.in_the_way(parent)

    def _at_work(self, child: Session) -> bool:
        due = child.queue.unheld and not child.queue.next  # A person is editing the prompt.
        busy = child.turn or child.runner.starting or child.state == "working"
        return bool(busy or due or tree.unfinished(child) or self._locks[child.id].locked())

    async def _report(self, child: Session) -> Report | None:
        """None while the task waits or works."""
        task, cut = task_of(child), child.id in self._left_open
        if self._at_work(child) or (task.state == "waiting" and not cut):
            return None
        mark = child.transcript.next_seq
        turns = await _unreported(child)
        report = Report("interrupted", turns=[turn for turn in turns if turn.state != "queued"])
        ran = [turn for turn in report.turns if turn.state != "cancelled" and not turn.joined]
        if ran:
            report.result = await results.conclusion(child, ran[-1])
        if self._at_work(child) or any(turn.state == "running" for turn in turns):
            return None
        if mark != child.transcript.next_seq:
            return await self._report(child)
        # One of the child's own tasks was cut short, and left a note that no turn will read.
        unread = cut and child.children and notes.pending(child.record.context)
        stopped = child.queue.turns and child.state in ("stopped", "failed")
        if ran and ran[-1].state in ("completed", "failed") and not (stopped or unread):
            report.state, report.error = ran[-1].state, ran[-1].error
        else:
            report.error = RESTARTED if cut else "It was stopped in its own session."
        return report

    async def _end(self, parent: Session, child: Session, report: Report) -> None:
        task, cut = task_of(child), child.id in self._left_open
        await results.bring_files(parent, child, report)
        self._left_open.discard(child.id)
        results.deliver(parent, child, task, report, self._memory.enabled)
        # A parent that is itself a task cannot conclude until it has heard.
        awaited = parent.at_a_task and parent.id not in self._left_open
        wakes = awaited or (report.state in ("completed", "failed") and not cut)
        held = parent.id in self._ending or parent.record.taken_over
        if wakes and not held:
            await results.wake(parent, task.author, self._scheduled.get(child.id))
        self._background.start(self._sessions.stop_if_idle(child))

    async def _start(self, parent: Session, child: Session) -> None:
        task, record = task_of(child), parent.record
        limit = (record.settings if task.delegated else record.own_settings).permissions
        child.record.settings = confinement.lowered(child.record.settings, limit)
        results.announce(parent, child, task, Report("running"))
        try:
            # A kill may have come between storing the prompt and dropping the brief.
            prompts = [turn.prompt for turn in await child.transcript.turns()]
            if (brief := task.brief) and brief.text not in prompts:
                await child.queue.add(brief.text, task.author, brief.context)
            elif child.queue.turns:
                child.queue.holds.release_all()
                child.wake()
            else:
                await self._carry_on(child, task.author)
            task.brief = None
            child.save()
        except Refusal as refusal:
            await self._end(parent, child, Report("failed", str(refusal)))

    async def _carry_on(self, child: Session, person: Person) -> None:
        """An agent that was ended early may have kept nothing of its first prompt."""
        for first in (await child.transcript.turns())[:1]:
            asked = shortened(first.prompt, results.MAX_RESULT)
            notes.add(child.record.context, notes.task_reminder(asked))
        await child.queue.add(CARRY_ON, person)

    async def _cancel(self, parent: Session, child: Session, why: str) -> None:
        task = task_of(child)
        if not task.open:
            return None
        if report := await self._report(child):  # The task has just ended by itself.
            return await self._end(parent, child, report)
        await self._stop(child, why, patience=0)
        ended = [turn for turn in await _unreported(child) if turn.state != "queued"]
        return await self._end(parent, child, Report("cancelled", why, turns=ended))

    async def _cancel_all(self, parent: Session, why: str) -> None:
        async with self._holding(parent):
            await asyncio.gather(*(self._cancel(parent, child, why) for child in parent.children))

    async def _stop(self, session: Session, why: str, **how: float) -> None:
        async def stop() -> None:
            session.queue.hold(Hold("stop"))
            session.jobs.silence()
            await session.stop(**how)

        with self._while_ending(session):
            await asyncio.gather(self._cancel_all(session, why), stop())
            if session.state not in ("stopped", "failed") and session.children:
                await stop()  # A task that was just ending has woken the session.

    @contextlib.contextmanager
    def _while_ending(self, session: Session) -> Iterator[None]:
        self._ending[session.id] += 1
        try:
            yield
        finally:
            self._ending -= Counter([session.id])

    async def _hold_to(self, parent: Session, child: Session, person: Person) -> None:
        await self.lower(child, person)
        limit = parent.record.settings.permissions
        if child.record.capabilities.terminal and limit != "auto":
            await self.cancel(parent, child, f"{person.name} lowered the permissions.")
            await child.stop()
        elif (turn := child.turn) and turn.mode and confinement.exceeds(turn.mode, limit):
            with contextlib.suppress(Refusal):
                await self._carry_on(child, turn.record.author)
            if child.turn is turn:
                await child.interrupt()

    @contextlib.asynccontextmanager
    async def _holding(self, parent: Session) -> AsyncIterator[None]:
        """Meanwhile, a parent that is itself a task counts as at work."""
        try:
            async with self._locks[parent.id]:
                yield
        finally:
            self.session_changed(parent)


async def _unreported(child: Session) -> list[TurnRecord]:
    reported = set(task_of(child).reported)
    return [turn for turn in await child.transcript.turns() if turn.id not in reported]
