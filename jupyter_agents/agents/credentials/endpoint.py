"""A model server of a person's own choosing, as something that a key is stored for.

The key belongs to the address and not to a definition. So it serves every definition whose
`[provider]` has that address, and editing an address cannot send the key somewhere else.
"""

import ipaddress
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from ...core import stored
from .. import variables
from ..definitions import Definition
from .program import read_json
from .vault import digest

PREFIX = "endpoint-"  # of endpoints' names, which stand beside the programs' in the vault
KEY_VARIABLE = "JUPYTER_AGENTS_PROVIDER_KEY"
_FILE = "key.json"


@dataclass(frozen=True)
class Endpoint:
    address: str  # with no password or query, so anyone may see it

    @classmethod
    def at(cls, url: str) -> Self:
        """Codex and Claude Code disagree on whether an address ends in /v1, so that is left off."""
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2].lower()
        return cls(f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix('/v1')}")

    @classmethod
    def of(cls, definition: Definition) -> Self | None:
        """A definition's gateway, unless a variable holds the key for it."""
        provider = definition.provider
        if provider is None or provider.service != "gateway" or provider.base_url is None:
            return None
        is_set = variables.for_agent(definition).get(provider.api_key_env or "", "").strip()
        return None if is_set else cls.at(provider.base_url)

    @property
    def name(self) -> str:
        return PREFIX + digest(self.address)

    @property
    def title(self) -> str:
        return self.address.partition("://")[2]

    @property
    def key_from(self) -> str:
        return urlsplit(self.address).netloc

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def is_local(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def own(self, env: Mapping[str, str]) -> None:
        """Unlike a program, an endpoint is never signed in to by the server's user."""

    def store_key(self, folder: Path, key: str) -> None:
        stored.write(folder / _FILE, json.dumps({"key": key}).encode())


def key_in(folder: Path) -> str | None:
    key = read_json(folder / _FILE).get("key")
    return key if isinstance(key, str) else None
