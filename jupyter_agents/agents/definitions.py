"""What a definition holds, and how one is read from TOML."""

import difflib
import re
import tomllib
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from ..core.errors import Invalid

T = TypeVar("T", bound=Struct)
Permissions = Literal["read-only", "ask", "edit", "auto"]
Argument = Annotated[str, Meta(pattern=r"^[^\x00]*$")]
Command = Annotated[list[Argument], Meta(min_length=1)]
Variable = Annotated[str, Meta(pattern=r"^[^=\x00]+$")]
_FOR_SERVICES = {"region": ["bedrock", "vertex"], "profile": ["bedrock"], "project": ["vertex"]}


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is not an http:// or https:// address")


class Provider(Struct, frozen=True, forbid_unknown_fields=True):
    base_url: Argument | None = None
    api_key_env: str | None = None
    service: Literal["gateway", "bedrock", "vertex"] = "gateway"
    region: Argument | None = None
    profile: Argument | None = None
    project: Argument | None = None

    def __post_init__(self) -> None:
        if self.base_url is not None:
            _check_url(self.base_url)
        elif self.service == "gateway":
            raise ValueError("A provider needs a `base_url`, or a `service`: bedrock or vertex")
        for key, services in _FOR_SERVICES.items():
            if getattr(self, key) and self.service not in services:
                raise ValueError(f"`{key}` needs the `service` {' or '.join(services)}")
        # Claude Code would take a region that it cannot read for one in the United States.
        if self.region and not re.fullmatch(r"[a-z]+(-[a-z0-9]+)*", self.region):
            raise ValueError("`region` is a name such as eu-west-1, europe-west1 or global")
        if self.api_key_env and not re.fullmatch(r"[A-Za-z_]\w*", self.api_key_env):
            raise ValueError("`api_key_env` is the name of a variable, not the key itself")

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
            raise ValueError("An MCP server needs either `command` or `url`")
        if self.url is not None:
            _check_url(self.url)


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
            raise ValueError("Give either `image` or `containerfile`")
        if self.memory is not None and not self.bytes:
            raise ValueError('`memory` must be a size such as "512M" or "4G"')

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
    isolation: Isolation = Isolation()
    container: Container = Container()
    provider: Provider | None = None
    env: dict[Variable, Argument] = {}
    mcp_servers: dict[str, McpServer] = {}
    suggestions: list[str] = []
    scripted: bool = False

    def __post_init__(self) -> None:
        if self.command is None and self.driver in ("acp", "terminal"):
            raise ValueError(f"The {self.driver} driver needs a `command`")
        # Taken for a variable, `environment = "sandbox"` would leave the agent in the project.
        tables = [self.env, *(t for s in self.mcp_servers.values() for t in (s.env, s.headers))]
        for key in ("environment", "permissions"):
            if any(key in table for table in tables):
                raise ValueError(
                    f"The key `{key}` belongs above the first [table]. Here it would be a variable"
                )
        for name in self.mcp_servers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name):  # Programs make tool names of it.
                raise ValueError(f"Name the MCP server `{name}` with only a to z, digits, _ and -")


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
# Text from a web page has spaces that TOML does not know. Those in strings and comments stay.
_ODD_SPACE = re.compile(
    r'("""(?:[^"\\]|\\.|"(?!""))*+"*'
    r"|'''(?:[^']|'(?!''))*+'*"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?|#[^\n]*+)"
    r"|[\xa0\u2000-\u200b\u202f\u3000\ufeff]",
    re.DOTALL,
)
_INNER_KEYS = (
    *Provider.__struct_fields__,
    *McpServer.__struct_fields__,
    *Isolation.__struct_fields__,
    *Container.__struct_fields__,
)


def parse(name: str, content: bytes) -> Definition:
    definition = read_toml(content, Definition)
    return msgspec.structs.replace(definition, title=definition.title or name)


def read_toml(content: bytes, shape: type[T]) -> T:
    try:
        table = tomllib.loads(_ODD_SPACE.sub(lambda m: m[1] or " ", content.decode("utf-8-sig")))
        return msgspec.convert(_tidy(table), shape)
    except UnicodeDecodeError:
        raise Invalid("It is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise Invalid("It is nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        hint = ' Quote with ", not with “ and ”.' * bool(re.search("= *“".encode(), content))
        raise Invalid(f"It is not valid TOML: {error}.{hint}") from None
    except msgspec.ValidationError as error:
        raise Invalid(_explain(str(error), (*shape.__struct_fields__, *_INNER_KEYS))) from None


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
        elif key in _WORDS + _TRIMMED and isinstance(value, str):
            tidy[key] = value.strip().lower() if key in _WORDS else value.strip()
    return tidy


def _explain(message: str, keys: tuple[str, ...]) -> str:
    if unknown := re.match(r"Object contains unknown field `(.*?)`", message):
        others = [key for key in keys if key != unknown[1]]
        near = difflib.get_close_matches(unknown[1].lower(), others, n=1)
        hint = f" Did you mean `{near[0]}`?" if near else ""
        if unknown[1] in keys:
            hint = " It belongs elsewhere: a key is part of the nearest [table] above it."
        return f"The key `{unknown[1]}` is not known.{hint}"
    if message.endswith("`$.driver`"):
        return "`driver` must be codex, claude, acp or terminal."
    if message.endswith("`$.provider.service`"):
        return "`service` must be gateway, bedrock or vertex."
    if mode := re.search(r"`\$\.((max_)?permissions)`$", message):
        return f"`{mode[1]}` must be read-only, ask, edit or auto."
    return message.replace("Object missing required field", "It lacks").replace("`$.", "`") + "."
