"""This server's shares, through the Hub's API: who has one, granting and withdrawing."""

import json
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct

from ..core.errors import Forbidden, Invalid, Unavailable
from . import api, roles

Kind = Literal["user", "group"]


class Share(Struct, frozen=True):
    kind: Kind
    name: str
    scopes: list[str]


class Shares:
    """`hub_auth` is JupyterHub's `HubAuth`. The Hub allows what `token` may do, and no more."""

    def __init__(self, hub_auth: Any, token: str) -> None:
        self._hub, self._token = hub_auth, token

    async def all(self) -> list[Share]:
        found: list[Share] = []
        while True:
            page = await self._ask("GET", query=f"?offset={len(found)}")
            found += [Share(s["kind"], s[s["kind"]]["name"], s["scopes"]) for s in page["items"]]
            if not page["_pagination"]["next"]:
                return found

    async def add(self, name: str, edit: bool) -> None:
        """To a person: JupyterHub 6.1 takes a share with a group, but lets none of them in."""
        scopes = ["access:servers", roles.EDIT] if edit else ["access:servers"]
        try:
            share = await self._ask("POST", {"user": name, "scopes": scopes})
        except Invalid:  # By default the Hub's login puts a name in lower case. Its API does not.
            if name == name.lower():
                raise
            share = await self._ask("POST", {"user": name.lower(), "scopes": scopes})
        kept = [scope for scope in share["scopes"] if scope.startswith("custom:agents:")]
        if kept and not edit:  # The Hub only adds to a share.
            await self._ask("PATCH", {"user": share["user"]["name"], "scopes": kept})

    async def withdraw(self, kind: Kind, name: str) -> None:
        if kind == "user" and name not in {s.name for s in await self.all() if s.kind == kind}:
            name = name.lower()
        await self._ask("PATCH", {kind: name})

    async def _ask(self, method: str, body: object = None, query: str = "") -> Any:
        route = f"/shares/{quote(roles.server_name())}{query}"
        reply = await api.ask(self._hub, self._token, method, route, body)
        if reply.code == 400:
            raise Invalid(f"{json.loads(reply.body)['message'][:300]}.")
        if reply.code in (403, 404):  # It says 404 to someone who may share only other servers.
            raise Forbidden("The Hub does not let you share this server in that way.")
        if reply.code >= 400:
            raise Unavailable(f"The Hub answered with status {reply.code}. Try again.")
        return json.loads(reply.body)
