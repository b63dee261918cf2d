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


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is not an http:// or https:// address")


class Provider(Struct, frozen=True, forbid_unknown_fields=True):
    base_url: str
    api_key_env: str | None = None

    def __post_init__(self) -> None:
        _check_url(self.base_url)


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


class Definition(Struct, frozen=True, forbid_unknown_fields=True):
    driver: Literal["codex", "claude", "acp", "terminal"]
    title: str = ""
    command: Command | None = None
    instructions: Argument | None = None
    model: Argument | None = None
    effort: Argument | None = None
    permissions: Permissions = "edit"
    environment: str = "project"
    provider: Provider | None = None
    env: dict[Variable, Argument] = {}
    mcp_servers: dict[str, McpServer] = {}
    suggestions: list[str] = []
    scripted: bool = False

    def __post_init__(self) -> None:
        if self.command is None and self.driver in ("acp", "terminal"):
            raise ValueError(f"The {self.driver} driver needs a `command`")


# Words from a fixed list, where letter case and stray spaces cannot mean anything.
_WORDS = ("driver", "permissions", "max_permissions", "environment")
_TRIMMED = ("title", "model", "effort", "base_url", "api_key_env")
_INNER_KEYS = (*Provider.__struct_fields__, *McpServer.__struct_fields__)


def parse(name: str, content: bytes) -> Definition:
    definition = read_toml(content, Definition)
    return msgspec.structs.replace(definition, title=definition.title or name)


def read_toml(content: bytes, shape: type[T]) -> T:
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
        return msgspec.convert(_tidy(table), shape)
    except UnicodeDecodeError:
        raise Invalid("It is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise Invalid("It is nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        raise Invalid(f"It is not valid TOML: {error}.") from None
    except msgspec.ValidationError as error:
        raise Invalid(_explain(str(error), (*shape.__struct_fields__, *_INNER_KEYS))) from None


def _tidy(table: dict[str, Any]) -> dict[str, Any]:
    tidy = dict(table)
    for key, value in table.items():
        if key == "provider" and isinstance(value, dict):
            tidy[key] = _tidy(value)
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
    if mode := re.search(r"`\$\.((max_)?permissions)`$", message):
        return f"`{mode[1]}` must be read-only, ask, edit or auto."
    return message.replace("Object missing required field", "It lacks").replace("`$.", "`") + "."
