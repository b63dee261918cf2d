"""Any command, in a terminal.

The program is started inside a turn, since it may set to work at once. After that, the Enter
that would start some work is held back, and let through inside a turn of its own.
"""

import asyncio
import re
import shlex
import sys
import time
import uuid
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ....core.records import Person
from ...events import Notice, Text
from ...launch import Launch, Settings
from ...processes.tree import Job, ProcessTree
from ...terminal import reading
from ...terminal.activity import DOUBT, Activity
from ...terminal.console import Console
from ...terminal.hooks import Hooks, Report
from ...terminal.pty import Pty
from ...terminal.turn_end import SILENT_WORK, TurnEnd
from ..base import Capabilities, ConversationGone, Driver, Exited, Finished, Host, Woken
from . import naming, notes, programs, running
from .keyboard import Keyboard, Line
from .typist import Typist

_LOOK = 0.1  # seconds between looks at a turn
_RECENT_CHANGE = 5.0  # A file that changed this soon before a turn says nothing about the turn.
_READY_PATIENCE = 60.0
_NO_MCP = (
    "In a terminal, only `codex`, `claude` and `opencode`, with no arguments, can be given MCP "
    "servers. Another program takes them from its own settings."
)


class Terminal(Driver):
    _console: Console
    _keyboard: Keyboard

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self._known = programs.find(launch)
        self.capabilities = Capabilities(resume=self._known is not None, terminal=True)
        self.conversation = launch.conversation
        self._new_name = str(uuid.uuid4())  # for a conversation that the program has us name
        self._naming: asyncio.Task[None] | None = None
        self._hooks: Hooks | None = None
        self._pty: Pty | None = None
        self._exited: asyncio.Future[Exited] = asyncio.get_running_loop().create_future()
        self._turn_end: TurnEnd | None = None  # during a turn
        self._activity: Activity | None = None  # unless hooks say when the program is done
        self._notes = notes.PendingNotes(launch)
        self._launching = True
        self._changed: dict[str, float] = {}  # when each file changed between turns
        self._attached = False
        if not (self._known and self._known.takes_mcp):
            self.withheld = dict.fromkeys(launch.definition.mcp_servers, _NO_MCP)

    @property
    def tree(self) -> ProcessTree | None:
        return self._pty.tree if self._pty else None

    async def start(self) -> None:
        # Such a program cannot copy a conversation, and two sessions must never share one. Nor is
        # a word such as `latest`, which was once stored here, any one session's.
        old = self.launch.conversation if self._known and self._known.named else None
        if old and (self.launch.fork or not re.fullmatch(r"[\da-f-]{36}", old)):
            raise ConversationGone("The conversation is not this session's own.")
        self._console = await self.host.console()
        self._keyboard = Keyboard(self._console, self)
        self._console.attach(self._keyboard)
        self._attached = True
        self.awake, self.woken = True, Woken("launch")
        if self._known:
            self._hooks = await asyncio.to_thread(Hooks)
            self._hooks.listen(self._heard)

    async def stop(self) -> None:
        if self._attached:
            self._keyboard.closed = True
        await super().stop()
        if self._pty:
            await self._pty.close()
        if self._attached:
            self._console.detach(self._keyboard, self._pty.exited.result() if self._pty else 1)
        if self._hooks:
            hooks, self._hooks = self._hooks, None
            await hooks.close()
        if not self._exited.done():
            self._exited.set_result(Finished(f"{self.title} was stopped."))

    async def exit(self) -> Exited:
        return await asyncio.shield(self._exited)

    async def jobs(self) -> list[Job]:
        if self._pty is None:
            return []
        jobs = await self._pty.tree.jobs()
        if self._pty.busy and not jobs:  # A busy program must not be stopped as idle.
            return [Job(self._pty.pid, shlex.join(self.launch.command)[:300])]
        return jobs

    async def settle(self) -> None:
        if self._pty:
            await self._pty.tree.settle()

    async def interrupt(self) -> None:
        if self._pty and self._turn_end:
            self._turn_end.interrupted()
            for key in self._known.interrupt if self._known else programs.CTRL_C:
                self._pty.write(bytes([key]))
                await asyncio.sleep(_LOOK)  # Two Escapes at once would read as one key.

    def decline_work(self) -> bool:
        if self.woken.by != "keys":
            return False
        self.awake = False
        self._keyboard.take_held()
        return True

    def tell(self, notes: list[str], told: Callable[[], None]) -> None:
        self._notes.keep(notes, told)

    def files_changed(self, paths: Iterable[str]) -> None:
        now = time.monotonic()
        if self._turn_end is None:
            self._changed = {p: at for p, at in self._changed.items() if now - at < _RECENT_CHANGE}
            self._changed |= dict.fromkeys(paths, now)
        elif any(path not in self._changed for path in paths):
            self._turn_end.files_changed()

    # Turns

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        self.awake = False
        self.files_changed(())
        try:
            if self._pty is None:
                await self._launch()
            else:
                await self._work(self._pty, blocks[-1] if blocks else None)
        finally:
            self._turn_end, self._launching, self._changed = None, False, {}

    async def _launch(self) -> None:
        pty = await self._spawn(self.launch)
        if (
            pty.exited.done()
            and pty.exited.result() not in running.CLEAN_EXITS
            and self.conversation
        ):
            self.conversation = None
            self.host.emit(Notice("info", f"{self.title} could not resume, so it starts afresh."))
            self._console.attach(self._keyboard)
            pty = await self._spawn(replace(self.launch, conversation=None, fork=False))
        if pty.exited.done():
            raise running.ending(self.title, pty.exited.result(), self._console)
        self.background.start(self._watch(pty))
        if self._known:
            self._naming = self.background.start(self._learn_version(self._known.title))

    async def _learn_version(self, title: str) -> None:
        self.program = await asyncio.to_thread(naming.program, self.launch, title)

    async def _spawn(self, launch: Launch) -> Pty:
        """Start the program, and follow it until it waits for someone."""
        screen = self._console.screen
        pty = await running.start(launch, self._known, self._hooks, self._console, self._new_name)
        self._pty = self._keyboard.pty = pty
        pty.resize(*screen.size)  # The size may have changed meanwhile.
        activity = Activity(screen, pty, relayed=not launch.place.shows_processes)
        self._activity = None if self._known and self._known.reports else activity
        # A known program does nothing until it is prompted.
        turn_end = self._turn_end = TurnEnd(self._console, pty, None if self._known else activity)
        self._keyboard.release()
        started = time.monotonic()

        def waits_for_someone() -> bool:
            waited = time.monotonic() - started
            drawn = screen.takes_pastes and any(screen.lines())
            if self._known and not drawn and waited < _READY_PATIENCE:
                return False
            # A full-screen program that keeps drawing is waiting all the same.
            patience = SILENT_WORK if self._known else 4 * DOUBT if turn_end.at_work else DOUBT
            return turn_end.reached() or (waited > patience and not pty.by_line)

        await self._until(pty, lambda: self.awake or waits_for_someone())
        if self._activity and not pty.exited.done():
            await activity.look()
            activity.note_idle()
        return pty

    def _batch_at_work(self, pty: Pty) -> bool:
        """A batch job's work belongs to its first turn, whatever is typed meanwhile."""
        listens = self._activity is not None and self._activity.listens
        return self.launch.one_off and sys.platform == "linux" and pty.busy and not listens

    async def _work(self, pty: Pty, prompt: str | None) -> None:
        screen, keyboard = self._console.screen, self._keyboard
        before, hooked = screen.snapshot(), bool(self._known and self._known.reports)
        typist = Typist(self.title, self._known is not None, self._console, pty, self._until)
        # On a busy machine, a program's hooks can take seconds to say that it has a prompt.
        prompted = prompt is not None or notes.is_prompt(keyboard.line.text)
        if prompt is None:
            line = keyboard.line
            note = await self._notes.offer(pty, self._hooks, line.text)
            if note and keyboard.holds_enter and await typist.add_to(line, note):
                self._notes.given()
        turn_end = self._turn_end = TurnEnd(self._console, pty, self._activity, hooked)
        if hooked and (prompted or self.woken.by == "agent"):
            turn_end.heard("working")
        keyboard.question_open = False
        keyboard.release()
        if prompt is not None:
            note = await self._notes.offer(pty, self._hooks, prompt)
            await typist.submit(prompt + note)
            keyboard.line = Line()
            if note:
                self._notes.given()
            turn_end.typed(b"\r")
        if self._known and self._known.named:
            self.conversation = self.conversation or self._new_name
            self.host.remember(self.conversation)
        await self._until(pty, lambda: bool(keyboard.held) or turn_end.reached())
        if self._activity and turn_end.seen_idle and not keyboard.held:
            self._activity.note_idle()
        self._turn_end, keyboard.question_open = None, reading.asks(screen.lines())
        after, columns, masked = screen.snapshot(), screen.size[0], self._console.secrets.text

        def output() -> str:
            return masked(reading.news(before.text(), after.text()), columns)

        self.host.emit(Text(await asyncio.to_thread(output)))
        if self._naming:
            await asyncio.wait([self._naming])
        if pty.exited.done():
            raise running.ending(self.title, pty.exited.result(), self._console)

    async def _until(self, pty: Pty, condition: Callable[[], bool]) -> None:
        while not pty.exited.done() and not condition():
            await asyncio.wait([pty.exited], timeout=_LOOK)
            if self._turn_end:
                await self._turn_end.look()

    async def _watch(self, pty: Pty) -> None:
        code = await asyncio.shield(pty.exited)
        self._exited.set_result(running.ending(self.title, code, self._console))

    def _wake(self, woken: Woken) -> None:
        self.awake, self.woken = True, woken
        self.host.woke()

    def _heard(self, report: Report) -> None:
        if report.conversation:
            self.conversation = report.conversation
            self.host.remember(self.conversation)
        self.host.answered_by(report.model)
        if report.told and self._hooks:
            self._hooks.file(notes.FILE, "")
            self._notes.given()
        if report.path:
            self.report_edits([self.path(report.path)])
        if report.news == "asking":
            self._console.ring(f"{self.title} is asking for an answer.")
        if self._turn_end and not self._launching:
            self._turn_end.heard(report.news)
        elif report.news == "working" and not self.awake:
            self._wake(Woken("agent"))

    # What the keyboard asks

    def enter_begins_turn(self, pty: Pty) -> bool:
        if self._turn_end is None:
            return True
        if self._launching:
            return self._known is not None or not self._batch_at_work(pty)
        return self._turn_end.may_be_done

    def enter_held(self, person: Person) -> None:
        self._wake(Woken("keys", person))

    def keys_passed(self, keys: bytes) -> None:
        if self._turn_end and not self._launching:
            self._turn_end.typed(keys)
