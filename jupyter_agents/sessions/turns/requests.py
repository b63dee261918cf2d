"""A session's approvals and questions that await a person. The first answer counts."""

import asyncio
import time
from collections.abc import Callable

from ...agents.events import Answer, Event, Request
from ...core.errors import Conflict, Invalid, Missing
from ...core.records import Person, new_id
from ..records import Answered, Withdrawn


class Requests:
    def __init__(
        self, session: str, write: Callable[[Event], None], changed: Callable[[], None]
    ) -> None:
        self._prefix = f"{session}-"
        self._write, self._changed = write, changed
        self._open: dict[str, tuple[Request, asyncio.Future[Answer]]] = {}
        self._lasting: set[str] = set()
        self._expected: dict[str, float] = {}  # since when, by request

    @property
    def pending(self) -> list[Request]:
        return [request for request, _ in self._open.values()]

    def expect_answer(self, id: str) -> None:
        """Someone who is away will come back for this request."""
        if id in self._open:
            self._expected.setdefault(id, time.monotonic())

    def expects_answer(self, patience: float) -> bool:
        """Whether such a request has waited for less than these seconds."""
        return any(time.monotonic() - since < patience for since in self._expected.values())

    async def ask(self, request: Request, lasting: bool = False) -> Answer:
        """A `lasting` request may be a job's, so it outlasts a turn that completes."""
        request.request = self._prefix + new_id()
        if lasting:
            self._lasting.add(request.request)
        answer: asyncio.Future[Answer] = asyncio.Future()
        self._open[request.request] = (request, answer)
        self._write(request)
        self._changed()
        try:
            return await answer
        finally:
            self._lasting.discard(request.request)
            self._expected.pop(request.request, None)
            self._withdraw(request.request)

    def answer(self, id: str, chosen: list[str], text: str | None, person: Person) -> None:
        if id not in self._open or self._open[id][1].done():
            # The prefix tells a closed request from an unknown one, also after a restart.
            if id.startswith(self._prefix):
                raise Conflict("That request has been answered, or needs no answer any more.")
            raise Missing(f"This session has no request {id!r}.")
        request, waiting = self._open[id]
        offered = {option.id: option for option in request.options}
        if unknown := [option for option in chosen if option not in offered]:
            raise Invalid(f"{unknown[0]!r} is not an option. They are: {', '.join(offered)}.")
        answer = Answer([offered[option] for option in dict.fromkeys(chosen)], text, person)
        kinds = {option.kind for option in answer.options}
        if len(answer.options) > 1 and not (
            request.multiple and kinds <= {"allow_choice", "allow_text"}
        ):
            raise Invalid("Those options cannot be chosen together.")
        if "allow_text" in kinds and not (text or "").strip():
            raise Invalid("That option needs a `text`.")
        del self._open[id]
        waiting.set_result(answer)
        self._write(Answered(id, chosen[0], person, ", ".join(answer.words)))
        self._changed()

    def withdraw_all(self, lasting_too: bool = True) -> None:
        for id in list(self._open):
            if lasting_too or id not in self._lasting:
                self._withdraw(id)

    def _withdraw(self, id: str) -> None:
        if entry := self._open.pop(id, None):
            entry[1].cancel()
            self._write(Withdrawn(id))
            self._changed()
