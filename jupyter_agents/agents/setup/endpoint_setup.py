"""From an address, a key and a model's name to an agent that runs on them."""

import asyncio
import itertools
import re
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from ...core.errors import Forbidden, Invalid, Refusal
from ...core.records import Person
from ...core.schema import doc
from .. import catalog, policy
from ..built_in import BUILT_IN
from ..catalog import Catalog
from ..credentials.accounts import Accounts, checked_key
from ..credentials.endpoint import Endpoint
from ..definitions import Definition, Provider, is_web_address
from . import authoring, template
from .endpoint_probe import FORMATS, Declined, Probe, no_such_model, probing

# People paste the address from an example request.
_ROUTE = re.compile(r"(/(chat/completions|completions|responses|messages|models))?/*$")


AgentName = Literal["codex", "claude", "opencode"]


class EndpointForm(Struct, forbid_unknown_fields=True):
    address: Annotated[str, Meta(max_length=2000)]
    key: Annotated[
        str | None,
        doc("Without it, the key that is stored for the address, if one is", maxLength=4096),
    ] = None
    model: Annotated[str, Meta(max_length=200)] | None = None
    agent: Annotated[
        AgentName | None, doc("Without it a check tries each, and a definition is for Codex")
    ] = None


class Findings(Struct):
    address: Annotated[str, doc("As a definition should have it")]
    models: Annotated[list[str] | None, doc("Null if the server does not list them")]
    agent: Annotated[
        str | None, doc("One in whose format the model answered", enum=[*get_args(AgentName), None])
    ] = None


async def check(
    agents: Catalog, accounts: Accounts, person: Person, form: EndpointForm
) -> Findings:
    """Stores nothing. With no model in the form, this only lists the models."""
    await asyncio.to_thread(_check_permitted)
    addresses, model = _candidates(form.address), (form.model or "").strip()
    await asyncio.to_thread(_check_usable, agents, addresses, model)
    endpoint = Endpoint.at(addresses[0])
    key = _key(form, endpoint) or await asyncio.to_thread(accounts.key_for, person, endpoint)
    async with probing(endpoint, key) as probe:
        found = await _listed(probe, addresses, needed=not model)
        if model:
            tried = addresses if found.models is None else [found.address]
            found.address, found.agent = await _answered(probe, tried, model, form.agent, found)
    return found


def save(agents: Catalog, accounts: Accounts, person: Person, form: EndpointForm) -> str:
    """Returns the definition's name. An equal definition is used again."""
    _check_permitted()
    address, model = _tidied(form.address), (form.model or "").strip()
    if not model or not model.isprintable():
        raise Invalid("Enter the model's name, as the server has it.")
    endpoint, built_in = Endpoint.at(address), BUILT_IN[form.agent or "codex"]
    key = _key(form, endpoint)
    title = f"{model} ({built_in.title})"
    wanted = replace(built_in, title=title, model=model, provider=Provider(address))
    name = _existing(agents, wanted)
    if name is None:
        name = _free_name(agents, model)
        agents.check_allowed(name)
        authoring.write(agents, name, template.render(wanted), None)
    if key:
        accounts.add_key(person, endpoint, key)
    return name


def _check_permitted() -> None:
    rules = policy.refresh()
    rules.check_own_definitions()
    if rules.provider:
        raise Forbidden("This site provides the model, so agents cannot use another.")


def _check_usable(agents: Catalog, addresses: list[str], model: str) -> None:
    """No server is contacted for an agent that `allowed_agents` would refuse."""
    for each in agents.definitions().values():
        if each.provider and each.provider.base_url in addresses and model in ("", each.model):
            return
    if model:
        agents.check_allowed(_free_name(agents, model))
    else:
        agents.check_room()


def _key(form: EndpointForm, endpoint: Endpoint) -> str | None:
    return checked_key(form.key, endpoint) if form.key and form.key.strip() else None


def _tidied(address: str) -> str:
    address = _ROUTE.sub("", address.strip().strip("\ufeff\u200b\"'"), count=1)
    bare = f"http://{address}"
    if "://" not in address and is_web_address(bare) and Endpoint.at(bare).is_local:
        address = bare  # Elsewhere, a guess of http could send the key in the clear.
    if not is_web_address(address) or not address.isprintable() or " " in address:
        raise Invalid("Enter an address that begins with http:// or https://.")
    parts = urlsplit(address)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise Invalid("Leave any password or `?` part out of the address. The key has its own box.")
    return parts.geturl()


def _candidates(given: str) -> list[str]:
    """Most servers print their address without the /v1 that their routes are under."""
    address = _tidied(given)
    return [address] if re.search(r"/v\d+$", address) else [f"{address}/v1", address]


async def _listed(probe: Probe, addresses: list[str], needed: bool) -> Findings:
    """Some keys may use a model but not list them, so a refusal counts only if that is `needed`."""
    for address in addresses:
        try:
            return Findings(address, await probe.models(address))
        except Declined as declined:
            if declined.has_route and needed:
                raise
    return Findings(addresses[0], None)


async def _answered(
    probe: Probe, addresses: list[str], model: str, wanted: str | None, found: Findings
) -> tuple[str, str]:
    """The first address, and agent, with which the model answers."""
    missing = await asyncio.to_thread(_not_installed)
    agents = [wanted] if wanted else sorted(FORMATS, key=lambda agent: agent in missing)
    refusals = []
    for address, agent in itertools.product(addresses, agents):
        try:
            await probe.reply(address, model, FORMATS[agent])
        except Declined as declined:
            refusals.append(declined)
            continue
        if agent in missing:
            title = BUILT_IN[agent].title
            raise Invalid(f"The model answers in the format that {title} uses. {missing[agent]}")
        return address, agent
    if found.models is not None and model not in found.models:
        raise no_such_model(model, found.models)
    for refusal in refusals:
        if refusal.has_route:
            raise refusal
    formats = " or ".join(FORMATS[agent].title for agent in agents)
    fix = "Check the address and the model's name" + (", or pick another agent" if wanted else "")
    raise Invalid(f"The server does not answer in {formats} format. {fix}. {refusals[0]}")


def _not_installed() -> dict[str, str]:
    """For each such agent, how to install it."""
    missing = {}
    for agent in FORMATS:
        try:
            catalog.command(policy.current().applied_to(BUILT_IN[agent]))
        except Refusal as refusal:
            missing[agent] = str(refusal)
    return missing


def _existing(agents: Catalog, wanted: Definition) -> str | None:
    """An equal definition, though its title, instructions and the like may differ."""

    def essence(each: Definition) -> object:
        return each.driver, each.command, each.model, each.provider

    known = agents.definitions().items()
    return next((name for name, each in known if essence(each) == essence(wanted)), None)


def _free_name(agents: Catalog, model: str) -> str:
    stem = re.sub(r"[^a-z0-9.]+", "-", model.rpartition("/")[2].lower())[:50].strip(".-") or "model"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if agents.source(name) is None)
