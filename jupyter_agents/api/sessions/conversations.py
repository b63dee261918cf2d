"""The route that lists conversations which were begun outside Jupyter."""

from msgspec import Struct

from ...sessions import outside
from ..base import Handler, route
from ..history import masked


class ConversationList(Struct):
    conversations: list[outside.Conversation]


class Conversations(Handler, path="/conversations"):
    @route("admin")
    async def get(self) -> ConversationList:
        """The newest 500 that Codex and Claude Code hold for this project's folders.

        They lie in the home folder of the server's owner, and were never shared with others.
        """
        sessions = await self.sessions()
        return ConversationList(await outside.listed(sessions, await masked.mask_for(sessions)))
