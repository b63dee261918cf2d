"""The guard's end of its line to the server. Sending never waits, so no server can hang a call.

A message is one packet with a JSON array: a name, then arguments. `link.py` is the other end.
"""

import contextlib
import itertools
import json
import os
import threading
from _socket import MSG_DONTWAIT, MSG_NOSIGNAL, socket  # `socket` itself is slow to import.
from collections.abc import Callable
from typing import Any

LONGEST = 1 << 17  # bytes in a message


class Channel:
    def __init__(self, fd: int) -> None:
        os.set_inheritable(fd, False)
        self._socket = socket(fileno=fd)
        self._numbers = itertools.count(1)
        self._awaited: dict[int, Callable[[Any], object]] = {}

    def listen(self, heard: Callable[..., object]) -> None:
        """`heard` gets each message that is no reply, on a thread of the channel's."""
        threading.Thread(target=self._read, args=[heard], daemon=True).start()

    def tell(self, *message: object) -> bool:
        try:
            self._socket.send(json.dumps(message).encode(), MSG_DONTWAIT | MSG_NOSIGNAL)
        except OSError:
            return False
        return True

    def ask(self, replied: Callable[[Any], object], name: str, *arguments: object) -> int:
        """Give the question's number. The reply is None if the server cannot be reached."""
        self._awaited[number := next(self._numbers)] = replied
        if not self.tell(name, number, *arguments):
            self._reply(number, None)
        return number

    def withdraw(self, number: int) -> None:
        if self._awaited.pop(number, None):
            self.tell("withdraw", number)

    def wait_for(self, seconds: float, name: str, *arguments: object) -> object:
        """Ask, and wait for the reply, which is None if it is late. Not for the tracer's thread."""
        replies: list[object] = [None]
        done = threading.Event()

        def replied(reply: object) -> None:
            replies.append(reply)
            done.set()

        number = self.ask(replied, name, *arguments)
        done.wait(seconds)
        self.withdraw(number)
        return replies[-1]

    def _read(self, heard: Callable[..., object]) -> None:
        with contextlib.suppress(OSError):
            while packet := self._socket.recv(LONGEST):
                name, *arguments = json.loads(packet)
                if name == "reply":
                    self._reply(*arguments)
                else:
                    heard(name, *arguments)
        for number in list(self._awaited):
            self._reply(number, None)

    def _reply(self, number: int, reply: object) -> None:
        if replied := self._awaited.pop(number, None):
            replied(reply)
