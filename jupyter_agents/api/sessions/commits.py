"""The route that commits a session's changes to the person's git repository."""

import asyncio
from typing import Annotated

from msgspec import Meta

from ...core.schema import doc
from ...hub.roles import owns_server
from ...sessions.review import committing
from ...sessions.session import Session
from ..base import Exact, Handler, route


class NewCommit(Exact):
    message: Annotated[
        Annotated[str, Meta(max_length=100_000)] | None, doc("If absent, the draft")
    ] = None
    turns: Annotated[
        list[str] | None, doc("If absent, all that have ended, with those of the session's tasks")
    ] = None
    whole: Annotated[
        tuple[str, ...], doc("Changed files to commit as they are now, with anyone's changes")
    ] = ()
    approve: Annotated[
        tuple[str, ...], doc("The keys of `unapproved` hooks and settings that may run from now on")
    ] = ()
    preview: Annotated[bool, doc("Only say what would be committed, and draft a message")] = False


class Commits(Handler, path="/sessions/{session}/commit"):
    @route("execute")
    async def post(self, session: Session, body: NewCommit) -> committing.Commit:
        """Commit the hunks and cells that the turns changed and nobody has undone.

        It is made on the current branch by `git commit`, so hooks, filters and signing apply.
        Other changes stay as they are, staged or not. With nothing to commit, or when git refuses,
        the answer is 409.
        """
        hub_user = getattr(self.current_user, "hub_user", None)
        is_guest = hub_user is not None and not owns_server(hub_user)
        order = committing.Order(
            self.person, is_guest, body.message, body.whole, body.approve, body.preview
        )
        work = committing.commit(await self.sessions(), session, body.turns, order)
        # Half a commit would leave the index behind HEAD, so a server that stops lets it end.
        result = await asyncio.shield(work)
        await session.transcript.flush()
        return result
