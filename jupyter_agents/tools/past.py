"""Tools that read the project's history."""

import asyncio
from typing import Annotated

from msgspec import Meta

from ..content import lines, notebooks
from ..core.errors import Invalid, TooLarge
from ..history import History, number_of
from ..history.records import Version
from .call import Call, Path
from .notebooks.wording import MAX_TEXT
from .registry import reads

_LISTED = 50
_IN_PROJECT = "In the project, outside your copy:"
_LARGEST = 64 << 20


@reads
async def file_history(
    call: Call,
    path: Path,
    version: Annotated[str | int | None, Meta(description="Read this version's text")] = None,
    before: Annotated[str | int | None, Meta(description="List versions older than this")] = None,
    offset: Annotated[int, Meta(ge=0, description="Characters of the text to skip")] = 0,
) -> str:
    """List a file's recorded versions, newest first, with who made each; or read one of them. It
    covers deleted and git-ignored files too. Of a notebook, the cells' sources are read."""
    path, project, own = await call.path(path), call.services.history, call.session.history
    id = next((str(each) for each in (version, before) if each is not None), None)
    history = own if id is None or number_of(id) else project
    call.show("read", f"Read the history of {path}", path)
    if version is None:
        listed, more = await _page(history, path, id)
        if call.prefix and history is own and not more:  # A copy's history begins when it was made.
            theirs, more = await _page(project, path, None)
            listed += [_IN_PROJECT, *theirs] if theirs else []
        return "\n".join(listed + more) or f"History has no version of {path}."
    wanted = await history.version(str(version))
    await call.path(str(call.root / wanted.path))  # It may be any file's.
    if wanted.size > _LARGEST:
        raise TooLarge(f"That version is over {_LARGEST >> 20} MiB.")
    content = b"".join([piece async for piece in await history.content(str(version))])
    text = (await asyncio.to_thread(_text, path, content))[offset:]
    if len(text) > MAX_TEXT:
        return f"{text[:MAX_TEXT]}\n[It goes on: call again with offset={offset + MAX_TEXT}.]"
    return text or "(empty)"


async def _page(history: History, path: str, before: str | None) -> tuple[list[str], list[str]]:
    """A line for each version, and one more if there are older ones."""
    await history.refresh()
    found = await history.versions(path, before, _LISTED)
    more = [f"[Older ones: call again with before={found.next}.]"] if found.next else []
    # A copy begins with a link in place of each file that it shares.
    shown = [
        v
        for v in found.versions
        if not (number_of(v.id) and v.type == "link" and v.author.kind == "unknown")
    ]
    return [_line(each, path) for each in shown], more


def _line(version: Version, path: str) -> str:
    author = version.author
    who = {
        "agent": f"by the agent {author.agent} ({author.certainty}), prompted by {author.name}",
        "person": f"{'restored ' if author.restore else ''}by {author.name}",
        "unknown": "author unknown",
    }[author.kind]
    what = "deleted" if version.deleted else f"{version.size} bytes"
    notes = [f"as {version.path}" if version.path != path else None, version.unavailable]
    return ", ".join(filter(None, [f"version={version.id} {version.time}", what, who, *notes]))


def _text(path: str, content: bytes) -> str:
    if not lines.is_text(content):
        raise Invalid("That version is not text.")
    if notebooks.is_notebook(path):
        try:
            cells = notebooks.parse(content).cells
            return "\n".join(
                f"## {number}. {cell.get('cell_type')}:\n{notebooks.source(cell)}"
                for number, cell in enumerate(cells, 1)
            )
        except notebooks.Broken:
            pass  # Its text shows what is wrong with it.
    return content.decode(errors="replace")
