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


class Whole(MemoryHandler):
    @route("read")
    async def get(self) -> None:
        memory, search = await self.memory(), self.query(Search)
        notes = await memory.search(search.query, search.limit + 1)
        more = len(notes) > search.limit
        self.reply(NotePage(memory.enabled, notes[: search.limit], more))

    @route("write")
    async def patch(self) -> None:
        await (await self.memory()).switch(self.body(Switch).enabled)
        self.service.news.records_changed()
        self.done()


class Notes(MemoryHandler):
    @route("write")
    async def post(self) -> None:
        text = await self.masked(self.body(Text).text)
        note = Note(new_id(), "person", text, now(), self.person)
        await (await self.memory()).add(note)
        self.service.news.records_changed()
        self.reply(note, 201)


class One(MemoryHandler):
    @route("read")
    async def get(self, id: str) -> None:
        self.reply(await (await self.memory()).get(id))

    @route("write")
    async def patch(self, id: str) -> None:
        edit, memory = self.body(Edit), await self.memory()
        note = await memory.edit(id, await self.masked(edit.text), self.person, edit.revision)
        self.service.news.records_changed()
        self.reply(note)

    @route("write")
    async def delete(self, id: str) -> None:
        await (await self.memory()).delete(id)
        self.service.news.records_changed()
        self.done()


ROUTES = [("memory", Whole), ("memory/notes", Notes), ("memory/notes/{}", One)]
