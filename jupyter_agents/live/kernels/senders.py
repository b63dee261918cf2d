"""Tells history of people's cells, and who sent each. Nothing is asked of the kernel."""

from typing import Any

from ...core.records import Person
from ...history.records import Author
from .. import server_internals
from ..people import person_of
from .busy import BusyWatch
from .recording import NotedRun, RunRecorder

OURS = "agents-"  # begins the ids of the clients through which agents run code


class Senders:
    """For one kernel's process."""

    def __init__(self, kernel: str, busy_watch: BusyWatch, recorder: RunRecorder | None) -> None:
        self._kernel, self._busy_watch = kernel, busy_watch
        self._recorder = recorder if recorder and recorder.settings.of_people else None
        self._noted: dict[str, NotedRun] = {}  # by the request's id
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
            if self._recorder and not client.startswith(OURS):
                self._noted[id] = self._recorder.note(self._kernel, _author(person))
        elif message["content"].get("execution_state") == "idle" and id in self._running:
            self._end(id)
        if noted := self._noted.get(id):
            noted.hear(message)
            if noted.ended:
                del self._noted[id]

    def close(self) -> None:
        for id in list(self._running):
            self._end(id)
        for noted in self._noted.values():
            noted.close()

    def _end(self, request: str) -> None:
        if (person := self._running.pop(request)) not in self._running.values():
            self._busy_watch.note_cell(self._kernel, person, False)


def _author(person: Person | None) -> Author:
    """Nobody is known for a client that came straight to the kernel, as `jupyter console` does."""
    if person is None:
        return Author("unknown")
    return Author("person", "exact", username=person.username, name=person.name)
