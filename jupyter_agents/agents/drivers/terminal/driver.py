"""Any command, in a terminal.

The program is started inside a turn, since it may set to work at once. After that, the Enter
that would start some work is held back, and let through inside a turn of its own.
"""

import asyncio
import contextlib
import shlex
import sys
import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ....core.errors import Conflict, Refusal
from ....core.records import Person
from ... import variables
from ...events import Notice, Text
from ...launch import Launch, Mount, Settings
from ...processes.tree import Job, ProcessTree, describe_exit
from ...terminal import reading
from ...terminal.activity import DOUBT, Activity
from ...terminal.console import NOT_RUNNING, Console
from ...terminal.hooks import Hooks, Report
from ...terminal.pty import Pty
from ...terminal.turn_end import SILENT_WORK, Quiet
from ..base import AgentError, Capabilities, Driver, Exited, Finished, Host, Woken, wrapped
from . import notes, programs
from .typist import as_keys

MAX_UNREAD = 4 << 20  # bytes of input that the program has not taken
_LOOK = 0.1  # seconds between looks at a turn
_RESTLESS = 5.0  # A file that changed this soon before a turn says nothing about that turn.
_READY_PATIENCE = 60.0
_ECHO_PATIENCE = 15.0  # for a known program to show a prompt that was typed in
_BY_CHOICE = (0, 130)  # exit codes; the second follows Ctrl+C
_END_OF_LINE = b"\x05"
_NO_MCP = (
    "In a terminal, only `codex`, `claude` and `opencode`, with no arguments, can be given MCP "
    "servers. Another program takes them from its own settings."
)
# They describe the terminal that the server was started in.
_OUTER = ("COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "STY")


class Terminal(Driver):
    _console: Console

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self._known = programs.find(launch)
        self.capabilities = Capabilities(resume=self._known is not None, terminal=True)
        self.conversation = launch.conversation
        self._hooks: Hooks | None = None
        self._pty: Pty | None = None
        self._gone: asyncio.Future[Exited] = asyncio.get_running_loop().create_future()
        self._quiet: Quiet | None = None  # during a turn
        self._activity: Activity | None = (
            None  # for a program whose hooks do not say when it is done
        )
        self._line = notes.Line()
        self._teller = notes.Teller(launch)
        self._launching = True
        self._held: list[tuple[bytes, Person]] = []
        self._asked = False  # the last turn ended on a question, so any key may start work
        self._changed: dict[str, float] = {}  # between turns
        self._attached = self._stopping = False
        if not (self._known and self._known.takes_mcp):
            self.withheld = dict.fromkeys(launch.definition.mcp_servers, _NO_MCP)

    @property
    def tree(self) -> ProcessTree | None:
        return self._pty.tree if self._pty else None

    async def start(self) -> None:
        self._console = await self.host.console()
        self._console.attach(self)
        self._attached = True
        self.awake, self.woken = True, Woken("launch")
        if self._known:
            self._hooks = await asyncio.to_thread(Hooks)
            self._hooks.listen(self._heard)

    async def stop(self) -> None:
        self._stopping = True
        await super().stop()
        if self._pty:
            await self._pty.close()
        if self._attached:
            self._console.detach(self, self._pty.exited.result() if self._pty else 1)
        if self._hooks:
            hooks, self._hooks = self._hooks, None
            await hooks.close()
        if not self._gone.done():
            self._gone.set_result(Finished(f"{self.title} was stopped."))

    async def exit(self) -> Exited:
        return await asyncio.shield(self._gone)

    async def jobs(self) -> list[Job]:
        if self._pty is None:
            return []
        jobs = await self._pty.tree.jobs()
        if self._pty.busy and not jobs:  # It is a job itself, so it must not be stopped as idle.
            return [Job(self._pty.pid, shlex.join(self.launch.command)[:300])]
        return jobs

    async def settle(self) -> None:
        if self._pty:
            await self._pty.tree.settle()

    async def interrupt(self) -> None:
        if self._pty and self._quiet:
            self._quiet.interrupted()
            for key in self._known.interrupt if self._known else programs.CTRL_C:
                self._pty.write(bytes([key]))
                await asyncio.sleep(_LOOK)  # Two Escapes at once would read as one key.

    def decline_work(self) -> bool:
        if self.woken.by != "keys":
            return False
        self.awake, self._held = False, []
        self._console.hold(False)
        return True

    def tell(self, notes: list[str], told: Callable[[], None]) -> None:
        self._teller.keep(notes, told)

    def files_changed(self, paths: Iterable[str]) -> None:
        now = time.monotonic()
        if self._quiet is None:
            self._changed = {p: at for p, at in self._changed.items() if now - at < _RESTLESS}
            self._changed |= dict.fromkeys(paths, now)
        elif any(path not in self._changed for path in paths):
            self._quiet.files_changed()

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
            self._quiet, self._launching, self._changed = None, False, {}

    async def _launch(self) -> None:
        pty = await self._spawn(self.launch)
        if pty.exited.done() and pty.exited.result() not in _BY_CHOICE and self.conversation:
            self.conversation = None
            self.host.emit(Notice("info", f"{self.title} could not resume, so it starts afresh."))
            self._console.attach(self)
            pty = await self._spawn(replace(self.launch, conversation=None, fork=False))
        if pty.exited.done():
            raise self._ending(pty.exited.result())
        self.background.start(self._watch(pty))

    async def _spawn(self, launch: Launch) -> Pty:
        """Start the program, and follow it until it waits for someone."""
        arguments: list[str] = []
        env = variables.with_provider(launch.definition, launch.env)
        if self._known and self._hooks:
            arguments, env = await asyncio.to_thread(self._known.start, launch, self._hooks)
            launch = replace(launch, mounts=[*launch.mounts, Mount(self._hooks.folder)])
        env = {name: value for name, value in env.items() if name not in _OUTER}
        env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", **launch.definition.env}
        screen = self._console.screen
        try:
            command, env = await wrapped(launch, arguments, env, terminal=True)
            pty = self._pty = await Pty.start(
                command, launch.cwd, env, screen.size, self._console.show
            )
        except OSError as error:
            raise Exited(f"{self.title} could not start: {error.strerror}.") from None
        except Refusal as refusal:  # of its environment
            raise Exited(f"{self.title} could not start. {refusal}") from None
        pty.resize(*screen.size)  # It may have changed meanwhile.
        activity = Activity(screen, pty, relayed=not launch.place.shows_processes)
        self._activity = None if self._known and self._known.reports else activity
        # A known program does nothing until it is prompted.
        quiet = self._quiet = Quiet(self._console, pty, None if self._known else activity)
        self._release()
        started = time.monotonic()

        def up() -> bool:
            waited = time.monotonic() - started
            drawn = screen.takes_pastes and any(screen.lines())
            if self._known and not drawn and waited < _READY_PATIENCE:
                return False
            # A full-screen program that keeps drawing is waiting all the same.
            patience = SILENT_WORK if self._known else 4 * DOUBT if quiet.at_work else DOUBT
            return quiet.over() or (waited > patience and not pty.by_line)

        await self._until(pty, lambda: self.awake or up())
        if self._activity and not pty.exited.done():
            await activity.look()
            activity.settle()
        return pty

    def _batch_at_work(self, pty: Pty) -> bool:
        """Whatever is typed meanwhile, its work belongs to its first turn."""
        listens = self._activity is not None and self._activity.listens
        return self.launch.one_off and sys.platform == "linux" and pty.busy and not listens

    async def _work(self, pty: Pty, prompt: str | None) -> None:
        screen = self._console.screen
        before, hooked = screen.still(), bool(self._known and self._known.reports)
        if prompt is None:
            await self._add_notes_to_keys(pty)
        quiet = self._quiet = Quiet(self._console, pty, self._activity, hooked)
        if hooked and (prompt is not None or self.woken.by == "agent"):
            quiet.heard("working")
        self._asked = False
        self._release()
        if prompt is not None:
            note = await self._teller.offer(pty, self._hooks, prompt)
            await self._type_in(pty, prompt + note)
            if note:
                self._teller.given()
            quiet.typed(b"\r")
        if self._known and not hooked:
            self.conversation = programs.LATEST
            self.host.remember(self.conversation)
        await self._until(pty, lambda: bool(self._held) or quiet.over())
        if self._activity and quiet.seen_idle and not self._held:
            self._activity.settle()
        self._quiet, self._asked = None, reading.asks(screen.lines())
        after, columns, masked = screen.still(), screen.size[0], self._console.secrets.text

        def output() -> str:
            return masked(reading.news(before.text(), after.text()), columns)

        self.host.emit(Text(await asyncio.to_thread(output)))
        if pty.exited.done():
            raise self._ending(pty.exited.result())

    async def _add_notes_to_keys(self, pty: Pty) -> None:
        """While the Enter after what someone typed is still held."""
        screen, line = self._console.screen, self._line
        note = await self._teller.offer(pty, self._hooks, line.text)
        enters = bool(self._held) and self._held[0][0].startswith((b"\r", b"\n"))
        if not (note and enters) or (line.moved and not screen.takes_pastes):
            return
        patience = time.monotonic() + 2
        await self._until(pty, lambda: line.is_shown(screen.lines()) or time.monotonic() > patience)
        if line.is_shown(screen.lines()):
            pty.write(_END_OF_LINE if line.moved else b"")
            with contextlib.suppress(AgentError):
                await self._paste(pty, note)
                self._teller.given()

    async def _type_in(self, pty: Pty, prompt: str) -> None:
        await self._paste(pty, prompt)
        pty.write(b"\r")
        self._line = notes.Line()

    async def _paste(self, pty: Pty, prompt: str) -> None:
        screen = self._console.screen
        keys = as_keys(prompt, screen.takes_pastes, pty.by_line)
        if self._known and reading.asks(screen.lines()):
            raise self._not_taken()
        shown = screen.lines()
        self._console.calm()
        pty.write(keys)
        if not pty.by_line:  # An Enter on the heels of a paste would be taken as part of it.
            patience = time.monotonic() + (_ECHO_PATIENCE if self._known else 0.5)
            await self._until(pty, lambda: screen.lines() != shown or time.monotonic() > patience)
            if self._known and screen.lines() == shown:
                raise self._not_taken()  # Enter would answer whatever it is asking.
            await asyncio.sleep(2 * _LOOK)

    def _not_taken(self) -> AgentError:
        return AgentError(
            f"{self.title} is not taking prompts. It may be asking something: answer in its "
            "terminal, then send the prompt again."
        )

    async def _until(self, pty: Pty, condition: Callable[[], bool]) -> None:
        while not pty.exited.done() and not condition():
            await asyncio.wait([pty.exited], timeout=_LOOK)
            if self._quiet:
                await self._quiet.look()

    async def _watch(self, pty: Pty) -> None:
        self._gone.set_result(self._ending(await asyncio.shield(pty.exited)))

    def _ending(self, code: int) -> Exited:
        if code in _BY_CHOICE:
            return Finished(f"{self.title} has ended.")
        last = "\n".join([line for line in self._console.screen.lines() if line][-3:])
        words = f" Its last words:\n{last}" if last else ""
        return Exited(f"{self.title} {describe_exit(code)}.{words}")

    def _wake(self, woken: Woken) -> None:
        self.awake, self.woken = True, woken
        self.host.woke()

    def _heard(self, report: Report) -> None:
        if report.conversation:
            self.conversation = report.conversation
            self.host.remember(self.conversation)
        if report.told and self._hooks:
            self._hooks.file(notes.FILE, "")
            self._teller.given()
        if report.path:
            self.report_edits([self.path(report.path)])
        if report.news == "asking":
            self._console.ring(f"{self.title} is asking for an answer.")
        if self._quiet and not self._launching:
            self._quiet.heard(report.news)
        elif report.news == "working" and not self.awake:
            self._wake(Woken("agent"))

    # What the console asks

    def type(self, data: bytes, person: Person) -> None:
        if self._stopping:  # The session already reads as stopped, and the keys would be lost.
            raise Conflict(NOT_RUNNING)
        pty = self._pty
        unread = sum(len(keys) for keys, _ in self._held) + (pty.unwritten if pty else 0)
        if unread + len(data) > MAX_UNREAD:
            raise Conflict("The program has not read the last 4 MiB that were typed.")
        if pty is None or self._held:
            self._held.append((data, person))
            return
        enter = None
        starts = self._launching and (self._known or not self._batch_at_work(pty))
        if self._quiet is None or starts or (self._quiet.lingers and not self._launching):
            editor = self._console.screen.takes_pastes and not pty.by_line
            answers = self._asked and not pty.by_line and data[:1].isalnum()
            enter = 0 if answers else reading.find_enter(data, editor)
        pty.write(data[:enter])
        self._line.add(data[:enter])
        if enter is not None:
            self._held.append((data[enter:], person))
            self._console.hold(True)
            self._wake(Woken("keys", person))
        elif self._quiet and not self._launching:
            self._quiet.typed(data)
        if data == b"\x1a":
            asyncio.get_running_loop().call_later(0.5, pty.resume)

    def reply(self, data: bytes) -> None:
        if self._pty and self._pty.unwritten < 1 << 16:  # It may ask for ever and never read.
            self._pty.write(data)

    def resize(self, columns: int, rows: int) -> None:
        if self._pty:
            self._pty.resize(columns, rows)

    def _release(self) -> None:
        held, self._held = self._held, []
        self._console.hold(False)
        for data, person in held:
            self.type(data, person)
