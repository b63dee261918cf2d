"""A session's browser: Playwright's own MCP server, started on first use, ended with the runtime.

Agents do not talk to that server themselves. Its tools run code and read files with our rights, and
know nothing of permission modes, so `tools.browsing` stands in front of them.
"""

import asyncio
import contextlib
import importlib.util
import itertools
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...agents.events import Notice
from ...agents.processes.json_lines import Json, Process
from ...core.errors import Invalid, Unavailable
from ...core.removal import remove
from ...core.version import __version__
from ..files.storage import disk_faults

INSTALLED = importlib.util.find_spec("playwright") is not None
PATIENCE = 120
_CLOSE_PATIENCE = 10
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_OPTIONS = (
    *("--headless", "--browser=chromium", "--ignore-roots", "--no-webmcp"),
    *("--codegen=none", "--snapshot-mode=none", "--viewport-size=1280x800"),
    *("--timeout-action=15000", "--idle-timeout=900000", f"--output-max-size={256 << 20}"),
)
# Pages are strangers, so the browser gets none of the server's credentials.
_INHERITED = re.compile(
    r"PATH|HOME|TMPDIR|TZ|LANG|LC_\w+|LD_LIBRARY_PATH|FONTCONFIG_\w+|XDG_CACHE_HOME"
    r"|PLAYWRIGHT_(BROWSERS|NODEJS)_PATH|PYTHON(PATH|USERBASE)|(?i:(https?|all|no)_proxy)"
)
_NO_SANDBOX = re.compile(r"sandboxing failed|No usable sandbox|SUID sandbox|new namespace")
_NO_PROGRAM = re.compile(r"is not installed|Executable doesn't exist|is not found at")


@dataclass
class Seen:
    text: str
    image: str | None  # base64


class Browser:
    def __init__(self, folder: Path, warn: Callable[[Notice], None]) -> None:
        self._folder, self._warn = folder, warn
        self.output = self._folder / "output"  # screenshots and downloads
        self.lock = asyncio.Lock()  # Held from an approval until its action is over.
        self.site = ""  # the origin of the page, when it was last asked for
        self._process: Process | None = None
        self._ids = itertools.count(1)
        self._sandboxed = os.geteuid() != 0  # Chromium has no sandbox for root.
        self._opened = False  # whether Chromium has started in this process

    @property
    def running(self) -> bool:
        return self._process is not None and not self._process.exited.done()

    async def use(self, tool: str, **arguments: Any) -> Seen:
        """Call one of Playwright's tools, with `lock` held. Its error becomes a refusal."""
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            async with asyncio.timeout(PATIENCE):
                result = await self._call(tool, given)
        except TimeoutError:
            await self._end()
            raise Unavailable(f"The browser hung for {PATIENCE} seconds, and was closed.") from None
        text = "\n".join(part["text"] for part in result["content"] if part["type"] == "text")
        if not result.get("isError"):
            self._opened = True
            return Seen(text, next((p["data"] for p in result["content"] if "data" in p), None))
        if not self._opened and self._sandboxed and _NO_SANDBOX.search(text):
            self._sandboxed = False
            warning = "This machine does not allow Chromium's own sandbox, so it runs without."
            self._warn(Notice("warning", warning))
            await self._end()
            return await self.use(tool, **arguments)
        if not self._opened and _NO_PROGRAM.search(text):
            await self._end()
            raise Unavailable(
                "There is no Chromium on this server. Put `chromium` on its PATH, or run "
                f"`{sys.executable} -m playwright install chromium`."
            )
        raise Invalid(text.removeprefix("### Error\n")[:4000])

    async def close(self) -> None:
        """Chromium stores its cookies when it is asked to close. A busy one is not waited for."""
        if self.running and not self.lock.locked():
            with contextlib.suppress(TimeoutError, Unavailable):
                async with asyncio.timeout(_CLOSE_PATIENCE), self.lock:
                    await self._call("close", {})
        await self._end()

    async def _call(self, tool: str, arguments: Json) -> Json:
        try:
            if not self.running:
                await self._start()
            return await self._ask("tools/call", name=f"browser_{tool}", arguments=arguments)
        except asyncio.CancelledError:  # Nothing else stops an action that is under way.
            await self._end()
            raise

    async def _start(self) -> None:
        command = await asyncio.to_thread(self._prepare)
        env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        self._process, self._opened = await Process.start(command, self.output, env), False
        client = {"name": "jupyter-agents", "version": __version__}
        await self._ask(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        await self._process.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _prepare(self) -> list[str]:
        profile = self._folder / "profile"
        with disk_faults():
            remove(self.output, ignore_errors=True)
            self.output.mkdir(parents=True, exist_ok=True)
            # After a kill, or on another host, Chromium would take the profile to be in use.
            for lock in profile.glob("Singleton*"):
                lock.unlink()
        program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
        return [
            # With -P, a download that is named like a module is not imported.
            *(sys.executable, "-P", "-m", "playwright", "mcp", *_OPTIONS),
            *(f"--user-data-dir={profile}", f"--output-dir={self.output}"),
            "--sandbox" if self._sandboxed else "--no-sandbox",
            *([f"--executable-path={program}"] if program else []),
        ]

    async def _ask(self, method: str, **params: Any) -> Json:
        process, id = self._process, next(self._ids)
        if process is None:
            raise Unavailable("The browser has been closed.")
        await process.send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        while (message := await process.receive()) is not None:
            if message.get("id") == id and "method" not in message:
                if "error" in message:
                    raise Unavailable(f"The browser failed: {message['error'].get('message')}")
                result: Json = message["result"]
                return result
        raise Unavailable(f"The browser {await asyncio.shield(process.exited)}")

    async def _end(self) -> None:
        if process := self._process:
            await process.close()
            if self._process is process:
                self._process, self.site = None, ""
