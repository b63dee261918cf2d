"""One shared conversation: its parts put together, and what people and its driver may ask of it."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ..agents import environments, policy
from ..agents.definitions import McpServer
from ..agents.drivers.base import Driver, Verdict
from ..agents.events import Answer, Event, Notice, Request, Tool, Usage
from ..agents.launch import Settings
from ..core.background import Background
from ..core.errors import Conflict, Missing, Refusal
from ..core.records import Person, new_id
from ..history import Following, History
from ..history.records import Changed, WroteLate
from ..history.records import Notice as HistoryNotice
from .briefing import notes
from .briefing.briefing import Briefing
from .briefing.memory_notes import MemoryNotes
from .files.exchange import SessionFiles
from .files.storage import File
from .gates import Gates
from .git.watch import GitWatch
from .jobs.jobs import Jobs
from .jobs.waking import Waker
from .records import Context, Scheduled, SessionRecord, SessionState, TurnRecord
from .runtime.account import Account
from .runtime.browser import Browser
from .runtime.environment import SessionEnvironment
from .runtime.fence import misdirected
from .runtime.folder_trust import FolderTrust
from .runtime.guard import SessionGuard
from .runtime.launcher import Launcher
from .runtime.runtime import Runtime
from .runtime.secrets import Secrets
from .runtime.terminal import Terminal
from .services import Services
from .stored import StoredSession
from .transcript.writer import checked
from .turns import modes
from .turns.changes import ChangeReporter
from .turns.holds import Hold
from .turns.late_changes import LateChanges
from .turns.late_files import LateFiles
from .turns.phases import Phases
from .turns.queue import Queue
from .turns.requests import Requests
from .turns.runner import Runner
from .turns.turn import Turn
from .turns.variables import VariableReporter
from .workspace.base import Workspace
from .workspace.private_copy import PrivateCopy

if TYPE_CHECKING:
    from ..agents.terminal.console import Console

_CARRY_ON = "I took over for a while. Carry on where you left off, and keep what I changed."

_outliving = Background()


@dataclass(frozen=True)
class Callbacks:
    """What a session needs of the layers above it."""

    changed: Callable[["Session"], None]
    gates: Callable[["Session"], Gates]
    make_room: Callable[["Session"], Awaitable[None]]
    lend_tools: Callable[["Session"], contextlib.AbstractContextManager[McpServer]] | None
    permissions_changed: Callable[["Session"], object]
    late_files: Callable[["Session", list[File]], Awaitable[None]]


class Session:
    def __init__(
        self, services: Services, record: SessionRecord, last_seq: int, above: Callbacks
    ) -> None:
        self.id, self.record, self.task_limits = record.id, record, services.task_limits
        self.parent: Session | None = None  # of a task
        self.children: list[Session] = []  # its tasks, oldest first
        self.watchers: Counter[Person] = Counter()
        self._project, self.variables = services.workspace, services.workspace.variables
        self._background = Background()

        self.stored = StoredSession(services.store, record, last_seq, partial(above.changed, self))
        self.transcript, self.writer = self.stored.transcript, self.stored.writer
        self.save, self.changed = self.stored.save, self.stored.changed
        self.gates = above.gates(self)
        self.requests = Requests(self.id, self.writer.write, self.changed)
        self.files = SessionFiles(self.stored, services.storages)
        self._secrets = Secrets(self.stored, services.root, services.accounts)
        self.transcript.renew_mask = self._secrets.refresh
        self.queue = Queue(self.stored, self.files, self._admit_prompt, self.wake)
        self._assemble_runtime(services, above)
        self._assemble_turns(services, above)

    def _assemble_runtime(self, services: Services, above: Callbacks) -> None:
        stored, catalog = self.stored, services.catalog
        folder = services.state / "environments" / self.id
        self.copy = PrivateCopy(
            stored,
            folder / "copy",
            self._project,
            catalog.site,
            services.documents.mounts,
            driver=lambda: self.driver,
            in_turn=lambda: self.turn is not None,
            notify=partial(self._from_copy, services.copy_changed),
        )
        self.history: History = Following(lambda: self.workspace.history)
        self.environment = SessionEnvironment(stored, folder, catalog, self.copy)
        self.account = Account(
            stored,
            services.accounts,
            catalog,
            services.state,
            self._secrets,
            next_turn=lambda: self.queue.next,
            running=lambda: self.driver is not None,
        )
        self.terminal = Terminal(
            stored, self._secrets, self._background, starting=lambda: self.state == "starting"
        )
        self.browser = Browser(self.files.storage.folder / "browser", self.emit)
        self._trust = FolderTrust(services.trust, stored, self.requests.ask)
        self.guard = SessionGuard(
            stored,
            self.history,
            lambda: self.workspace.root,
            services.root,
            self.copy,
            services.state.parent,
            folder,
            services.guard_max_copy,
            partial(self.requests.ask, lasting=True),
        )
        launcher = Launcher(
            stored,
            self,
            services.root,
            catalog,
            self.gates,
            self.account,
            self.environment,
            self.guard,
            self.files,
            self._trust,
            lend_tools=partial(above.lend_tools, self) if above.lend_tools else None,
            make_room=partial(above.make_room, self),
            permissions_changed=partial(above.permissions_changed, self),
        )
        self.runtime = Runtime(
            stored,
            launcher,
            self.terminal,
            self.browser,
            self._background,
            prompt_is_due=lambda: self.queue.next is not None,
            withdraw_requests=self.requests.withdraw_all,
        )

    def _assemble_turns(self, services: Services, above: Callbacks) -> None:
        stored, history, background = self.stored, self.history, self._background
        memory = MemoryNotes(stored, services.memory, lambda: [each.id for each in self.children])
        self.briefing = Briefing(stored, history, memory)
        self._phases = Phases(history, services.at_work, lambda text: self.transcript.mask(text))
        self.late_changes = LateChanges(stored, history, background)
        self.git = GitWatch(
            stored,
            services.root,
            services.git_approvals,
            in_copy=lambda: self.copy.active,
            has_jobs=lambda: bool(self.jobs.running),
        )
        late_files = LateFiles(
            self.files,
            self.runtime,
            background,
            in_turn=lambda: self.turn is not None,
            collected=partial(above.late_files, self),
        )

        def new_turn(record: TurnRecord) -> Turn:
            record.copy = self.workspace.number
            return Turn(
                record,
                self.workspace,
                stored,
                self.runtime,
                self.guard,
                self.gates,
                self.briefing,
                self.requests,
                self._phases,
                self.files,
                late_files,
                ChangeReporter(stored, history, background),
                VariableReporter(stored, self.variables, background),
                self.git,
                watched=lambda: bool(self.watchers),
                with_tasks=lambda: any(each.at_a_task for each in (self, *self.children)),
            )

        self.runner = Runner(
            stored, self.queue, self.requests, self.runtime, self.account, background, new_turn
        )
        self.interrupt, self.stop = self.runner.interrupt, self.runner.stop
        waker = Waker(stored, self.queue, background, lambda: self.turn)
        self.jobs = Jobs(
            stored,
            background,
            lambda: self.driver,
            lambda: self.gates.asked_last,
            lambda: self.passed_on,
            waker.wake,
        )

    @property
    def workspace(self) -> Workspace:
        """Where its turns work now."""
        return self.copy if self.copy.active else self._project

    def workspace_of(self, turns: Iterable[TurnRecord]) -> Workspace:
        """Where these of its turns made their changes."""
        numbers = {turn.copy for turn in turns if turn.changed or turn.state == "running"}
        if len(numbers) > 1:
            raise Conflict(
                "Some of those turns worked on a private copy that the others did not. "
                "Take them one at a time."
            )
        number = numbers.pop() if numbers else self.workspace.number
        if number not in (0, self.copy.number):
            raise Missing("That turn worked on a private copy, which has been deleted.")
        return self.copy if number else self._project

    @property
    def driver(self) -> Driver | None:
        return self.runtime.driver

    @property
    def turn(self) -> Turn | None:
        return self.runner.turn

    @property
    def passed_on(self) -> Scheduled | None:
        """For the jobs and the tasks that a scheduled run starts."""
        return modes.passed_on(self.turn.record if self.turn else None)

    @property
    def state(self) -> SessionState:
        calls_for_a_person = self.driver and self.terminal.attention is not None
        return "waiting" if calls_for_a_person else self.runner.state

    @property
    def at_a_task(self) -> bool:
        return self.record.at_a_task

    def background(
        self, work: Coroutine[Any, Any, None], outlives: bool = False
    ) -> asyncio.Task[None]:
        """The work is cancelled when the session is closed, unless it `outlives` that."""
        return (_outliving if outlives else self._background).start(work)

    # What people do

    def wake(self) -> None:
        self.runner.wake()

    def configure(self, settings: Settings, person: Person, *, picks_mode: bool = True) -> None:
        """Settings hold from the next turn. Others see who changed the permissions.

        Permissions that a person picks during a scheduled run outlast it. The run's own do not.
        """
        record, picked = self.record, settings.permissions
        if settings.planning and record.capabilities.terminal:
            raise Conflict("A terminal's program has its own keys for planning. Use those.")
        if picks_mode and {record.settings.permissions, record.own_settings.permissions} != {
            picked
        }:
            policy.current().check_permissions(picked)
            when = " from the next turn" if self.turn else ""
            text = f"{person.name} set the permissions to “{policy.MODE_NAMES[picked]}”{when}."
            self.transcript.append(Notice("info", text))
            record.own_mode = None
        elif record.own_mode and settings.planning != record.settings.planning:
            record.own_mode = replace(record.own_mode, planning=settings.planning)
        self.record.settings = settings
        self.save()

    async def restart(self) -> None:
        """To restart a stopped agent is to take the stop back, so its queue goes on."""
        if self.state in ("stopped", "failed"):
            self.queue.holds.release_all()
        await self.stop()
        self.wake()

    async def rebuild(self, person: Person) -> None:
        await self.stop()
        self.environment.rebuild_next_time(person)
        self.wake()

    async def review_trust(self) -> None:
        """Forget the answer about the folder, and restart, which asks again."""
        self._trust.reviewing = True
        await self.restart()

    async def set_guard(self, enabled: bool, person: Person) -> None:
        self.guard.check_choice(enabled)
        await self.stop()
        self.guard.choose(enabled, person)
        self.wake()

    async def reset(self, person: Person) -> None:
        await self.stop()
        self.record.context = Context(since=self.transcript.next_seq)
        if self.record.usage:
            self.record.usage.context_used = None
        self.transcript.append(Notice("info", f"{person.name} cleared the agent's context."))
        self.save()
        self.wake()

    async def take_over(self, person: Person) -> None:
        """Interrupt the agent, and hold its queue until the next prompt."""
        if self.record.taken_over is None:
            self.record.taken_over, self.record.context.handed_back = person, True
            self.transcript.append(Notice("info", f"{person.name} took over."))
            self.save()
        await self.interrupt()

    async def hand_back(self, person: Person) -> None:
        if self.record.taken_over is None:
            raise Conflict("Nobody has taken over from this agent.")
        await self.queue.add(_CARRY_ON, person)

    async def discard_copy(self, person: Person, seen: str | None) -> None:
        self.copy.require()
        self.queue.hold(Hold("stop", person))
        await self.stop()
        await self.copy.discard(person, seen)

    async def put_away_copy(self) -> None:
        """Its disk is freed later, unless a prompt takes the copy out again."""
        if self.record.has_copy:
            if self.copy.active:
                await self.stop()
            await self.copy.put_away()

    async def leave_copy(self) -> None:
        """From its next runtime on, the agent works in the project."""
        if environments.is_disposable(self.record.runs_in):
            raise Conflict("A disposable session always works on a private copy.")
        await self.stop()
        await self.put_away_copy()
        self.record.private = False
        told = (
            f"You no longer work on a private copy, but in the project itself: {self._project.root}"
            ". Use its paths from now on, and read each file again before you edit it."
        )
        notes.add(self.record.context, notes.about_project(told))
        self.save()

    async def return_to_copy(self) -> None:
        """The reverse of `leave_copy`, for a copy that is still there."""
        await self.stop()
        self.record.private, self.record.copy_put_away = True, None
        told = (
            f"You work on your private copy again, {self.copy.root}, and its changes have been "
            "taken back out of the project."
        )
        notes.add(self.record.context, notes.about_project(told))
        self.save()

    def _from_copy(self, changed: Callable[[Changed], None], notice: HistoryNotice) -> None:
        if isinstance(notice, Changed):
            changed(replace(notice, paths=list(map(self.copy.jupyter_path, notice.paths))))
            if self.driver and self.copy.active:
                self.driver.files_changed(notice.paths)
        elif isinstance(notice, WroteLate) and self.copy.active:
            self.late_changes.heard_of(notice.turn)

    async def close(self) -> None:
        self.jobs.silence()
        await self.stop()
        self._background.cancel()

    async def _admit_prompt(self, author: Person) -> None:
        await self._secrets.refresh()  # before a title is made of the prompt
        await self.gates.admit_prompt(author)

    # What the driver may ask: its `Host`

    def emit(self, event: Event) -> None:
        match valid := checked(event):
            case Usage():
                self.gates.count_usage(valid)
                self.record.usage = valid = _add(self.record.usage, valid)
                self.writer.write(valid)
                self.changed()
            case Tool():
                self._phases.saw(valid)
                if self.driver and (told := misdirected(valid, self.driver.launch)):
                    self.background(self._tell_now(told))
                self.writer.write(valid)
            case Event():
                self.writer.write(valid)

    async def _tell_now(self, text: str) -> None:
        """An agent that cannot be steered hears of it with its next prompt."""
        with contextlib.suppress(Refusal):
            turn = self.turn
            if turn and await turn.steer(TurnRecord(new_id(), turn.record.author, text)):
                return
        notes.add(self.record.context, notes.about_project(text))

    async def ask(self, request: Request) -> Answer:
        valid = checked(request)
        if not isinstance(valid, Request):
            raise ValueError("a malformed request")
        if refused := self.guard.trespass(valid):
            await self._tell_now(refused[1])
            return refused[0]
        with self._phases.asking(valid.call):
            return await self.guard.vet(valid, self.requests.ask)

    async def review_plan(self, plan: str) -> Verdict:
        planning = self.turn.planning if self.turn else None
        return await planning.review(plan) if planning else Verdict(None)

    def began_planning(self) -> Settings:
        assert self.turn and self.turn.planning
        return self.turn.planning.began()

    def edited(self, paths: list[str]) -> None:
        if self.turn:
            with contextlib.suppress(Refusal):
                self.history.name_paths(self.turn.record.id, paths, reported=True)

    def answered_by(self, model: object) -> None:
        if self.turn and isinstance(model, str):
            self.turn.answered_by(model)

    async def console(self) -> "Console":
        return await self.terminal.open()

    def woke(self) -> None:
        self.runner.agent_woke()

    def remember(self, conversation: str | None) -> None:
        self.stored.set_conversation(conversation)


def _add(total: Usage | None, spent: Usage) -> Usage:
    total = total or Usage(0, 0)
    return Usage(
        total.input_tokens + spent.input_tokens,
        total.output_tokens + spent.output_tokens,
        spent.context_used or total.context_used,
        spent.context_size or total.context_size,
        total.cost if spent.cost is None else round((total.cost or 0) + spent.cost, 6),
    )
