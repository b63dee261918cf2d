"""An agent's process that speaks JSON lines on its standard streams."""

import asyncio
import contextlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core.text import uncoloured
from ..guard.link import GuardLink
from .tree import ProcessTree, describe_exit

Json = dict[str, Any]

MAX_LINE = 64 << 20
_STDERR_KEPT = 1500
_JSON = json.JSONDecoder(parse_constant=lambda _: None)

log = logging.getLogger(__name__)


class Process:
    def __init__(self, tree: ProcessTree, child: asyncio.subprocess.Process) -> None:
        assert child.stdin and child.stdout and child.stderr
        self.tree = tree
        self._child, self._stdin, self._stdout = child, child.stdin, child.stdout
        self._stderr = b""
        self.on_stderr: Callable[[str], None] = lambda _: None
        self._skipped = 0
        self._lines = 0
        # Ends, with how it ended, once every process has gone.
        self.exited = asyncio.create_task(self._watch(child.stderr))

    @classmethod
    async def start(
        cls, command: list[str], cwd: Path, env: dict[str, str], guard: GuardLink | None = None
    ) -> "Process":
        tree = ProcessTree(command, env, guard)
        pipe = asyncio.subprocess.PIPE
        try:
            child = await asyncio.create_subprocess_exec(
                *tree.command,
                cwd=cwd,
                env=tree.env,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=MAX_LINE,
                pass_fds=tree.descriptors,
                start_new_session=True,  # Ctrl+C at the server's terminal is not for the agent.
            )
        except BaseException:
            await tree.sweep()  # When cancelled, asyncio kills the supervisor and nothing else.
            raise
        tree.started(child.pid)
        return cls(tree, child)

    async def send(self, message: Json) -> None:
        await self.write(json.dumps(message) + "\n")

    async def write(self, line: str) -> None:
        # A write to an agent that has died is no news: `exited` tells the cause.
        with contextlib.suppress(ConnectionError):
            self._stdin.write(line.encode())
            await self._stdin.drain()

    async def receive(self) -> Json | None:
        """The next message, or None at the end. A bad line is logged and skipped."""
        while True:
            self._lines += 1
            if self._lines % 50 == 0:
                await asyncio.sleep(0)  # Lines that are already buffered never yield to the loop.
            try:
                line = await self._stdout.readline()
                if not line:
                    return None
                if line.isspace():
                    continue
                message = _JSON.decode(line.decode(errors="replace"))
                if not isinstance(message, dict):
                    raise ValueError("it is not an object")
                return message
            except (ValueError, RecursionError) as error:
                self.skip(error)

    def skip(self, error: Exception) -> None:
        """Log a message that cannot be used, though not every one of a flood."""
        self._skipped += 1
        if self._skipped <= 20 or self._skipped.bit_count() == 1:
            log.warning("Skipped line %d from an agent: %.200r", self._lines, error)

    async def close(self) -> None:
        self._stdin.close()
        self.tree.release()
        await asyncio.shield(self.exited)

    async def _watch(self, stderr: asyncio.StreamReader) -> str:
        reading = asyncio.create_task(self._keep_tail(stderr))
        # `wait()` also waits for the pipes, which a killed supervisor's agent would hold open.
        waiting = asyncio.create_task(self._child.wait())
        while self._child.returncode is None:
            await asyncio.wait([waiting], timeout=0.5)
        await self.tree.sweep()
        await asyncio.wait([reading], timeout=1)
        reading.cancel()
        waiting.cancel()
        last = uncoloured(self._stderr.decode(errors="replace")).strip()
        ending = describe_exit(self._child.returncode)
        return f"{ending}. Its last words:\n{last}" if last else f"{ending}."

    async def _keep_tail(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(1 << 16):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]
            self.on_stderr(chunk.decode(errors="replace"))
