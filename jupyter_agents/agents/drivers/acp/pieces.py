"""Joins the pieces of a reply that arrive together, so that a burst costs few events."""

import asyncio
from collections.abc import Callable


class Pieces:
    def __init__(self, said: Callable[[str, str | None], None]) -> None:
        self._said = said
        self._pieces: list[str] = []  # of one message, read since the event loop last had its turn
        self._message: str | None = None

    def add(self, text: str, message: str | None) -> None:
        if message != self._message:
            self.flush()
        if not self._pieces:
            asyncio.get_running_loop().call_soon(self.flush)
        self._pieces.append(text)
        self._message = message

    def flush(self) -> None:
        if pieces := self._pieces:
            self._pieces = []
            self._said("".join(pieces), self._message)
