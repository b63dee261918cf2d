"""Routes for editing definitions."""

import asyncio
import functools
from typing import Annotated

from msgspec import Struct

from ...agents import policy
from ...agents.definitions import Definition
from ...agents.setup import authoring, template
from ...core.errors import Forbidden
from ...core.schema import doc
from ...hub.roles import role_of
from ..base import Exact, Handler, Label, route


class Draft(Exact):
    text: str
    name: Annotated[Label | None, doc("The name that it has, or would be saved under")] = None


class Save(Exact):
    text: Annotated[str, doc("At most 1 MiB")]
    revision: Annotated[
        str | None, doc("Of the text that was edited. Without it, the file must be new.")
    ] = None


class TemplateText(Struct):
    text: str
    refusal: Annotated[str | None, doc("Why people cannot save definitions on this site")]


class Template(Handler):
    @route("read")
    async def get(self) -> None:
        refusal = None
        try:
            policy.current().check_own_definitions()
        except Forbidden as forbidden:
            refusal = str(forbidden)
        self.reply(TemplateText(template.render(Definition("codex", "My agent")), refusal))


class Check(Handler):
    @route("write")
    async def post(self) -> None:
        draft, config = self.body(Draft), self.service.config
        key = functools.partial(config.accounts.check_endpoint, self.person)
        self.reply(
            await asyncio.to_thread(authoring.check, config.catalog, draft.text, draft.name, key)
        )


class One(Handler):
    @route("read")
    async def get(self, name: str) -> None:
        source = await asyncio.to_thread(authoring.read, self.service.config.catalog, name)
        if source.path and await role_of(self) == "viewer":
            raise Forbidden("A definition's file may hold tokens, so viewers cannot read it.")
        self.reply(source)

    @route("write")
    async def put(self, name: str) -> None:
        save, catalog = self.body(Save), self.service.config.catalog
        self.reply(
            await asyncio.to_thread(authoring.write, catalog, name, save.text, save.revision)
        )

    @route("write")
    async def delete(self, name: str) -> None:
        await asyncio.to_thread(authoring.delete, self.service.config.catalog, name)
        self.done()


ROUTES = [("definition-template", Template), ("definition-check", Check), ("definitions/{}", One)]
