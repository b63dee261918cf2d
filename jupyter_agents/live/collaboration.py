"""Sets jupyter-collaboration up: with our rooms, and with its files out of the project."""

import asyncio
import hashlib
from pathlib import Path
from typing import Any

from .documents import Documents


def adopt_rooms(serverapp: Any, documents: Documents) -> None:
    if (extension := _extension(serverapp)) is None:
        return
    _stop_after(documents, extension)
    if extension.disable_rtc:
        return
    from jupyter_server_ydoc import app, handlers

    from . import rooms

    known = all(hasattr(rooms.Room.__base__, name) for name in rooms.SEAMS)
    if not (known and documents.manager):
        cause = "this contents manager" if known else "this version of jupyter-collaboration"
        documents.notes.append(
            f"Agents' edits cannot be merged into open documents with {cause}, so they replace "
            "unsaved typing. `YDocExtension.disable_rtc = True` prevents that."
        )
        return
    rooms.Room.documents = documents
    for module in (app, handlers):
        module.DocumentRoom = rooms.Room


def _stop_after(documents: Documents, extension: Any) -> None:
    """Its own stop drops unsaved typing, and fails if it is called twice or no room was opened."""
    stop, stopping = extension.stop_extension, list[asyncio.Task[None]]()

    async def save_and_stop() -> None:
        await documents.stop()
        if extension.ywebsocket_server.started.is_set():
            await stop()

    async def once() -> None:
        stopping[:] = stopping or [asyncio.create_task(save_and_stop())]
        await stopping[0]

    extension.stop_extension = once


def move_files(serverapp: Any, state_dir: Path, server_name: str) -> None:
    """Unless the site has chosen places. Call before that extension loads, as ours does by name."""
    if (extension := _extension(serverapp)) is None:
        return
    from jupyter_server_ydoc.stores import SQLiteYStore
    from traitlets import Unicode, default

    folder = state_dir / "collaboration" / _key(serverapp.root_dir, server_name)
    try:
        for level in (state_dir, folder.parent, folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # The status already says that the state folder cannot be used.

    class Store(SQLiteYStore):  # type: ignore[misc]
        """A database for each document. Sharing one, they lock each other out and drop updates."""

        db_path = Unicode(config=True)

        @default("db_path")
        def _own_database(self) -> str:
            return str(folder / f"{_key(self.path)}.db")

    if extension.ystore_class is SQLiteYStore:
        extension.ystore_class = Store
    if extension.session_store_path is None:
        extension.session_store_path = str(folder / "sessions.json")


def _extension(serverapp: Any) -> Any:
    apps = serverapp.extension_manager.extension_apps.get("jupyter_server_ydoc", ())
    return next(iter(apps), None)


def _key(*names: str) -> str:
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:24]
