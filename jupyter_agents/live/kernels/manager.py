"""A notebook's live kernel: the same one that its browsers use, started if there is none."""

import asyncio
import contextlib
import copy
import functools
import os
import queue
import uuid
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from jupyter_client.kernelspec import NoSuchKernel
from jupyter_core.utils import ensure_async
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager

from ...content.notebooks import Notebook
from ...core import paths
from ...core.errors import Conflict, Invalid
from ...history import History
from . import enclosed
from .busy import BusyWatch, Claim
from .displays import Displays, Save
from .enclosed import Enclosure
from .output_widgets import OutputWidgets, state_in
from .outputs import Output, Outputs, display_of
from .run_log import UNRECORDED, RunLog
from .senders import OURS
from .staleness import Standing, standings

Json = dict[str, Any]
State = Literal["queued", "running", "ok", "error", "lost", "skipped"]
# Gives Python to run unseen just before an execution, given the id of the client that sends both.
Prelude = Callable[[str], str]

_LOOK = 0.5  # seconds of silence after which we check that the kernel is still there
_WIDGET_PATIENCE = 10.0  # A person's long cell may be ahead of what we tell a widget.
_START_PATIENCE = 30.0  # for a kernel that is not busy, and may be starting
# A failure would replace the traceback that a person's `%debug` is to show.
_FORGIVING = """
for code in {!r}:
    with __import__("contextlib").suppress(Exception):
        exec(code, {{}})
"""
# IPython withholds a value if the last cell in its history ends with a semicolon, and code that is
# not recorded never is that cell. This lifts the rule for the next execution.
_SHOW_NEXT_VALUE = """
shell = __import__("IPython").get_ipython()
def restore(result):
    vars(shell.displayhook).pop("quiet", None)
    shell.events.unregister("post_run_cell", restore)
if shell.displayhook.quiet():
    shell.displayhook.quiet = lambda: False
    shell.events.register("post_run_cell", restore)
"""


class Execution:
    """One piece of code on its way through a kernel. `lost` means that the kernel went away."""

    def __init__(self, code: str, recorded: bool = True) -> None:
        self.code = code
        self.recorded = recorded  # whether it counts in the kernel's own history, as a cell does
        self.state: State = "queued"
        self.sent = False
        self.count: int | None = None
        self.outputs = Outputs()
        self.widgets = OutputWidgets()
        self.updates: dict[str, Output] = {}  # to displays of earlier cells, by display id
        self.turn: str | None = None  # that those updates are credited to
        self.save: Save | None = None  # for a cell: writes its outputs again after an update
        self.on_print: Callable[[str], None] | None = None
        self.on_message: Callable[[Json], None] = lambda message: None  # the reply too
        # Told when an undo or a redo of this gives variables the values of earlier times.
        self.on_restore: Callable[[dict[str, float]], None] | None = None
        self.expressions: dict[str, str] = {}  # whose values the reply is to have

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


class Kernel:
    def __init__(
        self, id: str, manager: Any, busy_watch: BusyWatch, displays: dict[str, Displays]
    ) -> None:
        """`displays` is shared, and holds every kernel's by its id."""
        self.id = id
        self._manager, self._busy_watch, self._displays = manager, busy_watch, displays
        self._kernel = manager.get_kernel(id)

    @property
    def name(self) -> str:
        return str(self._kernel.kernel_name)

    @property
    def language(self) -> str:
        return str(self._kernel.kernel_spec.language).lower()

    @property
    def state(self) -> str:
        return str(getattr(self._kernel, "execution_state", None) or "starting")

    @property
    def exists(self) -> bool:
        """Until it is shut down. A restart does not end it."""
        return self.id in self._manager

    @property
    def life(self) -> object:
        """Another object after each restart."""
        return self._kernel.ready

    @property
    def pid(self) -> int | None:
        return getattr(self._kernel.provisioner, "pid", None)

    @property
    def enclosure(self) -> Enclosure | None:
        """What keeps it in a private copy."""
        return enclosed.enclosure_of(self._kernel)

    def when_busy(self, tell: Callable[[], None]) -> None:
        """Call `tell` whenever the kernel takes up a cell or a widget's message, from anyone."""
        self._kernel.observe(lambda to: tell() if to.new == "busy" else None, "execution_state")

    async def interrupt(self) -> None:
        if self.id in self._manager:
            await ensure_async(self._manager.interrupt_kernel(self.id))

    async def restart(self) -> None:
        await self._manager.restart_kernel(self.id)

    async def save_displays(self) -> None:
        """Write the outputs of earlier cells that code has updated."""
        if displays := self._displays.get(self.id):
            await displays.save()

    async def execute(
        self,
        execution: Execution,
        in_turn: Claim,
        wanted: Callable[[Execution], Awaitable[bool]] | None = None,
        preludes: Sequence[Prelude | None] = (),
    ) -> None:
        """Run the code, after whatever people have queued, if it is still `wanted` by then.

        What the kernel does is the work of the turn that `in_turn()` names.
        """
        client = await self._connect(OURS if execution.recorded else UNRECORDED)
        life, claim = self._kernel.ready, None
        try:
            await self._wait_until_free(client, life)
            if wanted and not await wanted(execution):
                execution.state = "skipped"
                return
            unseen = [prelude(client.session.session) for prelude in preludes if prelude]
            if not execution.recorded and self.language == "python":
                unseen.insert(0, _SHOW_NEXT_VALUE)
            if unseen:
                self._busy_watch.claim(self.id, in_turn)
                _send_unseen(client, _FORGIVING.format(unseen))
            claim = self._busy_watch.claim(self.id, in_turn, execution.code)
            execution.sent = True
            # With `stop_on_error`, our failure would cancel the cells that people have queued.
            request = client.execute(
                execution.code,
                store_history=execution.recorded,
                user_expressions=execution.expressions,
                allow_stdin=False,
                stop_on_error=False,
            )
            await self._follow(client, life, request, execution)
            with contextlib.suppress(TimeoutError, _Gone):
                async with asyncio.timeout(_WIDGET_PATIENCE):
                    tell = functools.partial(self._tell_widget, client, life, in_turn)
                    await execution.widgets.fill(tell)
        except _Gone:
            execution.state = "lost"
            self._busy_watch.withdraw(self.id, claim)
        finally:
            client.stop_channels()

    async def call(self, code: str, patience: float) -> str | None:
        """Run Python of our own, unseen, and give its error if it has one.

        Raises TimeoutError, with nothing sent, if the kernel stays busy for `patience` seconds.
        """
        client, claim = await self._connect(), None
        life = self.life
        try:
            async with asyncio.timeout(patience if self.state == "busy" else _START_PATIENCE):
                await self._wait_until_free(client, life)
            claim = self._busy_watch.claim(self.id, lambda: "")
            content = (await self._reply(client, life, _send_unseen(client, code)))["content"]
        except _Gone:
            self._busy_watch.withdraw(self.id, claim)
            return "The kernel died."
        finally:
            client.stop_channels()
        return None if content["status"] == "ok" else str(content.get("ename", content["status"]))

    async def _connect(self, name: str = OURS) -> Any:
        while self._kernel.shutting_down and self.exists:  # noqa: ASYNC110
            await asyncio.sleep(0.05)  # The kernel is restarting, and this code is for afterwards.
        client = self._kernel.client()
        client.session.session = f"{name}{uuid.uuid4()}"  # A kernel tells clients apart by this.
        client.start_channels(stdin=False, hb=False, control=False)
        return client

    async def _reply(self, client: Any, life: object, request: str) -> Json:
        while True:
            reply = await self._next(client.get_shell_msg, life)
            if reply["parent_header"].get("msg_id") == request:
                return reply

    async def _wait_until_free(self, client: Any, life: object) -> None:
        """Until the kernel is free and we hear what it publishes, or we would miss outputs."""
        while True:
            client.kernel_info()
            await self._next(client.get_shell_msg, life)
            try:
                await client.get_iopub_msg(timeout=0.1)
                return
            except queue.Empty:
                continue

    async def _follow(self, client: Any, life: object, request: str, execution: Execution) -> None:
        async for message in self._published(client, life, request):
            kind, content = message["msg_type"], message["content"]
            execution.state = "running"
            execution.on_message(message)
            if kind == "execute_input":
                execution.count = content.get("execution_count")
            elif kind == "comm_msg":
                execution.widgets.hear(content, request)
            else:
                self._take_output(execution, message, life)
        execution.on_message(reply := await self._reply(client, life, request))
        content = reply["content"]
        for page in content.get("payload") or []:  # what `name?` shows
            if page.get("source") == "page":
                execution.outputs.add("display_data", page)
        execution.count = content.get("execution_count", execution.count)
        states: dict[str, State] = {"ok": "ok", "error": "error"}
        execution.state = states.get(content["status"], "skipped")

    def _take_output(self, execution: Execution, message: Json, life: object) -> None:
        kind, content = message["msg_type"], message["content"]
        outputs = execution.widgets.capturing or execution.outputs
        if kind == "stream" and execution.on_print:
            execution.on_print(content["text"])
        if (display := display_of(content)) is None:
            outputs.add(kind, content)
            return
        displays = self._displays_in(life)
        own = outputs.shows(display) or execution.outputs.shows(display)
        if kind == "update_display_data" and not own:
            execution.updates[display] = {"output_type": "display_data", "data": content["data"]}
        outputs.add(kind, content)
        if execution.save and outputs is execution.outputs and outputs.shows(display):
            displays.follow(outputs, execution.save)
        else:
            outputs.update(display, content)
            execution.outputs.update(display, content)
        displays.hear(message, execution.turn)

    def _displays_in(self, life: object) -> Displays:
        for id in [id for id, displays in self._displays.items() if not displays.alive()]:
            del self._displays[id]
        if self.id not in self._displays:
            self._displays[self.id] = Displays(self._kernel, lambda: self._lives(life))
        return self._displays[self.id]

    async def _tell_widget(
        self, client: Any, life: object, in_turn: Claim, widget: str, data: Json
    ) -> Json:
        request = client.session.msg("comm_msg", {"comm_id": widget, "data": data})
        state: Json = {}
        claim = self._busy_watch.claim(self.id, in_turn)
        try:
            client.shell_channel.send(request)
            async for message in self._published(client, life, request["header"]["msg_id"]):
                if message["content"].get("comm_id") == widget:
                    state |= state_in(message["content"])
        finally:
            self._busy_watch.withdraw(self.id, claim)
        return state

    async def _published(self, client: Any, life: object, request: str) -> AsyncIterator[Json]:
        """What the kernel says about this request, until it is done with it."""
        while True:
            message = await self._next(client.get_iopub_msg, life)
            if message["parent_header"].get("msg_id") == request:
                if message["content"].get("execution_state") == "idle":
                    return
                yield message

    def _lives(self, life: object) -> bool:
        """A kernel gets a new `ready` whenever it is shut down or started again."""
        return self.id in self._manager and self._kernel.ready is life

    async def _next(self, receive: Callable[..., Any], life: object) -> Json:
        await asyncio.sleep(0)  # A flood of messages must not hold the event loop.
        while True:
            try:
                message: Json = await receive(timeout=_LOOK)
                return message
            except queue.Empty:
                if not self._lives(life):
                    raise _Gone from None


def _send_unseen(client: Any, code: str) -> str:
    """It leaves no name behind, and works though a person's variable is called `exec`."""
    wrapped = f"__import__('builtins').exec({code!r}, {{}})"
    return str(client.execute(wrapped, silent=True, stop_on_error=False))


class _Gone(Exception):
    pass


class Kernels:
    def __init__(self, server: Any, busy_watch: BusyWatch) -> None:
        self._server, self._busy_watch = server, busy_watch
        self._starting = weakref.WeakValueDictionary[str, asyncio.Lock]()  # by notebook
        self._prefix, self._root = "", Path()  # of a private copy
        self._displays: dict[str, Displays] = {}
        self.run_log = RunLog(server.kernel_manager, busy_watch)

    def within(self, prefix: str, root: Path) -> "Kernels":
        """The same for the private copy at `root`, with paths from there. Jupyter's paths have the
        `prefix` in front."""
        view = copy.copy(self)
        view._prefix, view._root = f"{prefix}/", root
        return view

    async def close(self) -> None:
        await asyncio.gather(*(displays.close() for displays in self._displays.values()))

    async def find(self, path: str) -> Kernel | None:
        listed = await self._server.session_manager.list_sessions()
        sessions = {each["path"]: each for each in reversed(listed) if each["kernel"]}
        known: str | None = self._prefix + path
        if sessions and known not in sessions:
            known = await asyncio.to_thread(self._by_link, path, sessions)
        if (
            known not in sessions
            or sessions[known]["kernel"]["id"] not in self._server.kernel_manager
        ):
            return None
        kernel = self._kernel(sessions[known])
        if self._prefix and not (kernel.enclosure and kernel.enclosure.root == self._root):
            raise Conflict(
                f"Someone has given {path} a kernel from outside this private copy. Ask "
                "them to choose a new kernel for the notebook."
            )
        return kernel

    def _by_link(self, path: str, opened: Iterable[str]) -> str | None:
        """Jupyter knows a notebook by the path that it was opened at, which may hold a link."""
        root = Path(os.path.realpath(self._root if self._prefix else self._server.root_dir))
        for each in opened:
            inner = each.removeprefix(self._prefix)
            if each.startswith(self._prefix) and paths.within(root, root / inner) == path:
                return each
        return None

    async def notebooks(self) -> list[str]:
        """Those that have a kernel."""
        return [
            session["path"].removeprefix(self._prefix)
            for session in await self._server.session_manager.list_sessions()
            if session["type"] == "notebook" and session["kernel"]
            if session["path"].startswith(self._prefix)
            if self._prefix or not self._kernel(session).enclosure
        ]

    async def notebooks_of(self, id: str) -> list[tuple[str, Kernel]]:
        return [
            (session["path"].removeprefix(self._prefix), self._kernel(session))
            for session in await self._server.session_manager.list_sessions()
            if session["type"] == "notebook" and (session["kernel"] or {}).get("id") == id
            if session["path"].startswith(self._prefix)
        ]

    def lives(self, id: str, life: object) -> bool:
        manager = self._server.kernel_manager
        return id in manager and manager.get_kernel(id).ready is life

    def has_clients(self, id: str) -> bool:
        manager = self._server.kernel_manager
        return id in manager and bool(manager.kernel_model(id)["connections"])

    async def standings(self, path: str, notebook: Notebook) -> dict[int, Standing]:
        """Of the cells that the notebook's kernel has run since it last started."""
        if not (kernel := await self.find(path)):
            return {}
        runs, python = self.run_log.of(kernel.id), kernel.language == "python"
        return await asyncio.to_thread(standings, notebook.cells, runs, python)

    async def start_enclosed(
        self, inside: Enclosure, notebook: Path, name: str | None, id: str | None, history: History
    ) -> Kernel:
        """One of Jupyter's kernels, for a notebook at this place in a private copy."""
        manager, id = self._server.kernel_manager, id or str(uuid.uuid4())
        if id in manager:
            raise Conflict("There is a kernel with that id already.")
        self._busy_watch.elsewhere[id] = history
        await enclosed.start(manager, inside, notebook, name, id)
        return Kernel(id, manager, self._busy_watch, self._displays)

    async def end_enclosed(self, inside: Enclosure) -> None:
        manager = self._server.kernel_manager
        for id in manager.list_kernel_ids():
            if id in manager and enclosed.enclosure_of(manager.get_kernel(id)) is inside:
                with contextlib.suppress(KeyError, RuntimeError):  # It is being shut down already.
                    await ensure_async(manager.shutdown_kernel(id, now=True))

    @contextlib.asynccontextmanager
    async def private(
        self, inside: Enclosure, notebook: Path, metadata: Json
    ) -> AsyncIterator[Kernel]:
        """A new kernel for the notebook at this place, which Jupyter does not list."""
        name = (await self.specification(*_wanted(metadata)))["name"]
        manager: Any = AsyncMappingKernelManager(  # type: ignore[no-untyped-call]
            parent=self._server,
            kernel_spec_manager=self._server.kernel_spec_manager,
            connection_dir=self._server.runtime_dir,
            cull_idle_timeout=0,
        )
        try:
            try:
                id = await enclosed.start(manager, inside, notebook, name)
            except (NoSuchKernel, OSError, RuntimeError) as error:
                raise Conflict(f"The kernel `{name}` could not start: {error}") from None
            yield Kernel(id, manager, self._busy_watch.for_others(manager), {})
        finally:
            await manager.shutdown_all(now=True)

    async def path_of(self, kernel: Kernel, known: str) -> str:
        """Where the notebook is now that was at `known` and has this kernel."""
        now = [path for path, _ in await self.notebooks_of(kernel.id)]
        if len(now) != 1 or now == [known]:
            return known
        still = await ensure_async(self._server.contents_manager.file_exists(self._prefix + known))
        return known if still else str(now[0])

    async def get(self, path: str, metadata: Json) -> Kernel:
        """The notebook's kernel. `metadata` is the notebook's, and says which one to start."""
        whole = self._prefix + path
        async with self._starting.setdefault(whole, asyncio.Lock()):
            if found := await self.find(path):
                return found
            name = (await self.specification(*_wanted(metadata)))["name"]
            try:
                session = await self._server.session_manager.create_session(
                    path=whole, name=path.rpartition("/")[2], type="notebook", kernel_name=name
                )
            except (NoSuchKernel, OSError, RuntimeError) as error:
                raise Conflict(f"The kernel `{name}` could not start: {error}") from None
            return self._kernel(session)

    async def specification(self, name: str | None, language: str | None = None) -> Json:
        """As in JupyterLab: that kernel, or else the only one for its language, or the default."""
        manager = self._server.kernel_spec_manager
        if asyncio.iscoroutinefunction(manager.get_all_specs):
            found = await manager.get_all_specs()
        else:
            found = await asyncio.to_thread(manager.get_all_specs)
        specs = {key: entry["spec"] for key, entry in found.items()}
        if not name and not language:
            name = self._server.kernel_manager.default_kernel_name
        alike = [k for k, spec in specs.items() if spec["language"].lower() == language]
        chosen = (name or "").lower()
        if chosen not in specs:
            if len(alike) != 1:
                raise Invalid(
                    f"The kernel `{name or language}` is not installed. "
                    f"The installed ones are: {', '.join(specs) or 'none'}."
                )
            chosen = alike[0]
        spec = specs[chosen]
        return {"display_name": spec["display_name"], "language": spec["language"], "name": chosen}

    def _kernel(self, session: Json) -> Kernel:
        manager = self._server.kernel_manager
        return Kernel(session["kernel"]["id"], manager, self._busy_watch, self._displays)


def _wanted(metadata: Json) -> tuple[str | None, str | None]:
    return _text(metadata, "kernelspec", "name"), language_of(metadata)


def language_of(metadata: Json) -> str | None:
    found = _text(metadata, "kernelspec", "language") or _text(metadata, "language_info", "name")
    return found and found.lower()


def _text(metadata: Json, table: str, key: str) -> str | None:
    value = metadata[table].get(key) if isinstance(metadata.get(table), dict) else None
    return value if value and isinstance(value, str) else None
