"""What we must know of a program to run it on one account or another.

Both programs keep their credential beside their settings and conversations, in one home folder.
So each stored credential is a home of its own, in which all else links to the server's.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

Env = Mapping[str, str]


class Program(ABC):
    name: str  # its driver's, and its executable's
    title: str
    key_from: str  # who issues its API keys
    home_variable: str
    account_variables: tuple[str, ...]  # Each would make the program use some other account.
    conversations: str  # the name of their folder in the program's home
    secret_files: tuple[str, ...]
    # Folders for people's own writing, which must not be made in a home that goes with its key.
    written_folders: tuple[str, ...]
    instructions: str
    lends_sign_in = True  # whether its maker's terms let others spend on a person's sign-in

    def home(self, env: Env) -> Path:
        return Path(env.get(self.home_variable) or user_home(env) / f".{self.name}")

    @abstractmethod
    def own(self, env: Env) -> str | None:
        """What the server's user has signed the program in with, in words, if anything."""

    def lends_own(self, env: Env) -> bool:
        """Whether others may spend on what `own` finds."""
        return True

    def ignored_key(self, env: Env) -> str | None:
        """A key of the server's that the program would not find by itself."""
        return None

    @abstractmethod
    def store_key(self, folder: Path, key: str) -> None: ...

    @abstractmethod
    def is_private(self, entry: str) -> bool:
        """Whether this entry of a home belongs to one account, and so is never linked."""

    def fill_home(self, folder: Path, env: Env) -> dict[str, str]:
        """Give a credential's home the server's settings and conversations. Returns any variables
        that the program needs besides."""
        home = self.home(env)
        (home / self.conversations).mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in self.written_folders:
            with suppress(OSError):
                (home / name).mkdir()
        for entry in (*home.absolute().iterdir(), home.absolute() / self.instructions):
            if not self.is_private(entry.name):
                with suppress(FileExistsError):
                    (folder / entry.name).symlink_to(entry)
        return {}

    def overriding_file(self, cwd: Path) -> Path | None:
        """A file in this folder whose account the program would prefer to the one it is given."""
        return None

    def secrets(self, home: Path) -> set[str]:
        return {secret for name in self.secret_files for secret in _secrets(read_json(home / name))}


def user_home(env: Env) -> Path:
    return Path(env.get("HOME") or Path.home())


def read_json(file: Path) -> dict[str, Any]:
    """Another program's file, which may be missing, half written, or anything at all."""
    try:
        value = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _secrets(table: dict[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _secrets(value)
        elif isinstance(value, str) and name.lower().endswith(("key", "token")):
            yield value
