"""Traces one call of one small program, and prints the reason if that does not work."""

import os

from ..calls import IGNORE, Call
from .launch import Unavailable
from .tracer import Tracer


class _Paths:
    def __init__(self) -> None:
        self.seen: set[str] = set()

    def before(self, call: Call) -> int:
        self.seen.add(call.path)
        return IGNORE

    def after(self, call: Call, shared: bool) -> None: ...

    def withdrawn(self, call: Call) -> None: ...

    def cannot_run(self, program: str) -> None: ...

    def cannot_see(self, program: str) -> None: ...


def main(path: str) -> None:
    tracer = Tracer(watcher := _Paths())
    try:
        tracer.start(["/bin/sh", "-c", ': >"$0"', path])
    except Unavailable as reason:
        print(reason, flush=True)
    else:
        tracer.run(lambda *_: None)
        if path not in watcher.seen:
            print("The system does not show the guard what a process is doing.", flush=True)
    os._exit(0)
