"""A session's side of its files: what its prompts bring in, and what its turns hand back."""

import asyncio
import base64
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ...agents.drivers.blocks import Image
from ...agents.events import Event, Notice
from ...agents.launch import Launch
from ...core.errors import Missing, Refusal
from ...core.records import Person
from ..briefing import notes
from ..records import Reference, TurnRecord
from ..stored import StoredSession
from . import kinds, outbox
from .storage import File, Role, Storage, Storages

OUTBOX = "JUPYTER_AGENTS_OUTBOX"
MAX_IMAGES, MAX_IMAGE_BYTES = 20, 16 << 20  # in one prompt; the rest go as files
_PROBLEMS = 5


class Artifacts(Event, tag="artifacts"):
    """Files that the agent handed back."""

    files: list[File]


def reference(file: File) -> Reference:
    """For a prompt's context, in the file's own session or in any other."""
    return Reference("attachment", file.name, file=file.id, session=file.session)


class SessionFiles:
    def __init__(self, stored: StoredSession, storages: Storages) -> None:
        self._stored, self._storages = stored, storages
        self._record, self._transcript = stored.record, stored.transcript
        self.storage = storages.of(stored.record.id)
        self._publishing = asyncio.Lock()
        self.left: dict[str, str] = {}  # by turn of an open task: why files stayed in the outbox

    async def all(self, role: Role | None = None) -> list[File]:
        """Oldest first, without uploads that still wait in a prompt box. A terminal has none."""
        files = await asyncio.to_thread(self.storage.files)
        if not self._record.capabilities.terminal:
            files = [file for file in files if file.turn or file.role == "artifact"]
        return [file for file in files if role in (None, file.role)]

    async def attach(self, context: Sequence[Reference], turn: str) -> list[Reference]:
        """The context of a new prompt. Another session's files become this one's attachments."""
        if not any(each.file for each in context):
            return list(context)
        attached = [await self._own(each) if each.file else each for each in context]
        await asyncio.to_thread(self.storage.mark_sent, [r.file for r in attached if r.file], turn)
        return list(dict.fromkeys(attached))

    async def _own(self, given: Reference) -> Reference:
        there = self._storages.open.get(given.session or self._record.id)
        if there is None:
            raise Missing(f"The session that held “{given.path}” has been deleted.")

        def bring() -> File:
            file = there.get(given.file or "")
            if file.role == "artifact":  # That stays an artifact, so the copy needs its own id.
                return self.storage.copy_in(there, file)
            return self.storage.adopt(there, [file])[0]

        return reference(await asyncio.to_thread(bring))

    async def lend(self, launch: Launch) -> Launch:
        """Give a runtime its two folders. An agent still starts when the disk has no room."""
        storage = self.storage
        try:
            await asyncio.to_thread(storage.prepare)
        except Refusal as refusal:
            self._stored.writer.write(Notice("warning", f"The agent has no outbox. {refusal}"))
            return launch
        env = {**launch.env, OUTBOX: str(storage.outbox)}
        return replace(launch, env=env, attachments=storage.attachments, outbox=storage.outbox)

    async def blocks(self, turn: TurnRecord) -> list[str]:
        """A prompt's attachments, then its text. A terminal is typed their paths after it."""
        storage, ids = self.storage, [each.file for each in turn.context if each.file]
        if not ids:
            return [turn.prompt]
        files = await asyncio.to_thread(lambda: [storage.get(id) for id in ids])
        if self._record.capabilities.terminal:
            return [f"{turn.prompt} {shlex.join(str(storage.location(file)) for file in files)}"]
        return [*await asyncio.to_thread(_blocks, storage, files, turn.author), turn.prompt]

    async def collect(self, turn: str) -> list[File]:
        """Bring back what the agent has put in the outbox. This never refuses."""
        async with self._publishing:
            try:
                files, problems = await asyncio.to_thread(outbox.collect, self.storage, turn)
            except Refusal as refusal:
                files, problems = [], [str(refusal)]
        self._show(files, turn)
        if problems:
            more = [f"And {len(problems) - _PROBLEMS} more."] if problems[_PROBLEMS:] else []
            text = "\n".join(problems[:_PROBLEMS] + more)
            self._transcript.append(Notice("warning", text), turn)
            if self._record.at_a_task:
                self.left[turn] = text
        return files

    async def publish(
        self,
        top: Path,
        parts: Sequence[str],
        turn: str,
        caption: str | None = None,
        name: str | None = None,
    ) -> None:
        caption = caption and self._transcript.mask(caption)
        async with self._publishing:
            file = await asyncio.to_thread(
                outbox.take, self.storage, top, parts, turn, caption, name
            )
        self._show([file] if file else [], turn)

    async def adopt(self, other: "SessionFiles", files: list[File]) -> list[File]:
        """Make another session's files this one's too, so that they outlive that session."""
        return await asyncio.to_thread(self.storage.adopt, other.storage, files) if files else []

    async def inherit(self, parent: "SessionFiles") -> None:
        """For a fork, whose agent remembers the parent's folders."""
        try:
            files = await self.adopt(parent, await parent.all())
        except Refusal as refusal:
            text = f"The session's files could not be copied to this fork. {refusal}"
            return self._transcript.append(Notice("warning", text))
        if files:
            notes.add(
                self._record.context,
                notes.about_project(
                    f"This conversation was forked. Its attachments are now under "
                    f"{self.storage.attachments}, and its outbox is {self.storage.outbox}."
                ),
            )
            self._stored.save()
        return self._show([file for file in files if file.role == "artifact"], None)

    async def erase(self) -> None:
        self._storages.open.pop(self._record.id, None)
        await asyncio.to_thread(self.storage.erase)

    def _show(self, files: list[File], turn: str | None) -> None:
        for start in range(0, len(files), outbox.MAX_AT_ONCE):
            event = Artifacts(files[start : start + outbox.MAX_AT_ONCE])
            self._transcript.append(event, turn)


def _blocks(storage: Storage, files: list[File], author: Person) -> list[str]:
    blocks: list[str] = []
    images, room = 0, MAX_IMAGE_BYTES
    for file in files:
        path = storage.location(file)
        text = (
            f"<attachment>\nWith this prompt, {author.name} attaches a file of {file.size:,} "
            f"bytes. It is outside the project, at:\n{path}\n</attachment>"
        )
        if kinds.is_picture(file.type) and file.size <= room and images < MAX_IMAGES:
            images, room = images + 1, room - file.size
            with storage.open(file) as source:
                text = Image(text, path, file.type, base64.b64encode(source.read()).decode())
        blocks.append(text)
    return blocks
