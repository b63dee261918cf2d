"""Routes for background tasks, and for marking what has ended as seen."""

from typing import Annotated

from msgspec import Struct

from ...agents.definitions import Permissions
from ...core.schema import doc
from ...sessions import attention, new_task
from ...sessions.records import Brief, WhenBusy
from ...sessions.session import Session
from ...sessions.tasks import tree
from ...sessions.views import SessionView
from ..base import Handler, Label, Nothing, route
from .lifecycle import stored_view
from .turns import NewPrompt


class NewTask(NewPrompt):
    agent: Annotated[Label | None, doc("A definition's name; by default the session's own")] = None
    title: Label | None = None
    when_busy: WhenBusy | None = None


class Resumption(Struct):
    when_busy: WhenBusy | None = None


class Mode(Struct):
    permissions: Permissions


class All(Handler, path="/sessions/{session}/tasks"):
    @route("execute", status=201)
    async def post(self, session: Session, body: NewTask) -> SessionView:
        """Start a background task, which is a session of its own.

        While another task runs, it is refused with 409 unless `when_busy` says what to do.
        """
        brief = Brief(body.text, body.context or [])
        child = await new_task.start(
            await self.sessions(),
            session,
            brief,
            self.person,
            agent=body.agent,
            title=body.title,
            when_busy=body.when_busy,
        )
        return await stored_view(child)


class Cancel(Handler, path="/sessions/{session}/tasks/{task}/cancel"):
    @route("execute")
    async def post(self, session: Session, task: str, body: Nothing) -> SessionView:
        """End a task and its own tasks. Their processes have gone when it answers."""
        child = tree.child(session, task)
        await (await self.tasks()).cancel(session, child, f"{self.person.name} cancelled it.")
        return await stored_view(child)


class Resume(Handler, path="/sessions/{session}/tasks/{task}/resume"):
    @route("execute")
    async def post(self, session: Session, task: str, body: Resumption) -> SessionView:
        """Have a task that was interrupted, was cancelled or failed carry on."""
        sessions, child = await self.sessions(), tree.child(session, task)
        await new_task.afford(sessions, child.record.agent, self.person)
        await sessions.tasks.resume(session, child, self.person, body.when_busy)
        return await stored_view(child)


class Permit(Handler, path="/sessions/{session}/tasks/{task}/permissions"):
    @route("execute")
    async def post(self, session: Session, task: str, body: Mode) -> SessionView:
        """Give a task other permissions at once. Its session is raised to them if need be."""
        child = tree.child(session, task)
        await (await self.tasks()).set_permissions(session, child, body.permissions, self.person)
        return await stored_view(child)


class Seen(Handler, path="/sessions/{session}/seen"):
    @route("execute")
    async def post(self, session: Session) -> SessionView:
        """Take the caller's mark, and anyone's, out of `unread`."""
        attention.seen(session, self.person)
        return await stored_view(session)
