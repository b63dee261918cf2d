"""Gives history the code that kernels run, with who ran it and when.

A cell only adds a note in memory. Masking it, finding its packages and storing it happen later.
"""

import asyncio
import logging
import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import psutil

from ...content.code.mentions import imports
from ...core import installed, names, paths
from ...core.background import Background
from ...core.errors import Refusal
from ...core.records import new_id
from ...history import History
from ...history.records import Author, FileRead, Run, RunState

LONGEST = 100_000  # characters of one run's code
MOST_WAITING = 5000  # runs that are held in memory until they can be stored
_PACE = 1.0  # seconds between writes to history
_SKEW = 60.0  # seconds by which a kernel's clock may differ from ours and still be believed
# Evaluated in the kernel after an agent's cell. An error would replace what `%debug` is to show.
READS = {
    "reads": "getattr(__import__('sys').modules.get('_jupyter_agents_inside.reading'),"
    " 'take', [].copy)()"
}

Json = dict[str, Any]
Mask = Callable[[str], str]
_Answer = tuple[list[tuple[str, int, int]], list[str]]

log = logging.getLogger(__name__)


class RunSettings(NamedTuple):
    of_people: bool = True  # whether people's own runs are recorded
    for_viewers: bool = False  # whether viewers see their code


class Place(NamedTuple):
    """Where a notebook is."""

    root: Path
    history: History
    path: str


@dataclass
class _Life:
    """One kernel process."""

    kernel: str
    name: str
    language: str
    pid: int | None
    id: str = field(default_factory=new_id)
    path: str = ""  # of its notebook or console, as Jupyter has it
    prefix: Path | None = None  # of its Python
    packages: dict[str, dict[str, str]] = field(default_factory=dict)  # by module, as first loaded


@dataclass(eq=False)
class NotedRun:
    """Follows what a kernel says about one request."""

    life: _Life
    author: Author
    changed: Callable[["NotedRun"], None]
    cell: str | None = None
    is_cell: bool = True
    path: str | None = None
    id: str = field(default_factory=new_id)
    code: str = ""
    count: int | None = None
    began: float = 0
    ended: float | None = None
    state: RunState = "ok"
    reads: str = ""  # the kernel's answer to `READS`
    cwd: str | None = None
    restored: dict[str, float] = field(default_factory=dict)

    def hear(self, message: Json) -> None:
        kind, content = message["msg_type"], message["content"]
        if kind == "execute_input":
            count = content.get("execution_count")
            self.count = count if self.is_cell and isinstance(count, int) else None
            self.code, self.began = str(content.get("code")), time_of(message)
            self.changed(self)
        elif kind == "error":
            self.state = "failed"
        elif kind == "execute_reply" or content.get("execution_state") == "idle":
            with suppress(KeyError, TypeError):
                self.reads = content["user_expressions"]["reads"]["data"]["text/plain"]
            self._end(time_of(message))

    def close(self) -> None:
        """No more will be heard of it."""
        if self.ended is None:
            self.state = "failed"
            self._end(time.time())

    def _end(self, when: float) -> None:
        if self.began and self.ended is None:
            self.ended = max(when, self.began)
            self.changed(self)


class RunRecorder:
    def __init__(
        self,
        server: Any,
        settings: RunSettings,
        place_of: Callable[[str], Place],
        mask_for: Callable[[set[str]], Awaitable[Mask]],
        agents_in_use: Callable[[], bool],
    ) -> None:
        self.settings = settings
        self._server, self._place_of, self.mask_for = server, place_of, mask_for
        self._agents_in_use = agents_in_use
        self._lives: WeakKeyDictionary[object, _Life] = WeakKeyDictionary()
        self._waiting: dict[NotedRun, None] = {}  # in order. One that is running stays here.
        self._due, self._storing = asyncio.Event(), asyncio.Lock()
        self._background = Background()

    def note(
        self, kernel: str, author: Author, cell: str | None = None, is_cell: bool = True
    ) -> NotedRun:
        """For a request that the kernel with this id is about to run, or has just begun."""
        manager = self._server.kernel_manager.get_kernel(kernel)
        if (life := self._lives.get(manager.ready)) is None:  # Each restart has a new `ready`.
            language = str(manager.kernel_spec.language).lower()
            pid = getattr(manager.provisioner, "pid", None)
            life = self._lives[manager.ready] = _Life(kernel, manager.kernel_name, language, pid)
            self._background.start(self._find_notebooks([life]))  # It may be gone in a moment.
        return NotedRun(life, author, self._changed, cell, is_cell)

    def note_restore(self, kernel: str, author: Author, times: dict[str, float]) -> None:
        """An undo or a redo of that agent's work gave variables the values of those times."""
        noted = self.note(kernel, author, is_cell=False)
        noted.restored = times
        noted.began = noted.ended = time.time()
        self._changed(noted)

    async def keep_storing(self) -> None:
        while True:
            await self._due.wait()
            await asyncio.shield(self.store())
            await asyncio.sleep(_PACE)

    async def store(self) -> None:
        """Until a project has a session, its people's runs stay in memory."""
        async with self._storing:
            self._due.clear()
            try:
                await self._store()
            except Exception:
                self._waiting.clear()
                log.exception("Runs could not be recorded")

    async def _store(self) -> None:
        if not self._waiting:
            return
        unplaced = [run for run in self._waiting if run.path is None]
        await self._find_notebooks([run.life for run in unplaced])
        for run in self._waiting:
            run.path = run.life.path if run.path is None else run.path
        if not self._agents_in_use():
            return
        noted, by_history = [*self._waiting], defaultdict(list)
        self._waiting = {run: None for run in noted if run.ended is None}
        for run in noted:
            place = self._place_of(run.path or "")
            by_history[place.history].append((run, place))
        for history, placed in by_history.items():
            mask = await self.mask_for({place.path for _, place in placed})
            try:
                await history.add_runs(await asyncio.to_thread(_records, placed, mask))
            except Refusal:  # History is paused. These go with the next run.
                self._waiting = dict.fromkeys(run for run, _ in placed) | self._waiting

    async def before_purge(self) -> None:
        """What cannot be stored now would be stored after the purge, out of its reach."""
        await self.store()
        self._waiting.clear()

    def _changed(self, run: NotedRun) -> None:
        self._waiting[run] = None
        if len(self._waiting) > MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        self._due.set()

    async def _find_notebooks(self, lives: list[_Life]) -> None:
        sessions = await self._server.session_manager.list_sessions() if lives else []
        sessions.sort(key=lambda session: session["type"] == "notebook")  # It wins over a console.
        opened = {(each["kernel"] or {}).get("id"): each["path"] for each in sessions}
        for life in lives:
            life.path = opened.get(life.kernel) or life.path


def time_of(message: Json) -> float:
    """By the kernel's clock, since cells may follow one another faster than we hear of them."""
    date, now = message["header"].get("date"), time.time()
    sent = date.timestamp() if isinstance(date, datetime) and date.microsecond else now
    return sent if abs(sent - now) < _SKEW else now


def _records(placed: list[tuple[NotedRun, Place]], mask: Mask) -> list[Run]:
    cwds = {pid: _cwd_of(pid) for pid in {run.life.pid for run, _ in placed}}
    records = []
    # History knows a notebook by its real path, and Jupyter by the one that it was opened at.
    real = {at: paths.within(at.root, at.root / at.path) for at in {place for _, place in placed}}
    for run, place in placed:
        root, path = place.root, real[place] or place.path
        life, ended = run.life, run.ended
        run.cwd = run.cwd or cwds[life.pid]
        cwd = _within(root, run.cwd or "/")
        reads, loaded = _reads(root, run.reads)
        # Masked before it is cut, which could leave a secret too short to know.
        code = mask(run.code[: 2 * LONGEST].encode(errors="replace").decode())
        records.append(
            Run(
                id=run.id,
                kernel=life.id,
                kernel_name=life.name,
                language=life.language,
                notebook=path,
                folders=[*{names.split(path)[0]: None, **({} if cwd[:1] == "/" else {cwd: None})}],
                author=run.author,
                code=code[:LONGEST],
                cut=len(code) > LONGEST,
                count=run.count,
                cell=run.cell,
                began=run.began,
                ended=ended or time.time(),
                state=run.state if ended else "running",
                packages=_packages(life, run.code, loaded) if life.language == "python" else {},
                reads=reads,
                restored=run.restored,
            )
        )
    return records


def _cwd_of(pid: int | None) -> str | None:
    with suppress(psutil.Error):
        return psutil.Process(pid).cwd() if pid else None
    return None


def _within(root: Path, location: str) -> str:
    """The project's path for it. One outside the project stays absolute."""
    inside = f"{location}/".startswith(f"{root}/")
    return names.from_disk(location[len(str(root)) + 1 :] if inside else location)


def _reads(root: Path, answer: str) -> tuple[list[FileRead], list[str]]:
    """The files that the kernel says were read, and the modules that were loaded."""
    with suppress(msgspec.DecodeError, ValueError):
        files, modules = msgspec.json.decode(bytes.fromhex(answer[1:-1]), type=_Answer)
        return [FileRead(_within(root, location), *status) for location, *status in files], modules
    return [], []


def _packages(life: _Life, code: str, loaded: list[str]) -> dict[str, str]:
    """A kernel keeps the version that it first imported, whatever is installed later."""
    life.prefix = life.prefix or _prefix_of(life.pid)
    if life.prefix is None:
        return {}
    if "python" not in life.packages:
        version = installed.python_version(life.prefix)
        life.packages["python"] = {"python": version} if version else {}
    found = dict(life.packages["python"])
    named = imports(code)
    named += ["matplotlib"] * (".savefig(" in code)  # pandas and seaborn import it by themselves.
    for module in {name.partition(".")[0] for name in (*named, *loaded)} - sys.stdlib_module_names:
        if not life.packages.get(module):
            life.packages[module] = installed.versions(life.prefix, [module])
        found |= life.packages[module]
    return found


def _prefix_of(pid: int | None) -> Path | None:
    """A kernel may be started through a wrapper, such as `conda run`."""
    with suppress(psutil.Error, IndexError):
        kernel = psutil.Process(pid) if pid else None
        for process in [*kernel.children(recursive=True)[:1], kernel] if kernel else ():
            program, *arguments = process.cmdline() or [""]  # It has none as it exits.
            if os.path.basename(program).startswith("python") and "-f" in arguments:
                found = shutil.which(program, path=process.environ().get("PATH"))
                return Path(found).parents[1] if found else None
    return None
