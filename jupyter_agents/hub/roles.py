"""The three roles, and which of them the Hub's scopes give a person on this server."""

import os
from collections.abc import Iterable
from typing import Any, Literal

from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import JupyterHandler

Role = Literal["viewer", "editor", "admin"]

EDIT, ADMIN = "custom:agents:edit", "custom:agents:admin"


def server_name() -> str:
    """As the Hub's scopes and routes name it: `owner/`, or `owner/name` for a named server."""
    return "{}/{}".format(*(os.environ.get(f"JUPYTERHUB_{n}", "") for n in ("USER", "SERVER_NAME")))


def owns_server(hub_user: dict[str, Any]) -> bool:
    """A service may have the same name as a person."""
    return (hub_user.get("kind"), hub_user["name"]) == ("user", os.environ.get("JUPYTERHUB_USER"))


def granted(scopes: Iterable[str]) -> Role:
    """The role that these scopes give someone who has access to this server."""
    server = server_name()
    here = ("", f"!server={server}", f"!user={server.partition('/')[0]}")
    held = set(scopes)
    if any(ADMIN + where in held for where in here):
        return "admin"
    return "editor" if any(EDIT + where in held for where in here) else "viewer"


async def may(handler: JupyterHandler, action: str, resource: str = "agents") -> bool:
    """What the server's authorizer says of the caller."""
    verdict = handler.authorizer.is_authorized(handler, handler.current_user, action, resource)
    return bool(await ensure_async(verdict))


async def role_of(handler: JupyterHandler) -> Role:
    """The caller's role under any authorizer. With no Hub, whoever may edit owns the server."""
    if not await may(handler, "execute"):
        return "viewer"
    hub_user = getattr(handler.current_user, "hub_user", None)
    if hub_user is None or owns_server(hub_user) or hub_user.get("admin"):
        return "admin"
    return "admin" if granted(hub_user["scopes"]) == "admin" else "editor"
