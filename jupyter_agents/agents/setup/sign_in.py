"""A program's own sign-in, run for one person in a fresh home. Its output is never stored."""

import asyncio
import importlib
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from ...core.errors import Conflict, Refusal
from ...core.records import Person
from ...core.schema import doc
from ...core.version import __version__
from ..credentials.accounts import Accounts, at_home
from ..credentials.claude import Claude
from ..credentials.codex import STORE
from ..credentials.program import Program
from ..processes.json_lines import Json, Process
from ..processes.tree import describe_exit

PATIENCE = 15 * 60  # seconds, for which Codex's codes are good
_START_PATIENCE = 60
_SIZE = (100, 30)
_LINK = re.compile(r"https://[^\s<>\"']+")
_LONGEST_OUTPUT = 20_000


class Failed(Exception):
    """The message gives the cause."""


class Progress(Struct):
    id: str
    program: str
    state: Literal["starting", "waiting", "completed", "failed", "cancelled"] = "starting"
    url: Annotated[str | None, doc("The page to open")] = None
    code: Annotated[str | None, doc("The code to enter there")] = None
    terminal: Annotated[str | None, doc("The text of the program's terminal, where it has one")] = (
        None
    )
    error: str | None = None


class SignIn(ABC):
    def __init__(
        self,
        accounts: Accounts,
        person: Person,
        program: Program,
        command: list[str],
        env: dict[str, str],
        signed_in: Callable[[], Awaitable[None]],
    ) -> None:
        self.person, self.program = person, program
        self.progress = Progress(secrets.token_urlsafe(24), program.name)
        self._accounts, self._command, self._env = accounts, command, env
        self._limit = asyncio.timeout(_START_PATIENCE)
        self._running = asyncio.create_task(self._run(signed_in))

    def view(self) -> Progress:
        return self.progress

    def enter(self, text: str) -> None:
        raise Conflict("This sign-in takes no input. It goes on at the page that it names.")

    async def cancel(self) -> None:
        if self.progress.state in ("starting", "waiting"):
            self.progress.state = "cancelled"
            self._running.cancel()
        await asyncio.wait([self._running])

    @abstractmethod
    async def _sign_in(self, home: Path, env: dict[str, str]) -> str | None:
        """Run the program until it has signed in, and name the account."""

    def _waiting(self) -> None:
        if self.progress.state == "starting" and not self._limit.expired():
            self.progress.state = "waiting"
            self._limit.reschedule(asyncio.get_running_loop().time() + PATIENCE)

    async def _run(self, signed_in: Callable[[], Awaitable[None]]) -> None:
        progress, accounts, program = self.progress, self._accounts, self.program
        owner, lease = accounts.owner(self.person), None
        try:
            lease = await asyncio.to_thread(accounts.vault.draft, owner, program.name)
            # A browser opened on the server would be of no use, or a text one that takes over.
            env = {**at_home(program, lease.folder, self._env), "BROWSER": "true"}
            async with self._limit:
                account = await self._sign_in(lease.folder, env)
            await asyncio.to_thread(accounts.add_sign_in, self.person, program, lease, account)
            await signed_in()
            progress.state = "completed"
        except TimeoutError:
            late = f"{program.title} did not begin its sign-in. Check the server's network."
            progress.error = late if progress.state == "starting" else "The sign-in has expired."
        except (Failed, Refusal, OSError) as error:
            progress.error = str(error)
        finally:
            if progress.state not in ("completed", "cancelled"):
                progress.state = "failed"
            progress.url = progress.code = None
            if lease:
                await asyncio.to_thread(lease.release)


class DeviceCode(SignIn):
    """Codex gives a link and a code, through `codex app-server`."""

    _type, _page = "chatgptDeviceCode", "verificationUrl"

    async def _sign_in(self, home: Path, env: dict[str, str]) -> str | None:
        command = [*self._command, "app-server", f'--config={STORE}="file"']
        env["CODEX_SQLITE_HOME"] = str(home)
        process = await Process.start(command, home, env)
        try:
            client = {"name": "jupyter_agents", "title": "jupyter-agents", "version": __version__}
            await _call(process, "initialize", {"clientInfo": client})
            await process.send({"method": "initialized"})
            begun = await _call(process, "account/login/start", {"type": self._type})
            if not _LINK.fullmatch(url := begun[self._page]):
                raise Failed("Codex named a sign-in page that is not an https:// address.")
            self.progress.url = url
            self.progress.code = str(begun["userCode"]) if "userCode" in begun else None
            self._waiting()
            ended = (await _next(process, "method", "account/login/completed"))["params"]
            if not ended["success"]:
                raise Failed(f"Codex could not sign in: {ended.get('error')}")
            email = ((await _call(process, "account/read", {}))["account"] or {}).get("email")
            return email if isinstance(email, str) else None
        except (KeyError, TypeError, AttributeError) as error:
            raise Failed(f"Codex sent something that we cannot follow: {error!r}") from None
        finally:
            await process.close()


class InBrowser(DeviceCode):
    """The page takes no code. It sends the browser back to Codex, on a port of `localhost`."""

    _type, _page = "chatgpt", "authUrl"


async def _call(process: Process, method: str, params: Json) -> Json:
    await process.send({"id": method, "method": method, "params": params})
    reply = await _next(process, "id", method)
    if "error" in reply:
        raise Failed(f"Codex could not sign in: {reply['error']['message']}")
    result: Json = reply["result"]
    return result


async def _next(process: Process, field: str, value: str) -> Json:
    while (message := await process.receive()) is not None:
        if message.get(field) == value:
            return message
    raise Failed(f"Codex {await asyncio.shield(process.exited)}")


class InTerminal(SignIn):
    """Claude Code signs in by itself: we show its terminal, and pass on what is entered."""

    _write: Callable[[bytes], None] | None = None
    _show: Callable[[], str] | None = None
    _entered: tuple[str, ...] = ()

    def view(self) -> Progress:
        if self._show:
            text = self._show()[-_LONGEST_OUTPUT:].strip()
            for entered in self._entered:  # The terminal echoes what is entered.
                text = text.replace(entered, "•" * 8)
            self.progress.terminal = text
            if self.progress.state == "waiting" and (link := _LINK.search(text)):
                self.progress.url = link[0]
        return self.progress

    def enter(self, text: str) -> None:
        if self._write is None or self.progress.state != "waiting":
            raise Conflict("This sign-in is not waiting for input. Start another.")
        self._entered += (text,) if len(text) > 3 else ()
        self._write(text.encode() + b"\r")

    async def _sign_in(self, home: Path, env: dict[str, str]) -> str | None:
        # Loading the emulator takes a moment.
        await asyncio.to_thread(importlib.import_module, "..terminal.screen", __package__)
        from ..terminal.pty import Pty
        from ..terminal.screen import Screen

        def answer(reply: bytes) -> None:
            if self._write:
                self._write(reply)

        screen = Screen(*_SIZE, answer, lambda _: None)

        def show(output: bytes) -> None:
            screen.feed(output)
            self._waiting()

        env |= {"TERM": "xterm-256color"}
        pty = await Pty.start([*self._command, "auth", "login"], home, env, _SIZE, show)
        self._write, self._show = pty.write, lambda: screen.snapshot().text()
        try:
            code = await asyncio.shield(pty.exited)
        finally:
            await pty.close()
            self.view()
            self._write = self._show = None
            self._entered = ()
        if code:
            raise Failed(f"{self.program.title} {describe_exit(code)} without signing in.")
        return await asyncio.to_thread(Claude().email, home)


KINDS: dict[str, type[SignIn]] = {"codex": DeviceCode, "claude": InTerminal}
