"""Jupyter's users as people."""

from jupyter_server.auth.identity import User
from jupyter_server.base.call_context import CallContext

from ..core.records import Person


def person_of(user: User) -> Person:
    return Person(user.username, user.display_name or user.name or user.username)


def caller() -> Person | None:
    """Whoever made the request that is being served, if any."""
    handler = CallContext.get(CallContext.JUPYTER_HANDLER)
    user = getattr(handler, "current_user", None)
    return person_of(user) if user else None
