"""Sets jupyter-collaboration up: with our rooms, and with its files out of the project."""

import contextlib
import hashlib
import pkgutil
import threading
from pathlib import Path
from typing import Any

from jupyter_server.base.call_context import CallContext

from ...core.upstream import Upstream
from ..documents.journal import Journal
from ..documents.manager import Documents
from . import versions

_ANYIO = Upstream("anyio", "4.16.0")
_SHARE_OF_BUDGET = 20  # The journal may take a twentieth as much as history.
_NO_MERGING = (
    "Agents' edits cannot be merged into open documents with {}, so they replace unsaved typing. "
    "`YDocExtension.disable_rtc = True` prevents that."
)


def share_only_with_merging(serverapp: Any, documents: Documents) -> None:
    """A stock room drops unsaved typing when its file changes, and saves over a change that it
    missed. So where ours cannot stand in, sharing is off unless the site has switched it on.

    Call this before jupyter-collaboration loads. Extensions load by name, so ours comes first.
    """
    extension = _extension(serverapp)
    if extension is None or extension.disable_rtc or not (fault := _room_fault()):
        return
    if "disable_rtc" in extension.config.YDocExtension:
        documents.notes.append(f"{_NO_MERGING.format('this jupyter-collaboration')} {fault}")
    else:
        extension.disable_rtc = True
        documents.notes.append(
            "Agents' edits are not merged into open documents, and live sharing of documents is "
            f"off, since it could lose typing or an agent's edit. {fault}"
        )


def adopt_rooms(serverapp: Any, documents: Documents) -> None:
    if (extension := _extension(serverapp)) is None:
        return
    _take_over_stopping(documents, extension)
    if extension.disable_rtc or versions.fault():
        return
    from jupyter_server_ydoc import app, handlers

    from . import room

    _send_latecomers_back(extension.ywebsocket_server)
    if fault := room.YDOC.fault(handlers, "check_session_compatibility"):
        documents.notes.append(f"Tabs may have to be reloaded after a restart. {fault}")
    else:
        _let_tabs_rejoin(handlers)
    if room.fault():
        return
    if not documents.manager:
        documents.notes.append(_NO_MERGING.format("this contents manager"))
        return
    room.Room.documents = documents
    for module in (app, handlers):
        module.DocumentRoom = room.Room


def _room_fault() -> str | None:
    if fault := versions.fault():
        return fault
    from . import room

    return room.fault()


def _let_tabs_rejoin(handlers: Any) -> None:
    """jupyter-collaboration turns a tab away by its record of the server that the tab first met.
    That record holds ten servers, each with one version for all kinds of document. Our rooms go by
    the updates that the tab holds instead, and other rooms ignore that version."""
    check = handlers.check_session_compatibility

    def check_unless_ours(*arguments: Any, **options: Any) -> Any:
        room = getattr(CallContext.get(CallContext.JUPYTER_HANDLER), "room", None)
        if getattr(room, "is_ours", False):
            return False, ""
        return check(*arguments, **options | {"current_document_version": None})

    handlers.check_session_compatibility = check_unless_ours


def _send_latecomers_back(server: Any) -> None:
    """A room can be closed while a tab is joining it, which would then wait for ever. Closing its
    socket makes it connect again."""
    serve = server.serve

    async def serve_if_open(socket: Any) -> None:
        if server.rooms.get(socket.path) is socket.room:
            await serve(socket)
        else:
            socket.close()

    server.serve = serve_if_open


def _take_over_stopping(documents: Documents, extension: Any) -> None:
    """The extension's own stop drops unsaved typing, and fails if it is called twice or no room
    was opened."""
    stop, worker = extension.stop_extension, _anyios_worker()
    if fault := _ANYIO.fault(worker, "queue"):
        documents.notes.append(f"Jupyter may have to be killed once it has stopped. {fault}")

    async def after_documents() -> None:
        if not fault:
            threading.Thread(target=_end_threads, args=[worker], name="exit", daemon=True).start()
        if extension.ywebsocket_server.started.is_set():
            await stop()

    async def nothing() -> None:
        pass

    documents.after_stop, extension.stop_extension = after_documents, nothing


def _anyios_worker() -> Any:
    with contextlib.suppress(ImportError, AttributeError):
        return pkgutil.resolve_name("anyio._backends._asyncio:WorkerThread")
    return None


def _end_threads(worker: Any) -> None:
    """Python's exit waits for anyio's threads, and each of those for the task that first needed
    it. Jupyter stops its loop without ending its tasks, such as that of a tab's socket."""
    threading.main_thread().join()
    for thread in threading.enumerate():
        if isinstance(thread, worker):
            thread.queue.put(None)


def move_files(
    serverapp: Any, documents: Documents, state_dir: Path, server_name: str, budget: int
) -> None:
    """Keep jupyter-collaboration's files in the state folder, unless the site has chosen places.

    Call this before that extension loads. Extensions load by name, so ours comes first.
    """
    if (extension := _extension(serverapp)) is None or versions.fault():
        return
    from jupyter_server_ydoc.stores import SQLiteYStore

    from .ystore import JournalYStore

    folder = state_dir / "collaboration" / _key(serverapp.root_dir, server_name)
    try:
        for level in (state_dir, folder.parent, folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # The status already says that the state folder cannot be used.

    def path_of(file: str) -> str | None:
        path: str | None = serverapp.web_app.settings["file_id_manager"].get_path(file)
        return path

    if extension.ystore_class is SQLiteYStore and "db_path" not in extension.config.SQLiteYStore:
        journal = Journal(folder / "journal.db", budget // _SHARE_OF_BUDGET, path_of)
        documents.journal = JournalYStore.journal = journal
        extension.ystore_class = JournalYStore
    if extension.session_store_path is None:
        extension.session_store_path = str(folder / "sessions.json")


def _extension(serverapp: Any) -> Any:
    apps = serverapp.extension_manager.extension_apps.get("jupyter_server_ydoc", ())
    return next(iter(apps), None)


def _key(*names: str) -> str:
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:24]
