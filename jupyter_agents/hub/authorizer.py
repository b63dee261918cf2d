"""The authorizer for a Hub's servers: it gives each visitor a role, and keeps asking the Hub."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from jupyter_server import auth
from tornado.web import HTTPError
from tornado.websocket import WebSocketHandler
from traitlets import Float

from ..core.background import Background
from ..core.errors import Forbidden, Unavailable
from ..live import server_internals
from . import roles, viewers
from .roles import Role
from .shares import Shares

POLICY_VIOLATION = 1008


@dataclass
class _Answer:
    """What the Hub says of one token. `hub_user` is None once it has no access."""

    hub_user: asyncio.Task[dict[str, Any] | None]
    until: float


class HubAuthorizer(auth.Authorizer):
    """Viewers may only read. Editors and admins may do whatever Jupyter offers.

    Jupyter asks an authorizer only on routes that choose to, and once for a whole WebSocket. So
    this one also sees each request as its user is identified, which no route can leave out.
    """

    recheck_interval = Float(
        10,
        min=0.1,
        config=True,
        help="Seconds after which the Hub is asked again whether a visitor still has their role.",
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        provider: Any = self.identity_provider
        if not hasattr(provider, "hub_auth"):
            raise RuntimeError(
                "HubAuthorizer needs a server that JupyterHub has started with "
                "`jupyterhub-singleuser`. Unset `ServerApp.authorizer_class` for any other."
            )
        if fault := server_internals.user_fault():
            self.log.warning("Refusals may be logged without the visitor's name. %s", fault)
        self._hub = provider.hub_auth
        self._answers: dict[str, _Answer] = {}
        self._roles = WeakKeyDictionary[Any, Role]()
        self._watching = Background()
        self._identify, provider.get_user = provider.get_user, self._admit
        self._page_config, provider.page_config_hook = provider.page_config_hook, self._page

    def is_authorized(self, handler: Any, user: auth.User, action: str, resource: str) -> bool:
        role = self._roles.get(handler)
        if role == "viewer":
            return action == "read" or viewers.is_exempt(handler)
        return role is not None

    async def _admit(self, handler: Any) -> auth.User | None:
        user = await self._identify(handler)
        if user is None or handler in self._roles:
            return user  # type: ignore[no-any-return]
        if roles.owns_server(user.hub_user):
            self._roles[handler] = "admin"
            return user  # type: ignore[no-any-return]
        token = self._hub.get_token(handler)
        self._keep_token_off_pages(handler, token)
        hub_user = await self._current(token, user.hub_user)
        # An error page asks who the user is, and Jupyter warns unless that has been settled.
        # The log and the audit trail ask too, and must name whoever is refused.
        server_internals.set_user(handler, user if hub_user else None)
        if hub_user is None:
            raise HTTPError(403, "Your access to this server was withdrawn.")
        user.hub_user, role = hub_user, _role(hub_user)
        if role == "viewer":
            await viewers.confine(handler, user.username)
        self._roles[handler] = role
        if isinstance(handler, WebSocketHandler):
            self._watch_once_open(handler, token, hub_user)
        return user  # type: ignore[no-any-return]

    def _keep_token_off_pages(self, handler: Any, visitors: str) -> None:
        """Jupyter writes the server's own token, which acts as its owner, into its error pages."""
        if render := getattr(handler, "render_template", None):
            own = self._hub.api_token
            handler.render_template = lambda *a, **k: render(*a, **k).replace(own, visitors)

    def _page(self, handler: Any, page_config: dict[str, Any]) -> dict[str, Any]:
        role = self._roles[handler]
        # JupyterLab hands every page the same dictionary.
        page: dict[str, Any] = self._page_config(handler, {**page_config, "agentsRole": role})
        return page | viewers.PAGE_CONFIG if role == "viewer" else page

    async def _current(self, token: str, known: dict[str, Any]) -> dict[str, Any] | None:
        """JupyterHub's own answer may be five minutes old."""
        now = time.monotonic()
        answer = self._answers.get(token)
        if answer is None or answer.until < now:
            # An answer older than JupyterHub's own cache is of no use, even as a fallback.
            old = now - self._hub.cache_max_age
            self._answers = {t: a for t, a in self._answers.items() if a.until > old}
            asking = asyncio.create_task(self._ask(token, answer, known))
            answer = self._answers[token] = _Answer(asking, now + self.recheck_interval)
        return await asyncio.shield(answer.hub_user)

    async def _ask(
        self, token: str, last: _Answer | None, known: dict[str, Any]
    ) -> dict[str, Any] | None:
        try:
            hub_user = await self._hub.user_for_token(token, use_cache=False, sync=False)
            if hub_user is None or not self._hub.check_scopes(self._hub.access_scopes, hub_user):
                return None
            return {**hub_user, "scopes": hub_user["scopes"] + await self._shared_with(hub_user)}
        except (HTTPError, Unavailable):  # A Hub that is restarting throws nobody out.
            return await last.hub_user if last else known

    async def _shared_with(self, hub_user: dict[str, Any]) -> list[str]:
        """The Hub leaves a share's custom scopes out of the token that it gives at login."""
        names = {("group", group) for group in hub_user.get("groups", ())}
        names.add((hub_user.get("kind", "user"), hub_user["name"]))
        try:
            shares = await Shares(self._hub, self._hub.api_token).all()
        except Forbidden:  # This Hub has no sharing.
            return []
        return [scope for s in shares if (s.kind, s.name) in names for scope in s.scopes]

    def _watch_once_open(self, socket: Any, token: str, hub_user: dict[str, Any]) -> None:
        open, receive = socket.open, socket.on_message

        def opened(*args: Any, **kwargs: Any) -> Any:
            self._watching.start(self._watch(socket, token, hub_user))
            return open(*args, **kwargs)

        socket.open = opened
        # Tornado goes on delivering messages for seconds after it is told to close.
        socket.on_message = lambda message: receive(message) if socket in self._roles else None

    async def _watch(self, socket: WebSocketHandler, token: str, hub_user: dict[str, Any]) -> None:
        while socket.ws_connection is not None:
            now = await self._current(token, hub_user)
            if now is None or _role(now) != _role(hub_user):
                del self._roles[socket]
                socket.close(POLICY_VIOLATION, "Access was withdrawn or changed.")
                return
            await asyncio.sleep(min(self.recheck_interval, 1))


def _role(hub_user: dict[str, Any]) -> Role:
    return "admin" if hub_user.get("admin") else roles.granted(hub_user["scopes"])
