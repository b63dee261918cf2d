"""All our uses of jupyter_server's private names."""

import asyncio
import contextlib
import functools
import inspect
import json
from collections.abc import Callable
from typing import Any

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.services.contents.fileio import FileManagerMixin
from jupyter_server.services.kernels.connection.base import deserialize_msg_from_ws_v1
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

from ..core.upstream import Upstream

_SERVER = Upstream("jupyter-server", "2.21.3")
LOCATING = "_get_os_path"
_DIVERTED = ("_read_file", "_read_notebook", "_save_file", "_save_notebook")
_CONNECTION = "kernel_websocket_connection_class"
_OFFSETS = 6  # that begin a binary message with no buffers: of its channel, four parts and its end
_OF_MANAGER = (LOCATING, "_get_hash", "atomic_writing", *_DIVERTED)


def keeps_files(manager: Any) -> bool:
    """Whether the functions below work with this contents manager."""
    return _SERVER.fault(manager, *_OF_MANAGER) is None


def manager_fault(manager: Any) -> str | None:
    """A manager that keeps its documents elsewhere, such as in a bucket, is at no fault."""
    return _SERVER.fault(manager, *_OF_MANAGER) if isinstance(manager, FileManagerMixin) else None


def location(manager: Any, path: str) -> str:
    return str(manager._get_os_path(path))


def hash_of(manager: Any, data: bytes) -> str:
    return str(manager._get_hash(data)["hash"])


def divert(manager: Any, stand_in: Callable[[], object | None]) -> None:
    """Whenever `stand_in()` gives an object, its `read_file`, `read_notebook`, `save_file` and
    `save_notebook` are called in place of the manager's innermost methods."""

    def diverted(method: Callable[..., Any], name: str) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            if (target := stand_in()) is None:
                return method(*args, **kwargs)
            ours = functools.partial(getattr(target, name), *args, **kwargs)
            return asyncio.to_thread(ours) if inspect.iscoroutinefunction(method) else ours()

        return call

    for name in _DIVERTED:
        setattr(manager, name, diverted(getattr(manager, name), name.removeprefix("_")))


def connections_fault() -> str | None:
    return _SERVER.fault(ZMQChannelsWebsocketConnection, "_open_sessions")


def is_connected(kernel: str, client: str) -> bool:
    """Whether the client that has this id in its messages has a WebSocket to the kernel."""
    return f"{kernel}:{client}" in ZMQChannelsWebsocketConnection._open_sessions


def user_of(kernel: str, client: str) -> Any:
    """Who opened that WebSocket, or None."""
    sockets = getattr(ZMQChannelsWebsocketConnection, "_open_sessions", {})
    return getattr(sockets.get(f"{kernel}:{client}"), "current_user", None)


def hear_of_cells(settings: dict[str, Any], sent: Callable[[str, str], None]) -> None:
    """Call `sent` with the ids of the request and of the cell whenever a tab runs one.

    Only the request names its cell. Nothing that the kernel publishes does.
    """

    configured: Any = settings[_CONNECTION]

    class Connection(configured):  # type: ignore[misc]
        def handle_incoming_message(self, incoming: str | bytes) -> Any:
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                header, metadata = _header_and_metadata(incoming)
                if header["msg_type"] == "execute_request":
                    sent(str(header["msg_id"]), str(metadata["cellId"]))
            return super().handle_incoming_message(incoming)

    settings[_CONNECTION] = Connection


def hear_of_connections(settings: dict[str, Any], connects: Callable[[], None]) -> None:
    """Call `connects` before a client's WebSocket is joined to its kernel."""

    configured: Any = settings[_CONNECTION]

    class Connection(configured):  # type: ignore[misc]
        def connect(self) -> Any:
            connects()
            return super().connect()

    settings[_CONNECTION] = Connection


def _header_and_metadata(incoming: str | bytes) -> tuple[Any, Any]:
    if isinstance(incoming, str):
        message = json.loads(incoming)
        return message["header"], message["metadata"]
    if int.from_bytes(incoming[:8], "little") != _OFFSETS:
        raise ValueError("It has buffers or is of the older protocol, so it runs no cell.")
    _, parts = deserialize_msg_from_ws_v1(incoming)  # type: ignore[no-untyped-call]
    return json.loads(parts[0]), json.loads(parts[2])


def user_fault() -> str | None:
    return _SERVER.fault(JupyterHandler, "_jupyter_current_user")


def set_user(handler: Any, user: object) -> None:
    """As Jupyter does once it has identified the user."""
    handler.current_user = handler._jupyter_current_user = user
