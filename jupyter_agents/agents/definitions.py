"""What a definition holds, and how one is read from TOML."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from ..core import shapes
from ..core.shapes import Keys, Misfit, UnknownKey
from .toml_text import Fault, TomlText

T = TypeVar("T", bound=Struct)
Permissions = Literal["read-only", "ask", "edit", "auto"]
Argument = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Command = Annotated[list[Argument], Meta(min_length=1, examples=[["program", "--option"]])]
Variable = Annotated[str, Meta(pattern=r"^[^=\x00]+$")]
_FOR_SERVICES = {"region": ["bedrock", "vertex"], "profile": ["bedrock"], "project": ["vertex"]}


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # as for a port that is no number
        return False


def _check_url(url: str, key: str) -> None:
    if not is_web_address(url):
        raise Misfit(f"{url[:200]!r} is not an http:// or https:// address.", key)


class Provider(Struct, frozen=True, forbid_unknown_fields=True):
    base_url: Argument | None = None
    api_key_env: str | None = None
    service: Literal["gateway", "bedrock", "vertex"] = "gateway"
    region: Argument | None = None
    profile: Argument | None = None
    project: Argument | None = None

    def __post_init__(self) -> None:
        if self.base_url is not None:
            _check_url(self.base_url, "base_url")
        elif self.service == "gateway":
            raise Misfit("A provider needs a `base_url`, or a `service`: bedrock or vertex.")
        for key, services in _FOR_SERVICES.items():
            if getattr(self, key) and self.service not in services:
                raise Misfit(f"`{key}` needs the `service` {' or '.join(services)}.", key)
        # Claude Code would take a region that it cannot read for one in the United States.
        if self.region and not re.fullmatch(r"[a-z]+(-[a-z0-9]+)*", self.region):
            raise Misfit("`region` is a name such as eu-west-1, europe-west1 or global.", "region")
        if self.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", self.api_key_env):
            raise Misfit(
                "`api_key_env` is the name of a variable, not the key itself.", "api_key_env"
            )

    @property
    def title(self) -> str:
        names = {"bedrock": "Amazon Bedrock", "vertex": "Google Vertex AI"}
        name = names.get(self.service, "The model provider")
        return f"{name} at {self.base_url}" if self.base_url else name


class McpServer(Struct, frozen=True, forbid_unknown_fields=True):
    command: Command | None = None
    env: dict[Variable, Argument] = {}
    url: str | None = None
    headers: dict[str, str] = {}

    def __post_init__(self) -> None:
        if (self.command is None) == (self.url is None):
            raise Misfit("An MCP server needs either `command` or `url`.")
        if self.url is not None:
            _check_url(self.url, "url")


class Isolation(Struct, frozen=True, forbid_unknown_fields=True):
    """What an agent in a sandbox or a container gets beyond its folder."""

    git_credentials: bool = False
    variables: list[Variable] = []
    readable: list[Argument] = []


class Container(Struct, frozen=True, forbid_unknown_fields=True):
    image: Annotated[str, Meta(pattern=r"^\w[\w.:/@-]*\Z")] | None = None
    containerfile: Argument | None = None
    cpus: Annotated[float, Meta(ge=0.01, le=4096)] | None = None
    memory: str | None = None
    arguments: list[Argument] = []

    def __post_init__(self) -> None:
        if self.image and self.containerfile:
            raise Misfit("Give either `image` or `containerfile`.", "containerfile")
        if self.memory is not None and not self.bytes:
            raise Misfit('`memory` must be a size such as "512M" or "4G".', "memory")

    @property
    def bytes(self) -> int | None:
        size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([mgt])(?:i?b)?", (self.memory or "").lower())
        return int(float(size[1]) * 1024 ** (2 + "mgt".index(size[2]))) if size else None


class Definition(Struct, frozen=True, forbid_unknown_fields=True):
    driver: Literal["codex", "claude", "acp", "terminal"]
    title: str = ""
    command: Command | None = None
    instructions: Argument | None = None
    model: Argument | None = None
    effort: Argument | None = None
    permissions: Permissions = "edit"
    environment: str = "project"
    guard: bool = True
    isolation: Isolation = Isolation()
    container: Container = Container()
    provider: Provider | None = None
    env: dict[Variable, Argument] = {}
    mcp_servers: dict[str, McpServer] = {}
    suggestions: list[str] = []
    scripted: bool = False

    def __post_init__(self) -> None:
        if self.command is None and self.driver in ("acp", "terminal"):
            raise Misfit(f"The {self.driver} driver needs a `command`.", "driver")
        for name in self.mcp_servers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name):  # Programs make tool names of it.
                cause = f"Name the MCP server `{name}` with only a to z, digits, _ and -."
                raise Misfit(cause, "mcp_servers", name)


# Words from a fixed list, where letter case and stray spaces cannot mean anything.
_WORDS = ("driver", "service", "permissions", "max_permissions", "environment")
_TRIMMED = (
    "image",
    "memory",
    "title",
    "model",
    "effort",
    "base_url",
    "api_key_env",
    "url",
    "region",
    "profile",
    "project",
)
_TABLES: dict[str, type[Struct]] = {
    "provider": Provider,
    "mcp_servers.NAME": McpServer,
    "isolation": Isolation,
    "container": Container,
}
# Typed below a table that takes any name, these would pass for variables and do nothing.
_NO_VARIABLES = (*Definition.__struct_fields__, "base_url", "api_key_env")


def parse(name: str, content: bytes) -> Definition:
    definition = read_toml(content, Definition)
    return msgspec.structs.replace(definition, title=definition.title or name)


def read_toml(content: bytes, shape: type[T]) -> T:
    """Whatever is wrong is a `Fault`."""
    text = TomlText(content)
    for keys in _free_keys(text.table) if shape is Definition else ():
        if keys[-1] in _NO_VARIABLES and text.stands_alone(keys):
            raise Fault(_misplaced(keys, shape), text.line_of(keys))
    try:
        return shapes.convert(_tidy(text.table), shape)
    except Misfit as misfit:
        is_astray = isinstance(misfit, UnknownKey) and _home(misfit.keys[-1], shape)
        cause = _misplaced(misfit.keys, shape) if is_astray else str(misfit)
        raise Fault(cause, text.line_of(misfit.keys)) from None


def _free_keys(table: dict[str, Any]) -> Iterator[Keys]:
    """The keys of the tables in which a person picks the names."""

    def inside(*keys: str) -> list[tuple[str, ...]]:
        value: Any = table
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return [(*keys, key) for key in value] if isinstance(value, dict) else []

    yield from inside("env")
    for server in inside("mcp_servers"):
        yield from inside(*server, "env") + inside(*server, "headers")


def _home(key: str | int, shape: type[Struct]) -> str | None:
    """Where in a file this key belongs."""
    if key in shape.__struct_fields__:
        return "above the first [table]"
    for name, table in _TABLES.items():
        if name.partition(".")[0] in shape.__struct_fields__ and key in table.__struct_fields__:
            return f"below [{name}]"
    return None


def _misplaced(keys: Keys, shape: type[Struct]) -> str:
    *table, key = keys
    here = f" Here it is part of [{'.'.join(map(str, table))}]." if table else ""
    return f"The key `{key}` belongs {_home(key, shape)}.{here}"


def _tidy(table: dict[str, Any]) -> dict[str, Any]:
    tidy = dict(table)
    for key, value in table.items():
        if key in ("provider", "container") and isinstance(value, dict):
            tidy[key] = _tidy(value)
        elif key == "mcp_servers" and isinstance(value, dict):
            tidy[key] = {
                n.strip(): _tidy(s) if isinstance(s, dict) else s for n, s in value.items()
            }
        elif key == "command" and isinstance(value, list) and value and isinstance(value[0], str):
            tidy[key] = [value[0].strip(), *value[1:]]
        elif key == "environment" and str(value).lstrip().lower().startswith("prefix:"):
            tidy[key] = f"prefix:{value.partition(':')[2].strip()}"  # A path keeps its case.
        elif key in _WORDS + _TRIMMED and isinstance(value, str):
            tidy[key] = value.strip().lower() if key in _WORDS else value.strip()
    return tidy
