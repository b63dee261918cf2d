"""Routes for background tasks, and for marking what has ended as seen."""

from typing import Annotated

from msgspec import Struct

from ...core.schema import doc
from ...sessions import attention, new_task
from ...sessions.records import Brief, WhenBusy
from ...sessions.tasks import tree
from ..base import Label, route
from .lifecycle import SessionHandler
from .turns import NewPrompt


class NewTask(NewPrompt):
    agent: Annotated[Label | None, doc("A definition's name; by default the session's own")] = None
    title: Label | None = None
    when_busy: WhenBusy | None = None


class Resumption(Struct):
    when_busy: WhenBusy | None = None


class All(SessionHandler):
    @route("execute")
    async def post(self, id: str) -> None:
        parent, new = await self.session(id), self.body(NewTask)
        brief = Brief(new.text, new.context or [])
        child = await new_task.start(
            await self.sessions(),
            parent,
            brief,
            self.person,
            agent=new.agent,
            title=new.title,
            when_busy=new.when_busy,
        )
        await self.reply_with(child, 201)


class Life(SessionHandler):
    @route("execute")
    async def post(self, id: str, task: str, action: str) -> None:
        parent, body = await self.session(id), self.body(Resumption)
        sessions, child = await self.sessions(), tree.child(parent, task)
        if action == "cancel":
            await sessions.tasks.cancel(parent, child, f"{self.person.name} cancelled it.")
        else:
            await new_task.afford(sessions, child.record.agent, self.person)
            await sessions.tasks.resume(parent, child, self.person, body.when_busy)
        await self.reply_with(child)


class Seen(SessionHandler):
    @route("execute")
    async def post(self, id: str) -> None:
        attention.seen(session := await self.session(id), self.person)
        await self.reply_with(session)


ROUTES = [
    ("sessions/{}/tasks", All),
    ("sessions/{}/tasks/{}/(cancel|resume)", Life),
    ("sessions/{}/seen", Seen),
]
