"""Joins the ACP library to our own process, with a short cut for the pieces of a reply.

The library spends a task and a validation on every message, which is most of a burst's time.
"""

from collections.abc import Callable

from ..process import Json, Process


class Transport:
    def __init__(self, process: Process, said: Callable[[str, str | None], None]) -> None:
        # Updates that the library has yet to deliver. The short cut must not overtake them.
        self.undelivered = 0
        self.send, self.close = process.send, process.close
        self._process, self._said = process, said

    async def receive(self) -> Json | None:
        while (message := await self._process.receive()) is not None:
            if message.get("method") != "session/update":
                break
            match message.get("params"):
                case {
                    "update": {
                        "sessionUpdate": "agent_message_chunk",
                        "content": {"type": "text", "text": str(text)},
                    } as update
                } if not self.undelivered:
                    self._said(text, update.get("messageId"))
                case _:
                    self.undelivered += 1
                    break
        return message
