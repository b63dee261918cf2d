"""Jupyter's users as people."""

from typing import Any
from weakref import WeakSet

from jupyter_server.auth.identity import User
from jupyter_server.base.call_context import CallContext

from ..core.records import Person

_sockets: WeakSet[Any] = WeakSet()


def person_of(user: User) -> Person:
    return Person(user.username, user.display_name or user.name or user.username)


def caller() -> Person | None:
    """Whoever made the request that is being served, if any."""
    handler = CallContext.get(CallContext.JUPYTER_HANDLER)
    user = getattr(handler, "current_user", None)
    return person_of(user) if user else None


def socket_opened(socket: Any) -> None:
    """A socket keeps the name that it was opened with. The newest of a person's sockets has the
    name that they go by now, and passes it on to their others."""
    if user := getattr(socket, "current_user", None):
        for other in _sockets:
            if other.current_user.username == user.username:
                other.current_user = user
        _sockets.add(socket)
