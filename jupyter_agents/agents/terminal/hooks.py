"""Hears a program's hooks, through a named pipe in a private folder that goes with the runtime."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

News = Literal["working", "asking", "edited", "done"]


class Report(msgspec.Struct):
    news: News
    # The id becomes an argument, so it must not look like an option.
    conversation: Annotated[str, msgspec.Meta(pattern=r"^\w[\w-]{0,99}\Z")] | None = None
    path: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")] | None = None
    model: str | None = None  # that answered
    told: bool = False  # The program has been given the notes that were left for it.


class Hooks:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="jupyter-agents-"))
        self.pipe = self.folder / "hooks"
        os.mkfifo(self.pipe, 0o600)
        self._fd = os.open(self.pipe, os.O_RDWR | os.O_NONBLOCK)  # As a writer, we get no EOF.

    def command(self, news: News) -> list[str]:
        return ["/bin/sh", str(Path(__file__).with_name("hook.sh")), str(self.pipe), news]

    def file(self, name: str, content: str) -> str:
        """For what a program only takes as a file."""
        (self.folder / name).write_text(content)
        return str(self.folder / name)

    def listen(self, heard: Callable[[Report], None]) -> None:
        def read() -> None:
            for line in os.read(self._fd, 1 << 16).splitlines():  # Short writes arrive whole.
                with contextlib.suppress(ValueError, msgspec.DecodeError):
                    heard(msgspec.json.decode(line, type=Report))

        asyncio.get_running_loop().add_reader(self._fd, read)

    async def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._fd)
        os.close(self._fd)
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)
