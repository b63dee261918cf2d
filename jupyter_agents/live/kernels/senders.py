"""Which person sent the cell that a kernel is running. Nothing is asked of the kernel."""

from typing import Any

from ...core.records import Person
from .. import server_internals
from ..people import person_of
from .busy import BusyWatch


class Senders:
    """For one kernel's process."""

    def __init__(self, kernel: str, busy_watch: BusyWatch) -> None:
        self._kernel, self._busy_watch = kernel, busy_watch
        self._people: dict[str, Person] = {}  # by client. A tab may close with cells still queued.
        self._running: dict[str, Person] = {}  # by the request's id

    def hear(self, message: dict[str, Any]) -> None:
        request = message["parent_header"]
        id, client = request.get("msg_id"), str(request.get("session"))
        if message["msg_type"] == "execute_input":
            if user := server_internals.user_of(self._kernel, client):
                self._people[client] = person_of(user)
            if person := self._people.get(client):
                self._running[id] = person
                self._busy_watch.note_cell(self._kernel, person, True)
        elif message["content"].get("execution_state") == "idle" and id in self._running:
            self._end(id)

    def close(self) -> None:
        for id in list(self._running):
            self._end(id)

    def _end(self, request: str) -> None:
        if (person := self._running.pop(request)) not in self._running.values():
            self._busy_watch.note_cell(self._kernel, person, False)
