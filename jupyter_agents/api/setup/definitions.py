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


class Template(Handler, path="/definition-template"):
    @route("read")
    async def get(self) -> TemplateText:
        """The commented text that a new definition starts from."""
        refusal = None
        try:
            policy.current().check_own_definitions()
        except Forbidden as forbidden:
            refusal = str(forbidden)
        return TemplateText(template.render(Definition("codex", "My agent")), refusal)


class Check(Handler, path="/definition-check"):
    @route("write")
    async def post(self, body: Draft) -> authoring.Verdict:
        """Check a definition's text, and save nothing."""
        service = self.service
        key = functools.partial(service.accounts.check_endpoint, self.person)
        return await asyncio.to_thread(authoring.check, service.catalog, body.text, body.name, key)


class One(Handler, path="/definitions/{name}"):
    @route("read")
    async def get(self, name: str) -> authoring.Source:
        """A definition's text. A built-in one is given as the template, filled in.

        A file may hold tokens, so a viewer is refused it.
        """
        source = await asyncio.to_thread(authoring.read, self.service.catalog, name)
        if source.path and await role_of(self) == "viewer":
            raise Forbidden("A definition's file may hold tokens, so viewers cannot read it.")
        return source

    @route("write")
    async def put(self, name: str, body: Save) -> authoring.Source:
        """Write the definition's file, in the user's Jupyter config folder.

        400 for a text with a fault, 403 where the site forbids it, and 409 when the file is not at
        `revision`.
        """
        catalog = self.service.catalog
        return await asyncio.to_thread(authoring.write, catalog, name, body.text, body.revision)

    @route("write")
    async def delete(self, name: str) -> None:
        """Delete the user's own file of this definition."""
        await asyncio.to_thread(authoring.delete, self.service.catalog, name)
