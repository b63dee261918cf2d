"""All the sessions of a project: making, finding and deleting them, and reclaiming runtimes."""

import asyncio
import contextlib
import itertools
import shlex
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ..agents import environments, policy, variables
from ..agents.built_in import COMMAND
from ..agents.definitions import McpServer
from ..agents.drivers import DRIVERS
from ..agents.events import Notice
from ..agents.launch import Settings
from ..core import paths
from ..core.background import Background
from ..core.errors import Conflict, Invalid, Missing, Refusal
from ..core.records import Person, new_id, now
from ..core.text import TITLE, counted
from ..history import number_of
from ..history.records import Version
from . import attention, temporary
from .briefing import notes, people_edits
from .course.enforcer import Enforcer
from .course.policy_gates import PolicyGates
from .records import Context, SessionRecord, TurnRecord
from .schedules.scheduler import Scheduler
from .services import Services
from .session import Callbacks, Session
from .store.database import put_session
from .tasks.lifecycle import Tasks
from .transcript.masking import Mask
from .workspace import freeing
from .workspace.base import Workspace

Prepare = Callable[[Session], Awaitable[None]]
_AT_REST = ("idle", "stopped", "failed")


class Sessions:
    def __init__(
        self,
        services: Services,
        enforcer: Enforcer,
        changed: Callable[[str], None],
        lend_tools: Callable[[Session], AbstractContextManager[McpServer]] | None = None,
    ) -> None:
        """`changed` gets the id of a session that is new, different or gone."""
        self.services, self.enforcer, self._tell_viewers = services, enforcer, changed
        self.tasks = Tasks(self, services.memory)
        self.schedules = Scheduler(services.store, self.find)
        self.observers: list[Callable[[Session], None]] = []  # of any change of a session
        self.deletion_observers: list[Callable[[str], None]] = []  # They get the session's id.
        self._callbacks = Callbacks(
            changed=self._changed,
            gates=partial(PolicyGates, enforcer, services.catalog),
            make_room=self._make_room,
            lend_tools=lend_tools,
            permissions_changed=lambda session: session.background(
                self.tasks.lower(session, Person("", "Its parent's definition"))
            ),
            late_files=self.tasks.pass_up_files,
        )
        self._all: dict[str, Session] = {}
        self._secrets: set[str] = set()  # of the whole server
        self._expiries = Background()  # of temporary sessions, and of copies that were put away
        self._reclaimer: asyncio.Task[None] | None = None

    async def open(self, database: Path) -> None:
        store = self.services.store
        await store.open(database)
        await self.services.memory.open()
        await self.enforcer.usage.open(database.parent)
        await self.services.documents.mounts.open(self.services.state / "served")
        for record, last_seq in await store.sessions():
            await (session := self._add(record, last_seq)).copy.open()
            session.runner.recover(await store.turns(record.id, open=True))
        if not store.damaged.sessions:  # Their files would pass for deleted sessions'.
            await asyncio.to_thread(self.services.storages.sweep)
        self.enforcer.watch(self.all, self.services.accounts.personal)
        self.tasks.open(self.all())
        await self.schedules.open()
        for session in self._all.values():
            self._expire(session, temporary.RECONNECTION)
        self._expiries.start(self._free_copies())
        self._expiries.start(self._make_unpacked_copies())
        if self.services.idle_timeout:
            self._reclaimer = asyncio.create_task(self._reclaim_idle())

    async def close(self) -> None:
        self.tasks.close()
        self._expiries.cancel()
        if self._reclaimer:
            self._reclaimer.cancel()
        await asyncio.gather(*(session.close() for session in self._all.values()))
        await asyncio.gather(*(session.copy.history.stop() for session in self._all.values()))
        await self.enforcer.close()
        await self.services.store.close()

    def all(self) -> list[Session]:
        return sorted(self._all.values(), key=lambda session: session.record.updated, reverse=True)

    def find(self, id: str) -> Session | None:
        return self._all.get(id)

    def get(self, id: str) -> Session:
        if id not in self._all:
            raise Missing(f"There is no session {id[:80]!r}.")
        return self._all[id]

    def workspace_of(self, id: str | None) -> Workspace:
        """The one whose history has this version, checkpoint or restore."""
        return self.numbered(number_of(id or ""))

    def numbered(self, number: int) -> Workspace:
        """The private copy with this number. The project stands in for one that has gone, and
        its history then finds nothing."""
        copies = (session.copy for session in self._all.values() if number)
        return next((copy for copy in copies if copy.number == number), self.services.workspace)

    @property
    def busy(self) -> bool:
        return any(session.state == "working" for session in self._all.values())

    @property
    def has_room(self) -> bool:
        """Whether one more runtime could start with no other giving way."""
        taken = sum(bool(s.driver) or s.state == "starting" for s in self._all.values())
        return taken < self._limit

    def check_room(self, wanted: int) -> None:
        """Refuse unless this many more runtimes can start, once the idle ones have given way."""
        busy = [s for s in self._all.values() if s.jobs.running or s.state not in _AT_REST]
        if (room := max(self._limit - len(busy), 0)) < wanted:
            raise Conflict(
                f"This server runs {counted(self._limit, 'agent')} at once, and has room for "
                f"{room} more. Try fewer ways, or stop an agent."
            )

    @property
    def _limit(self) -> int:
        limit = self.services.max_runtimes
        return min(limit, policy.current().max_runtimes or limit)

    def hide(self, secrets: set[str]) -> None:
        """Mask these in every session, including those that are yet to be made or launched."""
        self._secrets |= secrets
        for session in self._all.values():
            session.transcript.hide(secrets)
            session.changed()

    def files_changed(self, changed: list[str]) -> None:
        for session in self._all.values():
            if session.driver and not session.copy.active:
                session.driver.files_changed(changed)

    def tell_of(self, id: str) -> None:
        self._tell_viewers(id)

    def tell_of_clash(self, version: Version, broken_because: str | None) -> None:
        """An agent that cannot be steered hears of the clash with its next prompt."""
        session = self.find(version.author.session or "")
        if not (session and (turn := session.turn)) or version.author.certainty == "ambiguous":
            return
        text = people_edits.clash(version.path, broken_because)

        async def steer() -> None:
            await turn.steer(TurnRecord(new_id(), turn.record.author, text))

        session.background(steer())

    async def create(
        self,
        agent: str,
        owner: Person,
        cwd: str,
        title: str | None,
        environment: str | None,
        command: list[str] | None = None,
        adapt: Callable[[SessionRecord], None] = lambda _: None,
        is_temporary: bool = False,
        prepare: Prepare | None = None,
    ) -> Session:
        """`prepare` runs before the agent starts. If that fails, there is no session."""
        definition = await asyncio.to_thread(self.services.catalog.get, agent)
        policy.current().check_environment(environment)
        await asyncio.to_thread(paths.folder, self.services.root, cwd)
        if environment is not None:
            await asyncio.to_thread(environments.get, environment)
        if command and agent != COMMAND:
            raise Invalid(f"Only the agent `{COMMAND}` takes a `command`.")
        if command:
            definition = replace(definition, title=Path(command[0]).name[:TITLE] or COMMAND)
            title = title or Mask(variables.secrets(definition))(shlex.join(command))[:TITLE]
        record = SessionRecord(
            id=new_id(),
            agent=agent,
            agent_title=definition.title,
            driver=definition.driver,
            cwd=paths.clean(cwd),
            owner=owner,
            created=now(),
            updated=now(),
            settings=Settings(None, definition.effort, definition.permissions),
            context=Context(),
            title=title or None,
            environment=environment,
            runs_in=environment or definition.environment,
            scripted=definition.scripted,
            suggestions=definition.suggestions,
            capabilities=DRIVERS[definition.driver].capabilities,
            command=command,
            temporary=is_temporary,
        )
        adapt(record)
        session = await self._begin(record, prepare)
        session.transcript.hide(variables.secrets(definition))
        return session

    async def fork(self, parent: Session, owner: Person, turn: str | None = None) -> Session:
        """With `turn`, the fork knows the conversation up to just before that one."""
        (await asyncio.to_thread(policy.refresh)).check_agent(parent.record.agent)
        if parent.turn and (turn is None or parent.environment.isolated or parent.record.has_copy):
            raise Conflict("The agent is in the middle of a turn. Fork once it has ended.")
        await self.services.store.flush()
        title = parent.record.title or parent.record.agent_title
        context = await parent.briefing.for_fork(turn)
        if turn:
            notes.add(context, *await parent.briefing.changed_from(turn))
        record = replace(parent.record, id=new_id(), owner=owner, context=context, usage=None)
        taken = {each.record.title for each in self.all()}
        titles = (f"{title[:180]} (fork{f' {n}' * (n > 1)})" for n in itertools.count(1))
        record.title = next(each for each in titles if each not in taken)
        record.created = record.updated = now()
        await parent.environment.copy_for_fork(record.id)
        record.task, record.unread, record.temporary = None, [], False
        record.rewinds, record.attempt = [], None
        record.settings, record.own_mode = parent.record.own_settings, None
        record.has_copy, record.copy_number, record.copy_put_away = False, 0, None

        async def copy(fork: Session) -> None:
            if parent.record.has_copy and parent.record.in_copy:
                await fork.environment.make_copy(like=parent.copy)

        session = await self._begin(record, copy)
        where = "an earlier turn of " if turn else ""
        said = f"Forked from {where}“{title}”."
        if not record.capabilities.terminal:  # Some terminal programs start afresh.
            said += " The agent knows the conversation up to there."
        session.transcript.append(Notice("info", said))
        await session.files.inherit(parent.files)
        return session

    async def delete(self, session: Session) -> None:
        await session.copy.check_deletable()
        await self.tasks.before_delete(session)
        del self._all[self.get(session.id).id]
        try:
            async with session.queue.lock:  # A prompt that is being stored gets there first.
                pass
            await session.close()
            await session.copy.check_deletable()  # The agent could write until now.
            await self.services.store.flush()
            await self.services.store.erase(session.id)
        except BaseException:
            self._all[session.id] = session
            raise
        self.tasks.forget(session)
        self.schedules.forget(session.id)
        self.tell_of(session.id)
        await session.environment.erase()
        await session.files.erase()
        for observer in self.deletion_observers:
            observer(session.id)

    async def stop_if_idle(self, session: Session) -> bool:
        """A runtime with background jobs, such as a training run, is not idle."""
        driver = session.driver
        if session.state != "idle" or driver is None or await driver.jobs():
            return False

        async def stop() -> None:
            if session.driver is driver and session.state == "idle":
                await session.stop()

        # The caller may be cancelled, and half a stop would leave a new prompt waiting for ever.
        await asyncio.shield(session.background(stop(), outlives=True))
        return session.driver is not driver

    async def _begin(self, record: SessionRecord, prepare: Prepare | None = None) -> Session:
        await self.services.store.write(put_session(record))
        session = self._add(record, 0)
        self.tasks.add(session)
        if prepare:
            try:
                await prepare(session)
            except BaseException:
                await session.copy.erase()
                session.record.has_copy = False
                await self.delete(session)
                raise
        if record.task is None:  # A task may have to wait for another.
            session.wake()
        self._expire(session, temporary.FIRST_WATCHER)
        return session

    def _expire(self, session: Session, patience: float) -> None:
        async def delete() -> None:
            if self.find(session.id):
                await self.delete(session)

        if session.record.temporary:
            left = temporary.delete_when_left(lambda: session.watchers, delete, patience)
            self._expiries.start(left)

    def _add(self, record: SessionRecord, last_seq: int) -> Session:
        session = Session(self.services, record, last_seq, self._callbacks)
        attention.observe(session)
        session.transcript.hide(self._secrets)
        self._all[record.id] = session
        return session

    def _changed(self, session: Session) -> None:
        self.tell_of(session.id)
        self.tasks.session_changed(session)
        for observer in self.observers:
            observer(session)

    async def _make_room(self, newcomer: Session) -> None:
        """At the limit, the runtime that has been idle for longest gives way."""
        limit = self._limit
        others = [
            session
            for session in self._all.values()
            if session.driver
            or (
                session.state == "starting"
                and session.stored.last_active < newcomer.stored.last_active
            )
        ]
        if len(others) < limit:
            return
        for session in sorted(others, key=lambda session: session.stored.last_active):
            if await self.stop_if_idle(session):
                return
        at_work = "1 agent is" if limit == 1 else f"{limit} agents are"
        raise Conflict(f"{at_work} at work, which is this server's limit. Stop one.")

    async def _make_unpacked_copies(self) -> None:
        for session in self.all():
            try:
                if await session.copy.is_unpacked():
                    await session.environment.make_copy()
            except (Refusal, OSError) as error:
                text = f"The changes from the backup are kept, but are in no copy yet. {error}"
                session.transcript.append(Notice("warning", text))

    async def _free_copies(self) -> None:
        while True:
            away = {id: at for id, each in self._all.items() if (at := each.record.copy_put_away)}
            for session in filter(None, map(self.find, freeing.due(away, time.time()))):
                with contextlib.suppress(OSError):  # It is tried again next time.
                    await session.copy.free()
            await asyncio.sleep(freeing.LOOK_EVERY)
            for session in self.all():
                if session.state == "stopped" and not session.watchers:
                    await session.copy.rest()

    async def _reclaim_idle(self) -> None:
        timeout = self.services.idle_timeout
        while True:
            await asyncio.sleep(min(timeout / 4, 30))
            for session in self.all():
                if time.monotonic() - session.stored.last_active > timeout:
                    await self.stop_if_idle(session)
