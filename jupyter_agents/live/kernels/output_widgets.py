"""Plays the browser's part for ipywidgets' `Output`, on which `interact` is built.

Such a widget names a request whose outputs it wants. Whoever sent that request must keep those
outputs out of the cell, and hand them to the widget.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from .outputs import Output, Outputs

Json = dict[str, Any]
Tell = Callable[[str, Json], Awaitable[Json]]  # sends to a widget, and gives the state it reports


class OutputWidgets:
    """The widgets that capture outputs during one execution."""

    def __init__(self) -> None:
        self._captured: dict[str, Outputs] = {}  # by widget
        self._capturing: list[str] = []  # the innermost last

    @property
    def capturing(self) -> Outputs | None:
        return self._captured[self._capturing[-1]] if self._capturing else None

    def hear(self, content: Json, request: str) -> None:
        """Take a message that a widget has sent."""
        widget, state = content.get("comm_id", ""), state_in(content)
        if "msg_id" in state:
            self._capturing = [other for other in self._capturing if other != widget]
            if state["msg_id"] == request:
                self._capturing.append(widget)
                self._captured.setdefault(widget, Outputs())

    def listed(self) -> list[Output]:
        return [output for outputs in self._captured.values() for output in outputs.listed()]

    async def fill(self, tell: Tell) -> None:
        """The kernel passes the new state on to every browser."""
        for widget, outputs in self._captured.items():
            if outputs.revision:
                state = {} if outputs.cleared else await tell(widget, {"method": "request_state"})
                filled = {"outputs": [*state.get("outputs", ()), *outputs.listed()]}
                await tell(widget, {"method": "update", "state": filled, "buffer_paths": []})


def state_in(content: Json) -> Json:
    """Comms of other libraries may carry anything."""
    data = content.get("data")
    state = data.get("state") if isinstance(data, dict) and data.get("method") == "update" else None
    return state if isinstance(state, dict) else {}
