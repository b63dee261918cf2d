"""Routes about the project as a whole: its status and its definitions."""

import asyncio
import functools
from typing import Annotated

from msgspec import Struct

from ..agents.catalog import Listing
from ..agents.guard.tracing import probe
from ..core.records import Person
from ..core.schema import doc
from ..core.version import __version__
from ..hub.roles import Role, role_of
from ..packs.backup import BackupStatus
from .base import Handler, Label, guarded, route


class Where(Struct):
    environment: Annotated[
        Label | None, doc("Say whether each could start in this one rather than in its own")
    ] = None


class ProjectStatus(Struct):
    version: str
    user: Person
    role: Role
    root: Annotated[str, doc("The project's absolute path, which agents use in their replies")]
    fault: Annotated[str | None, doc("Why sessions and history cannot be used, with the remedy")]
    notes: Annotated[list[str], doc("Things to know, such as an older store of this project")]
    no_guard: Annotated[str | None, doc("Why no agent can have the guard on this machine")]
    backup: Annotated[BackupStatus | None, doc("Null unless `backup_url` is set")]


class DefinitionList(Struct):
    definitions: list[Listing]


class Status(Handler, path="/status"):
    keeps_server_alive = False

    @route("read")
    async def get(self) -> ProjectStatus:
        """Whether the extension can work, and who the caller is."""
        service = self.service
        role, owner = await role_of(self), service.accounts.owner(self.person)
        undelivered = await service.outbox.faults(
            owner.username if owner else None, role == "admin"
        )
        return ProjectStatus(
            version=__version__,
            user=self.person,
            role=role,
            root=str(service.root),
            fault=await service.fault(),
            notes=service.notes + service.damage_notes + undelivered,
            no_guard=await asyncio.to_thread(probe.obstacle),
            backup=service.backup.status if service.backup else None,
        )


class Definitions(Handler, path="/definitions"):
    keeps_server_alive = False

    @route("read")
    async def get(self, query: Where) -> DefinitionList:
        """The agents that the caller could start."""
        service = self.service
        check = functools.partial(service.accounts.check, self.person)
        listed = await asyncio.to_thread(service.catalog.listings, check, query.environment)
        return DefinitionList(listed)


class Unknown(Handler):
    @guarded("read")
    async def get(self) -> None:
        raise self.unknown()

    post = put = patch = delete = get
