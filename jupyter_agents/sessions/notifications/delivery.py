"""Runs courier.py, under the site's policy. Nothing here raises for a bad address or receiver."""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ...agents import policy
from ...core.records import to_json

PATIENCE = 30.0
SWITCHED_OFF = "This site has switched notifications off."
_SCRIPT = str(Path(__file__).with_name("courier.py"))


class Target(Struct, frozen=True):
    url: str
    trusted: bool = False  # from `notify_urls`


class Message(Struct, frozen=True):
    title: str
    body: str
    kind: Literal["info", "success", "warning", "failure"] = "info"


class Receipt(Struct, frozen=True):
    number: int  # of the target
    label: str | None = None  # its scheme and host, which may be shown
    fault: str | None = None
    passing: bool = False  # The fault may be gone at another try.


def is_off() -> bool:
    """A policy that cannot be read may have been meant to restrict the addresses."""
    rules = policy.current()
    return not rules.notifications or rules.fault is not None


class Courier:
    """For one message. Apprise is loading from the start, while that message is being gathered."""

    def __init__(self, process: asyncio.subprocess.Process | None) -> None:
        self._process = process

    @classmethod
    @contextlib.asynccontextmanager
    async def started(cls) -> AsyncIterator["Courier"]:
        pipe, process = asyncio.subprocess.PIPE, None
        with contextlib.suppress(OSError):
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", _SCRIPT),
                stdin=pipe,
                stdout=pipe,
                stderr=asyncio.subprocess.DEVNULL,
                cwd="/",
                # requests would add the server's own passwords from ~/.netrc.
                env={**os.environ, "NETRC": os.devnull},
            )
        try:
            yield cls(process)
        finally:
            if process and process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.wait()

    async def send(
        self, targets: Sequence[Target], message: Message | None
    ) -> AsyncIterator[Receipt]:
        """One receipt for each target, as they come. With no message, they are only checked."""
        left, fault = set(range(len(targets))), "Apprise could not be run on the server."
        rules, process = policy.current(), self._process
        if is_off():
            fault = SWITCHED_OFF
        elif process and process.stdin and process.stdout:
            job = {"schemes": rules.notify_schemes, "hosts": rules.notify_host_lists}
            process.stdin.write(to_json({**job, "addresses": targets, "message": message}))
            process.stdin.close()
            end = asyncio.get_running_loop().time() + PATIENCE
            while left:
                try:
                    async with asyncio.timeout_at(end):
                        line = await process.stdout.readline()
                except TimeoutError:
                    line, fault = b"", "It did not answer in time."
                if not line:
                    break
                with contextlib.suppress(msgspec.DecodeError):  # A plugin may print too.
                    receipt = msgspec.json.decode(line, type=Receipt)
                    left.discard(receipt.number)
                    yield receipt
        for number in left:
            yield Receipt(number, fault=fault, passing=fault != SWITCHED_OFF)


async def send(target: Target, message: Message | None) -> Receipt:
    async with Courier.started() as courier:
        (receipt,) = [each async for each in courier.send([target], message)]
    return receipt
