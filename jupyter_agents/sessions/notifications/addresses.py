"""Each person's addresses. They are secrets, so they lie in the vault and not with the project.

All of one Unix user's servers share them. These calls wait for the disk.
"""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from ...agents.credentials.vault import digest
from ...core import stored
from ...core.errors import Unavailable

FORMAT = 1
_FILE = "notifications.json"
_TOKEN = re.compile(r"[\w~+-]{12,}")


class Address(Struct, frozen=True):
    id: str
    url: str
    label: str


class Preferences(Struct):
    format: int = FORMAT
    addresses: list[Address] = []
    details: bool = False  # Messages may name the session, the question and the error.
    origin: str | None = None  # at which this person's browser reaches the Hub


class AddressBook:
    def __init__(self, vault: Path) -> None:
        self._vault = vault

    def read(self, username: str | None) -> Preferences:
        """None is everyone, on a server with no Hub."""
        return _read(self._file(username))

    @contextmanager
    def edit(self, username: str | None) -> Iterator[Preferences]:
        file = self._file(username)
        try:
            for folder in reversed(file.parents[:2]):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(file.with_suffix(".lock"), "a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                preferences = _read(file)
                yield preferences
                stored.write(file, msgspec.json.encode(preferences))
        except OSError as error:
            raise Unavailable(f"{file} cannot be written: {error.strerror}.") from None

    def secrets(self) -> set[str]:
        """What to mask of everyone's addresses."""
        found: set[str] = set()
        for file in self._vault.glob(f"*/{_FILE}"):
            with suppress(Unavailable):
                found.update(*(secrets_in(address.url) for address in _read(file).addresses))
        return found

    def _file(self, username: str | None) -> Path:
        return self._vault / ("server" if username is None else digest(username)) / _FILE


def secrets_in(url: str) -> set[str]:
    """What to mask if an agent prints it: the address, its password, and what may be a token."""
    rest = url.partition("://")[2]
    passwords = re.findall(r"^[^/:]*:([^/]+)@", rest) + re.findall(r"[?&]pass\w*=([^&]+)", rest)
    # A plain word, such as `notifications` in a path, would be masked in all that agents say.
    pieces = re.split(r"[/?&=:@]", rest)
    tokens = [p for p in pieces if _TOKEN.fullmatch(p) and not re.fullmatch("[a-z]+", p)]
    return {url, *passwords, *map(unquote, passwords), *tokens}


def _read(file: Path) -> Preferences:
    try:
        return stored.read(file, Preferences, FORMAT)
    except (FileNotFoundError, NotADirectoryError):
        return Preferences()
    except (OSError, msgspec.DecodeError):
        raise Unavailable(
            f"The notification addresses in {file} cannot be read. Mend or delete that file."
        ) from None
