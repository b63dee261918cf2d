"""Routes for comments on a session's review."""

from typing import Annotated

from msgspec import Meta, Struct

from ...core.schema import doc
from ...sessions.review.comments import Comments, masked
from ...sessions.session import Session
from ...sessions.store.comments import Comment, Spot
from ..base import Exact, Handler, route


class Words(Struct):
    text: Annotated[str, doc("At most 10,000 characters", minLength=1)]


class NewComment(Words):
    spot: Spot
    turns: Annotated[list[str], Meta(max_length=1000), doc("Those whose changes it is about")] = []


class Sending(Exact):
    comments: Annotated[list[str] | None, doc("By default, all that have not been sent")] = None


class CommentList(Struct):
    comments: list[Comment]


class Sent(Struct):
    turn: str


class All(Handler, path="/sessions/{session}/review/comments"):
    @route("read")
    async def get(self, session: Session) -> CommentList:
        """The comments on the session's changes, oldest first."""
        shown, every = (await self.visibility()).changes.shows, await Comments(session).all()
        return CommentList([masked(session, each) for each in every if shown(each.spot.path)])

    @route("write", status=201)
    async def post(self, session: Session, body: NewComment) -> Comment:
        """Comment on a file, a cell or some lines. Everyone sees it, and the agent does not yet."""
        comment = await Comments(session).add(body.text, body.spot, body.turns, self.person)
        self.service.news.records_changed()
        return masked(session, comment)


class One(Handler, path="/sessions/{session}/review/comments/{comment}"):
    @route("write")
    async def patch(self, session: Session, comment: str, body: Words) -> Comment:
        """Change a comment of your own, until it is sent."""
        edited = await Comments(session).edit(comment, body.text, self.person)
        self.service.news.records_changed()
        return masked(session, edited)

    @route("write")
    async def delete(self, session: Session, comment: str) -> None:
        """Delete a comment of your own. An admin may delete anyone's."""
        comments = Comments(session)
        await self.require_admin(unless=(await comments.get(comment)).author)
        await comments.delete(comment)
        self.service.news.records_changed()


class Send(Handler, path="/sessions/{session}/review/send"):
    @route("execute", status=202)
    async def post(self, session: Session, body: Sending) -> Sent:
        """Send comments to the agent as one prompt. If that is withdrawn, they wait again."""
        shown = (await self.visibility()).changes.shows
        turn = await Comments(session).send(body.comments, self.person, shown)
        self.service.news.records_changed()
        return Sent(turn.id)
