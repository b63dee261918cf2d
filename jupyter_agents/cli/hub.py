"""A client for a JupyterHub, which visits people's servers without handing them its token."""

import contextlib
import json
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from ..core.errors import Invalid, Refusal, Unavailable
from .common import Json

TOKEN = "JUPYTERHUB_API_TOKEN"
SCOPES = "list:users, read:servers, access:servers and tokens"
_MAX_REPLY = 32 << 20
_PATIENCE = 30
_START_PATIENCE = 600


class HubServer(NamedTuple):
    """One server that has run at some time."""

    owner: str
    name: str
    url: str
    ready: bool

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}" if self.name else self.owner


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: Any) -> None:
        """A token goes only where we send it."""


class Hub:
    def __init__(self, url: str, token: str) -> None:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise Invalid(f"{url!r} is not an http:// or https:// address.")
        # Any page of the Hub will do, as it is copied from the address bar.
        prefix = (parts.path + "/").partition("/hub/")[0].rstrip("/")
        self._api, self._token = f"{parts.scheme}://{parts.netloc}{prefix}/hub/api/", token
        me = self._call("GET", "user") if token else {"scopes": []}
        # In a terminal on the Hub the variable is set already, to the server's own weak token.
        if not any(scope.startswith("list:users") for scope in me["scopes"]):
            page = urljoin(self._api, "../token")
            raise Invalid(
                f"Sign in as an instructor, request a token at {page}, and set {TOKEN} to it. "
                f"It needs {SCOPES}."
            )
        self._me: str | None = me["name"] if me.get("kind") == "user" else None

    def places(self, group: str | None) -> list[HubServer]:
        members = self._call("GET", f"groups/{_part(group)}")["users"] if group else None
        places: list[HubServer] = []
        offset: int | None = 0
        while offset is not None:
            page = self._call("GET", f"users?include_stopped_servers=1&offset={offset}")
            for user in page["items"]:
                if members is not None and user["name"] not in members:
                    continue
                if "servers" not in user:
                    raise Refusal(f"The token cannot see people's servers. It needs {SCOPES}.")
                places += [
                    self._place(user["name"], server)
                    for server in user["servers"].values()
                    if server["last_activity"] or server["ready"]
                ]
            offset = (page["_pagination"]["next"] or {}).get("offset")
        return places

    def read(self, place: HubServer, route: str) -> bytes:
        """Its owner controls the server, so it gets a token that opens only that server."""
        tokens = f"users/{_part(self._me or place.owner)}/tokens"
        scope = f"access:servers!server={place.owner}/{place.name}"
        wanted = {"scopes": [scope], "expires_in": 120, "note": "jupyter agents usage"}
        lent = self._call("POST", tokens, wanted)
        try:
            return _request("GET", place.url + route, lent["token"])
        finally:
            with contextlib.suppress(Refusal):
                self._call("DELETE", f"{tokens}/{lent['id']}")

    def start(self, place: HubServer) -> HubServer:
        """Waits until it is ready. Refuses if its owner is starting it just now."""
        self._call("POST", _route(place), patience=_START_PATIENCE)
        deadline = time.monotonic() + _START_PATIENCE
        while True:
            server = self._call("GET", f"users/{_part(place.owner)}")["servers"].get(place.name)
            if server and server["ready"]:
                return self._place(place.owner, server)
            if not server or time.monotonic() > deadline:
                raise Unavailable("It did not start. The Hub's log says why.")
            time.sleep(0.5)

    def stop(self, place: HubServer) -> None:
        with contextlib.suppress(Refusal):  # Then the culler stops it.
            self._call("DELETE", _route(place))

    def _place(self, owner: str, server: Json) -> HubServer:
        url = urljoin(self._api, server.get("full_url") or server["url"])
        return HubServer(owner, server["name"], url, server["ready"])

    def _call(
        self, method: str, route: str, body: Json | None = None, patience: int = _PATIENCE
    ) -> Any:
        reply = _request(method, self._api + route, self._token, body, patience)
        try:
            return json.loads(reply or b"null")
        except ValueError:
            raise Unavailable(f"{self._api} is not a JupyterHub's API.") from None


def _part(name: str) -> str:
    return quote(name, safe="")


def _route(place: HubServer) -> str:
    server = f"servers/{_part(place.name)}" if place.name else "server"
    return f"users/{_part(place.owner)}/{server}"


def _request(
    method: str, url: str, token: str, body: Json | None = None, patience: int = _PATIENCE
) -> bytes:
    headers = {"Authorization": f"token {token}"}
    headers["Accept"] = "application/jupyterhub-pagination+json"
    data = None if body is None else json.dumps(body).encode()
    request, where = urllib.request.Request(url, data, headers, method=method), url.split("?")[0]
    try:
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=patience) as reply:
            content, deadline = bytearray(), time.monotonic() + patience
            while piece := reply.read1(1 << 20):
                content += piece
                if len(content) > _MAX_REPLY or time.monotonic() > deadline:
                    raise Unavailable(f"The answer from {where} is too long.")
            return bytes(content)
    except urllib.error.HTTPError as error:
        reason = error.reason
        with contextlib.suppress(ValueError, LookupError, TypeError, OSError):
            reason = str(json.loads(error.read(4000))["message"])[:300]
        needs = f" The token needs {SCOPES}." if error.code == 403 else ""
        raise Refusal(f"{where} answered {error.code}: {reason.rstrip('.')}.{needs}") from None
    except (OSError, ValueError, HTTPException) as error:
        raise Unavailable(f"{where} did not answer: {getattr(error, 'reason', error)}") from None
