"""Keeps a viewer from changing anything on the server, while their JupyterLab still works."""

import asyncio
import hashlib
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from jupyter_core.paths import jupyter_data_dir
from tornado.web import Finish, HTTPError

from ..agents.credentials.accounts import lie_inside
from ..core.state import default_state_dir

PAGE_CONFIG = {"terminalsAvailable": False, "notebookStartsKernel": False, "buildCheck": False}
MAX_PREFERENCES = 2 << 20  # bytes of settings and layouts for one viewer
_BLOCK = 4096
_NOTEBOOKS = "@jupyterlab/notebook-extension:tracker"

# What JupyterLab needs beyond reading. None of it changes what anyone else has.
_EXEMPT = re.compile(
    r"PUT api/collaboration/session/.*"  # gives a document's room its id
    r"|GET api/events/subscribe"
    r"|(PUT|DELETE) lab/api/(settings|workspaces)/.*"  # their own: see `_own_preferences`
)
# Each of these authorizes its messages, or is made to by `confine`, or takes none.
_SOCKETS = re.compile(r"GET api/(agents/.*|collaboration/room/.*|events/subscribe)")
# JupyterLab would keep trying to connect to whatever these list.
_RUNNING = re.compile(r"GET api/(sessions|kernels|terminals)/?")
_HIDDEN = re.compile(r"[/=]\.")  # in a path, or in a query that names one
# Yjs messages that ask for the document, or say who is present and where their cursor is.
_LOOKING = (b"\x00\x00", b"\x01", b"\x03")


def is_exempt(handler: Any) -> bool:
    return _EXEMPT.fullmatch(_call(handler)) is not None


async def confine(handler: Any, username: str) -> None:
    """Refuse all but what is known to be harmless, so that other extensions' routes are covered."""
    call, request = _call(handler), handler.request
    if request.headers.get("Upgrade", "").lower() == "websocket":
        allowed = _SOCKETS.fullmatch(call) is not None
    else:
        allowed = request.method in ("GET", "HEAD", "OPTIONS") or is_exempt(handler)
    if not allowed:
        raise HTTPError(403, "You can view this server, but not change anything or run code.")
    if _names_hidden(handler) and await asyncio.to_thread(_holds_credentials, handler):
        raise HTTPError(403, "This project's hidden files hold credentials, so viewers get none.")
    if _RUNNING.fullmatch(call):
        raise Finish("[]")
    if call.startswith("GET api/collaboration/room/"):
        _drop_edits(handler)
    elif getattr(handler, "auth_resource", "") in ("jupyterlab:settings", "jupyterlab:workspaces"):
        await asyncio.to_thread(_own_preferences, handler, username)


def _call(handler: Any) -> str:
    return f"{handler.request.method} {handler.request.path.removeprefix(handler.base_url)}"


def _names_hidden(handler: Any) -> bool:
    """Our own routes show only what history holds, and that is no credential."""
    address = unquote(handler.request.uri.removeprefix(handler.base_url))
    return not address.startswith("api/agents/") and _HIDDEN.search(address) is not None


def _holds_credentials(handler: Any) -> bool:
    """With `allow_hidden`, Jupyter would serve sign-ins, and the token that acts as its owner."""
    contents = handler.contents_manager
    if not contents.allow_hidden:
        return False
    state_dir = handler.config.JupyterAgents.get("state_dir") or default_state_dir()
    return lie_inside(Path(contents.root_dir).resolve(), Path(state_dir).expanduser())


def _drop_edits(socket: Any) -> None:
    """jupyter-collaboration lets whoever may read a document write to it."""
    from pycrdt import Decoder, Encoder

    receive = socket.on_message

    async def receive_if_looking(message: str | bytes) -> None:
        if isinstance(message, str):
            return
        if message.startswith(_LOOKING):
            await receive(message)
        elif message.startswith(b"\x02\x04save"):  # The page waits for an answer.
            reply = {"type": "save", "responseTo": Decoder(message[6:]).read_var_uint()}
            encoder = Encoder()
            encoder.write_var_uint(2)
            encoder.write_var_string(json.dumps({**reply, "status": "skipped"}))
            await socket.send(encoder.to_bytes())

    socket.on_message = receive_if_looking


def _own_preferences(handler: Any, username: str) -> None:
    """JupyterLab saves its layout and settings unasked. The server's own are not a viewer's."""
    from jupyterlab_server.workspaces_handler import WorkspacesManager

    name = hashlib.sha256(username.encode()).hexdigest()[:24]
    folder = Path(jupyter_data_dir(), "agents-viewers", name)
    if handler.request.method == "PUT":
        used = sum(max(path.stat().st_size, _BLOCK) for path in folder.rglob("*"))
        if used + len(handler.request.body) > MAX_PREFERENCES:
            raise HTTPError(413, "A viewer's settings and workspaces may take 2 MiB. Delete some.")
    if handler.auth_resource == "jupyterlab:settings":
        handler.settings_dir = str(folder / "settings")
        notebooks = {**handler.overrides.get(_NOTEBOOKS, {}), "openReadOnlyInViewOnlyMode": True}
        handler.overrides = {**handler.overrides, _NOTEBOOKS: notebooks}
    else:
        handler.manager = WorkspacesManager(str(folder / "workspaces"))
