"""The tool with which an agent hands a file to the people in its session."""

import asyncio
import os
import pathlib
from typing import Annotated

from msgspec import Meta

from ..agents.launch import Launch
from ..agents.mcp_servers import own_tools
from ..core.errors import Conflict, Invalid
from ..sessions.session import Session
from .call import Call, Path
from .result import Result


async def publish_file(
    call: Call, path: Path, caption: Annotated[str, Meta(max_length=1000)] = ""
) -> Result:
    """Show a file of the project or of your outbox to the people in the chat, now. It is kept
    there as it is, with a preview (image, CSV, PDF, HTML, text), to download or save. Save a
    project's figures and results in the project, and publish them from there. Your outbox, the
    folder $JUPYTER_AGENTS_OUTBOX, is only for one-off files that do not belong in the project."""
    call.show("other", f"Publish {os.path.basename(path)}", None)
    session, turn = call.session, call.turn
    if session.driver is None:
        raise Conflict("The agent has stopped.")
    state = call.services.state.parent
    top, parts = await asyncio.to_thread(_locate, session.driver.launch, state, path)
    await session.files.publish(top, parts, turn, caption or None)
    return Result("It is in the chat.", quiet=True)


def instructions(session: Session) -> str:
    return own_tools.delivery(str(session.files.storage.outbox))


def _locate(launch: Launch, state: pathlib.Path, given: str) -> tuple[pathlib.Path, list[str]]:
    """A folder that the agent cannot replace, and the way from there, which must hold no link."""
    place, outbox = launch.place, launch.outbox
    for variable in ("${JUPYTER_AGENTS_OUTBOX}", "$JUPYTER_AGENTS_OUTBOX") if outbox else ():
        given = given.replace(variable, str(outbox))
    try:
        if b"\0" in os.fsencode(given):
            raise ValueError
        # A link means one thing to the server, and may mean another inside the agent's sandbox.
        resolve = os.path.normpath if place.isolated else os.path.realpath
        path = pathlib.Path(resolve(launch.cwd / given))
    except ValueError:
        raise Invalid(f"{given[:80]!r} is not a usable path.") from None
    if outbox and path.is_relative_to(outbox):
        return outbox, list(path.relative_to(outbox).parts)
    if launch.project and path.is_relative_to(launch.root):  # A private copy is among our state.
        return launch.root, list(path.relative_to(launch.root).parts)
    if launch.project and path.is_relative_to(launch.project) and not path.is_relative_to(state):
        return launch.project, list(path.relative_to(launch.project).parts)  # The copy shares it.
    if not path.is_relative_to(launch.root) or path.is_relative_to(state):
        raise Invalid(f"It is outside the project. Copy it into your outbox, {outbox}.")
    if not place.may_read(path):
        raise Invalid("That path is hidden from you.")
    top = launch.cwd if path.is_relative_to(launch.cwd) else launch.root
    return place.outside(top), list(path.relative_to(top).parts)
