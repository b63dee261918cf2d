"""Routes that share this server through its Hub, with the caller's own rights there."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...core.errors import Forbidden, Invalid
from ...core.schema import doc
from ...hub import HubAuthorizer, roles
from ...hub.shares import Kind, Shares
from ..base import Exact, Handler, route

Name = Annotated[str, Meta(min_length=1, max_length=255)]


class Guest(Struct):
    name: Name
    kind: Kind = "user"


class NewShare(Exact):
    name: Name
    role: Literal["viewer", "editor"]


class ShareView(Struct):
    kind: Kind
    name: str
    role: roles.Role


class ShareList(Struct):
    shares: list[ShareView]
    reason: Annotated[str | None, doc("Why the caller cannot share this server")]


class All(Handler, path="/shares"):
    @route("read")
    async def get(self) -> ShareList:
        """Whom this server is shared with on its Hub."""
        try:
            return await self._listed()
        except Forbidden as refusal:
            return ShareList([], str(refusal))

    @route("admin")
    async def put(self, body: NewShare) -> ShareList:
        """Share this whole server with a person, or change their role."""
        if not (name := body.name.strip()):
            raise Invalid("The name is empty.")
        if (owner := roles.server_name().partition("/")[0]) in (name, name.lower()):
            raise Invalid(f"{owner} owns this server already.")
        await self._shares().add(name, body.role == "editor")
        self._audit(name, body.role)
        return await self._listed()

    @route("admin")
    async def delete(self, query: Guest) -> ShareList:
        """Withdraw a share."""
        await self._shares().withdraw(query.kind, query.name)
        self._audit(query.name, "none")
        return await self._listed()

    def _audit(self, guest: str, role: str) -> None:
        audit = self.service.enforcer.audit
        audit.record("share", user=self.person.username, guest=guest, role=role)

    def _shares(self) -> Shares:
        hub_auth = getattr(self.identity_provider, "hub_auth", None)
        if hub_auth is None:
            raise Forbidden("The link works for whoever has this server's token or password.")
        if not isinstance(self.authorizer, HubAuthorizer):
            # The Hub's own authorizer would let someone whom we call a viewer do anything.
            raise Forbidden("The link works for whoever the Hub lets into this server.")
        return Shares(hub_auth, hub_auth.get_token(self))

    async def _listed(self) -> ShareList:
        shares = [
            ShareView(share.kind, share.name, roles.granted(share.scopes))
            for share in await self._shares().all()
        ]
        return ShareList(shares, None)
