"""Routes for the project's memory."""

from typing import Annotated

from msgspec import Meta, Struct

from ...agents import variables
from ...agents.definitions import Definition
from ...core.records import new_id, now
from ...core.schema import doc
from ...sessions.store.memory import MAX_NOTES, Memory, Note
from ...sessions.transcript.masking import Mask
from ..base import Handler, route


class Search(Struct):
    query: Annotated[str, Meta(max_length=1000)] = ""
    limit: Annotated[int, Meta(ge=1, le=MAX_NOTES)] = 100


class Switch(Struct):
    enabled: bool


class Text(Struct):
    text: Annotated[str, doc(maxLength=4000)]


class Edit(Text):
    revision: Annotated[
        int | None,
        doc("That of the text which was edited. If the note has changed since, the answer is 409."),
    ] = None


class NotePage(Struct):
    enabled: bool
    notes: list[Note]
    more: bool


class MemoryHandler(Handler):
    async def memory(self) -> Memory:
        return (await self.sessions()).services.memory

    async def masked(self, text: str) -> str:
        """Every agent may be given a note, so the secrets known to any session are hidden."""
        sessions = await self.sessions()
        known = [secret for session in sessions.all() for secret in session.transcript.mask.secrets]
        return Mask([*known, *variables.secrets(Definition("codex"))]).without_guessing(text)


class Whole(MemoryHandler, path="/memory"):
    @route("read")
    async def get(self, query: Search) -> NotePage:
        """The project's notes, best match first, or newest first without a query."""
        memory = await self.memory()
        notes = await memory.search(query.query, query.limit + 1)
        more = len(notes) > query.limit
        return NotePage(memory.enabled, notes[: query.limit], more)

    @route("write")
    async def patch(self, body: Switch) -> None:
        """Switch memory on or off for the whole project. The notes stay."""
        await (await self.memory()).switch(body.enabled)
        self.service.news.records_changed()


class Notes(MemoryHandler, path="/memory/notes"):
    @route("write", status=201)
    async def post(self, body: Text) -> Note:
        """Add a note."""
        text = await self.masked(body.text)
        note = Note(new_id(), "person", text, now(), self.person)
        await (await self.memory()).add(note)
        self.service.news.records_changed()
        return note


class One(MemoryHandler, path="/memory/notes/{note}"):
    @route("read")
    async def get(self, id: str) -> Note:
        """One note."""
        return await (await self.memory()).get(id)

    @route("write")
    async def patch(self, id: str, body: Edit) -> Note:
        """Edit a note."""
        memory = await self.memory()
        note = await memory.edit(id, await self.masked(body.text), self.person, body.revision)
        self.service.news.records_changed()
        return note

    @route("write")
    async def delete(self, id: str) -> None:
        """Erase a note for good."""
        await (await self.memory()).delete(id)
        self.service.news.records_changed()
