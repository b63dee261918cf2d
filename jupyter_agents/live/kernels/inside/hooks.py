"""Acts just before and just after one cell. A person's cell could get between two requests."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

_EVENTS = ("pre_run_cell", "post_run_cell")
_waiting: dict[str, tuple[object, ...]] = {}  # hooks, by the module that they work for


def shell() -> Any:
    return sys.modules["IPython"].get_ipython()


def around_next_cell(client: str, before: Callable[[], None], after: Callable[[], None]) -> None:
    """Of those that this client sends."""
    events, owner = shell().events, before.__module__
    begun: list[object] = []

    def ours() -> bool:
        return bool(shell().get_parent()["header"]["session"] == client)

    def unhook() -> None:
        hooks = _waiting.pop(owner, ())
        for event in _EVENTS:  # IPython may be going through the list, so it gets a new one.
            events.callbacks[event] = [h for h in events.callbacks[event] if h not in hooks]

    def begin(info: object) -> None:
        if ours() and not begun:  # A magic such as `%%capture` runs a cell inside the cell.
            begun.append(info)
            before()

    def end(result: Any) -> None:
        if ours() and (not begun or result is None or result.info is begun[0]):
            unhook()
            if begun:
                after()

    ours()  # A kernel that cannot tell fails now, and not in a person's cell.
    unhook()  # The cell that earlier hooks waited for may have been cancelled.
    _waiting[owner] = begin, end
    events.register(_EVENTS[0], begin)
    events.register(_EVENTS[1], end)
