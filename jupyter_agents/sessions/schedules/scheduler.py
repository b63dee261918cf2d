"""All the schedules of a project: changing them, and running each when it falls due.

One look at a schedule compares it with the clock and with its last turn, and the same look settles
what a killed server left. A run's turn and the schedule's next time are stored in one transaction,
so no run is lost or made twice.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from ...agents import policy
from ...agents.definitions import Permissions
from ...agents.events import Notice
from ...core import records
from ...core.errors import Conflict, Forbidden, Invalid, Missing, Refusal, Unavailable
from ...core.records import Person
from ...core.text import TITLE, one_line
from .. import attention
from ..session import Session
from ..store.database import SessionStore, Write
from ..store.schedules import Pause, Run, Schedule, all_schedules, erase_schedule, put_schedule
from ..turns import queue
from . import runs, times
from .times import When
from .views import MAX_FAILURES, when_of, why_paused

MAX_SCHEDULES = 100
_LOOK = 1.0  # seconds. One long sleep would miss a change of the clock, or a laptop's own sleep.
_RECHECK = 10.0  # seconds between questions about the owners' access
_SOON = timedelta(minutes=5)

log = logging.getLogger(__name__)


def _now() -> datetime:
    return datetime.now(UTC)


async def _anyone(username: str) -> bool:
    return True


class Scheduler:
    def __init__(self, store: SessionStore, find: Callable[[str], Session | None]) -> None:
        # Whether a person may still edit here. It raises `Unavailable` when that is not known.
        self.may_edit: Callable[[str], Awaitable[bool]] = _anyone
        self.observers: list[Callable[[], None]] = []  # of any change
        self.pause_observers: list[Callable[[Schedule], None]] = []  # of a pause after failures
        self.zones: dict[str | None, str] = {}  # as browsers have told them, by username
        self.clock = _now
        self._store, self._find = store, find
        self._all: dict[str, Schedule] = {}
        self._lock = asyncio.Lock()
        self._started = _now()
        self._checked = -_RECHECK
        self._fault: str | None = None

    async def open(self) -> None:
        self._started = self.clock()
        self._all = {each.id: each for each in await all_schedules(self._store)}

    def all(self) -> list[Schedule]:
        found = (each for each in self._all.values() if self._find(each.session))
        return sorted(found, key=lambda each: each.created)

    def get(self, id: str) -> tuple[Schedule, Session]:
        if (schedule := self._all.get(id)) and (session := self._find(schedule.session)):
            return schedule, session
        raise Missing(f"There is no schedule {id[:80]!r}.")

    @property
    def next_due(self) -> datetime | None:
        return min((s.next for s in self.all() if s.next and not s.paused), default=None)

    @property
    def due_soon(self) -> bool:
        return (due := self.next_due) is not None and timedelta() < due - self.clock() < _SOON

    def zone_of(self, person: Person | None) -> str:
        """The best guess for someone who has named none. None is everyone, without a Hub."""
        name = person.username if person else None
        earlier = [s.timezone for s in self.all() if name in (None, s.owner.username)]
        return self.zones.get(name) or (earlier[-1] if earlier else times.local_zone())

    def forget(self, session: str) -> None:
        """The store has erased the schedules with their session."""
        if gone := [id for id, each in self._all.items() if each.session == session]:
            for id in gone:
                del self._all[id]
            self._changed()

    # What people do

    def check(self, session: Session) -> None:
        """Refuse what no answer from a person could allow."""
        record = session.record
        policy.current().check_agent(record.agent)
        if record.capabilities.terminal:
            raise Conflict("A terminal cannot take scheduled prompts. Use a chat session.")
        if record.task or record.temporary or record.on_trial:
            raise Conflict("A task or a trial cannot take scheduled prompts. Use another session.")
        if len(self.all()) >= MAX_SCHEDULES:
            raise Conflict(f"This project has {MAX_SCHEDULES} schedules already. Delete one.")

    async def add(
        self,
        session: Session,
        owner: Person,
        text: str,
        when: When,
        mode: Permissions,
        turn: str | None = None,
    ) -> Schedule:
        """`turn` is the one in which the agent asked for it."""
        await self._admit(owner, mode)
        async with self._lock:
            self.check(session)
            schedule = Schedule(
                *(records.new_id(), session.id, owner, queue.checked(text), mode),
                *(when.timezone, when.at, when.cron, records.now()),
                next=when.at or when.after(self.clock()),
                turn=turn,
            )
            await self._put(schedule)
        said = f"{owner.name} scheduled “{_title(schedule, session)}”. {when.words()}."
        session.transcript.append(Notice("info", said))
        session.record.title = session.record.title or _title(schedule, session)
        session.save()
        return schedule

    async def change(
        self,
        id: str,
        person: Person,
        *,
        text: str | None = None,
        when: When | None = None,
        mode: Permissions | None = None,
        paused: bool | None = None,
    ) -> Schedule:
        """Whoever edits or resumes a schedule becomes its owner, so nobody spends for another."""
        async with self._lock:
            old, session = self.get(id)
            new, resumes = replace(old), bool(paused is False and old.paused)
            if text is not None:
                new.text = session.transcript.mask.restore(old.text, queue.checked(text))
            if when:
                new.timezone, new.at, new.cron = when.timezone, when.at, when.cron
                new.next = when.at or when.after(self.clock())
            elif resumes:  # What fell due during the pause is not made up for.
                new.next = when_of(new).after(self.clock())
                if old.next and not new.next:
                    raise Invalid("Its time has passed. Give it a new one, or run it now.")
            if text is not None or when or mode or resumes:
                new.permissions = mode or policy.current().capped(old.permissions)
                await self._admit(person, new.permissions)
                new.owner, new.failures, new.turn = person, 0, None
            if paused is not None:
                new.paused = (old.paused or "person") if paused else None
            await self._put(new)
            if paused:
                await self._withdraw(new, session)
            elif (new.text, new.permissions) != (old.text, old.permissions):
                await self._revise(new, session)
            return new

    async def delete(self, id: str) -> None:
        async with self._lock:
            schedule, session = self.get(id)
            await self._store.write(erase_schedule(id))
            self._all.pop(id, None)
            self._changed()
            await self._withdraw(schedule, session)

    async def run_now(self, id: str, person: Person) -> Schedule:
        """On this person's account. The next time stays as it is, and so does a pause."""
        async with self._lock:
            schedule, session = self.get(id)
            schedule = await self._follow(schedule, session)
            if schedule.last and schedule.last.open:
                raise Conflict("Its last run has not ended yet.")
            turn, run = runs.run_by_hand(schedule, person, self.clock())
            schedule = replace(schedule, last=run)
            await session.queue.put(turn, put_schedule(schedule))
            return self._keep(schedule)

    def made_in(self, turns: Collection[str]) -> list[Schedule]:
        """Those that an agent made in these turns, and that have a run ahead."""
        return [each for each in self.all() if each.turn in turns and each.next and not each.paused]

    async def follow_rewinds(self, session: Session, abandoned: Collection[str]) -> None:
        """Pause what the agent made in abandoned turns, and resume it once they stand again."""
        async with self._lock:
            for schedule in self.made_in(abandoned):
                await self._withdraw(await self._put(replace(schedule, paused="rewound")), session)
            for each in self.all():
                back = each.paused == "rewound" and each.turn not in abandoned
                if back and each.session == session.id:
                    due = when_of(each).after(self.clock())  # None if its only time has passed
                    await self._put(
                        replace(each, next=due or each.next, paused=None if due else "person")
                    )

    async def _admit(self, person: Person, mode: Permissions) -> None:
        policy.current().check_permissions(mode)
        if not await self.may_edit(person.username):
            raise Forbidden(f"The Hub does not know {person.name} as an editor of this server.")

    # What happens unasked

    async def keep_looking(self) -> None:
        while True:
            await self.look()
            await asyncio.sleep(_LOOK)

    async def look(self) -> None:
        if recheck := time.monotonic() - self._checked > _RECHECK:
            self._checked = time.monotonic()
        access: dict[str, bool | None] = {}
        for id in list(self._all):
            if (schedule := self._all.get(id)) is None:
                continue
            try:
                name = schedule.owner.username
                waits = (schedule.next or _is_queued(schedule)) and not schedule.paused
                if waits and (recheck or self._is_due(schedule)) and name not in access:
                    access[name] = None  # The Hub may be slow, so the lock is not held meanwhile.
                    with contextlib.suppress(Unavailable):
                        access[name] = await self.may_edit(name)
                async with self._lock:
                    await self._look_at(id, access)
            except Missing:
                continue
            except Exception as error:  # One schedule's fault must not stop the others.
                if self._fault != str(error):
                    log.warning("Schedule %s has to wait: %s", id, error)
                self._fault = str(error)

    def _is_due(self, schedule: Schedule) -> bool:
        return not schedule.paused and schedule.next is not None and schedule.next <= self.clock()

    async def _look_at(self, id: str, access: dict[str, bool | None]) -> None:
        schedule, session = self.get(id)
        schedule = await self._follow(schedule, session)
        allowed, last = access.get(schedule.owner.username), schedule.last
        if allowed is False and not schedule.paused:
            await self._pause(schedule, session, "access")
        elif not (allowed and self._is_due(schedule)):
            return
        elif not (last and last.open):
            await self._start(schedule, session)
        elif schedule.cron and runs.in_hand(session, last):
            following = when_of(schedule).after(self.clock())
            last = replace(last, skipped=last.skipped + 1)
            await self._put(replace(schedule, next=following, last=last))

    async def _start(self, schedule: Schedule, session: Session) -> None:
        """However many times have passed, this is the one run for them all."""
        now = self.clock()
        turn, run = runs.due_run(schedule, now, self._started)
        schedule = replace(schedule, last=run, next=when_of(schedule).after(now))
        try:
            await session.queue.put(turn, put_schedule(schedule))
        except Unavailable:
            raise
        except Refusal as refusal:
            if session.turn or session.record.taken_over:
                return  # The schedule stays due.
            await runs.fail_unrun(session, turn, str(refusal), put_schedule(schedule))
        self._keep(schedule)

    async def _follow(self, schedule: Schedule, session: Session) -> Schedule:
        """Bring the schedule up to date with its last run's turn."""
        if not ((last := schedule.last) and last.open):
            return schedule
        if (hold := session.queue.holds.on(last.turn)) and hold.cause != "edit":
            # A run that a restart caught in the queue is due again. One that was stopped is not,
            # nor one from Run Now, which was on another account than the schedule's.
            if hold.cause == "server" and not (schedule.paused or last.by_hand):
                again = replace(schedule, next=min(last.due, schedule.next or last.due))
                if await self._withdraw(schedule, session, put_schedule(again)):
                    schedule = self._keep(again)
            else:
                await self._withdraw(schedule, session)
        run = await runs.as_it_stands(session, last, self._started)
        if run == last:
            return schedule
        schedule = replace(schedule, last=run, failures=_failures(schedule.failures, run))
        if run.error == runs.CUT_SHORT:
            attention.mark_run(session, schedule.owner, "interrupted")
            session.save(news=False)
        if run.error and schedule.failures >= MAX_FAILURES and not schedule.paused:
            return await self._pause(schedule, session, "failures")
        return await self._put(schedule)

    async def _pause(self, schedule: Schedule, session: Session, why: Pause) -> Schedule:
        schedule = await self._put(replace(schedule, paused=why))
        await self._withdraw(schedule, session)
        said = f"The schedule “{_title(schedule, session)}”: {why_paused(schedule)}"
        session.transcript.append(Notice("warning", said))
        session.save()
        for observer in self.pause_observers if why == "failures" else ():
            observer(schedule)
        return schedule

    async def _withdraw(self, schedule: Schedule, session: Session, *also: Write) -> bool:
        """A run that has begun goes on, as does a prompt that someone has made their own."""
        turn = schedule.last and runs.in_hand(session, schedule.last)
        if turn and turn.scheduled:
            with contextlib.suppress(Conflict):
                await session.queue.withdraw(turn.id, *also)
                return True
        return False

    async def _revise(self, schedule: Schedule, session: Session) -> None:
        """A run that has not begun follows an edit."""
        turn = schedule.last and runs.in_hand(session, schedule.last)
        if turn and turn.scheduled:
            scheduled = replace(turn.scheduled, permissions=schedule.permissions)
            with contextlib.suppress(Conflict):
                await session.queue.edit(turn.id, schedule.text, schedule.owner, scheduled)

    async def _put(self, schedule: Schedule) -> Schedule:
        await self._store.write(put_schedule(schedule))
        return self._keep(schedule)

    def _keep(self, schedule: Schedule) -> Schedule:
        self._all[schedule.id] = schedule
        self._changed()
        return schedule

    def _changed(self) -> None:
        for observer in self.observers:
            observer()


def _is_queued(schedule: Schedule) -> bool:
    """Whether a run on its owner's account has yet to begin."""
    return bool((last := schedule.last) and last.state == "queued" and not last.by_hand)


def _failures(so_far: int, run: Run) -> int:
    """A person's Interrupt is no failure, and no success."""
    return 0 if run.state == "completed" else so_far + bool(run.error)


def _title(schedule: Schedule, session: Session) -> str:
    return one_line(session.transcript.mask(schedule.text), TITLE)
