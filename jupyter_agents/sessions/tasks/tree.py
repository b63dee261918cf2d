"""Which session works for which."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ...core.errors import Missing
from .records import Task

if TYPE_CHECKING:
    from ..session import Session


def task_of(session: "Session") -> Task:
    assert session.record.task
    return session.record.task


class TaskTree:
    def __init__(self, find: Callable[[str], "Session | None"]) -> None:
        self._find = find
        self._children: dict[str, list[Session]] = {}  # by parent, oldest first

    def add(self, session: "Session") -> None:
        if task := session.record.task:
            self._children.setdefault(task.parent, []).append(session)

    def remove(self, session: "Session") -> None:
        if (task := session.record.task) and session in self._children.get(task.parent, ()):
            self._children[task.parent].remove(session)
        self._children.pop(session.id, None)

    def of(self, parent: "Session") -> list["Session"]:
        return list(self._children.get(parent.id, ()))

    def unfinished(self, parent: "Session") -> list["Session"]:
        return [child for child in self.of(parent) if child.at_a_task]

    def below(self, parent: "Session") -> Iterator["Session"]:
        """Its open tasks, and theirs."""
        return (child for child in self.family(parent) if child.at_a_task)

    def family(self, parent: "Session") -> Iterator["Session"]:
        """All its tasks, ended ones too, and theirs."""
        for child in self.of(parent):
            yield child
            yield from self.family(child)

    def above(self, session: "Session") -> Iterator["Session"]:
        """Its parent, and so on up."""
        if (task := session.record.task) and (parent := self._find(task.parent)):
            yield parent
            yield from self.above(parent)

    def get(self, parent: "Session", id: str) -> "Session":
        for child in self.of(parent):
            if child.id == id:
                return child
        raise Missing(f"This session has no task {id[:80]!r}.")

    def asker(self, session: "Session", request: str) -> "Session":
        """The session whose request this is: this one, or a task below it."""
        found = self._find(request.partition("-")[0])
        return found if found and session in self.above(found) else session
