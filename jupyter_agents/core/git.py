"""The one way in which we run git in a person's repository. These calls block."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

from . import names
from .errors import Conflict
from .records import Person
from .text import uncoloured

PATIENCE = 600  # seconds, since a hook may run a project's tests
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0")
# Plain files, such as a stranger's from a pack, can make a folder a repository with settings.
_NO_BARE = ("-c", "safe.bareRepository=explicit")
_SAID = 4000  # characters of a failure


class Git:
    """Hooks run only for a call that asks for them. Filters run wherever git applies them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # An agent may have written the repository, so it must not make git fetch from anywhere.
        self.env = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "file"}
        self.settings: dict[str, str] = {}

    def __call__(self, *words: str, given: bytes | BinaryIO = b"", may_fail: bool = False) -> str:
        """The output, without its last line feed. It is empty after a failure that is allowed."""
        return os.fsdecode(self.read(*words, given=given, may_fail=may_fail)).removesuffix("\n")

    def read(
        self,
        *words: str,
        given: bytes | BinaryIO = b"",
        may_fail: bool = False,
        hooks: bool = False,
        may_say_no: bool = False,  # by exit code 1, which git tells from a failure
    ) -> bytes:
        settings = [word for pair in self.settings.items() for word in ("-c", "=".join(pair))]
        quiet = () if hooks else ("-c", "core.fsmonitor=false", *_NO_HOOKS, *_NO_BARE)
        # Files, not pipes: a hook may leave a daemon behind, which would hold a pipe open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(
                ["git", *quiet, *settings, *words],
                cwd=self.folder,
                env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **self.env},
                stdin=subprocess.PIPE if isinstance(given, bytes) else given,
                stdout=output,
                stderr=errors,
                start_new_session=True,  # Nothing may ask for a passphrase on our terminal.
            )
            _finish(process, given if isinstance(given, bytes) else None)
            output.seek(0)
            if not process.returncode:
                return output.read()
            if process.returncode < 0:  # That is no answer, not even "no".
                raise Conflict(f"Git was ended: {signal.strsignal(-process.returncode)}.")
            if may_fail or (may_say_no and process.returncode == 1):
                return b""
            errors.seek(0)
            said = uncoloured((errors.read() or output.read()).decode(errors="replace")).strip()
        raise Conflict(f"Git refused: {said[-_SAID:] or 'a hook failed, and did not say why.'}")

    def ignored(self, paths: Collection[str], *options: str) -> set[str]:
        """A failure is refused: taken for "none", it would have `.env` committed."""
        asked = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        words = ("check-ignore", *options, "-z", "--stdin")
        found = self.read(*words, given=asked, may_say_no=True) if paths else b""
        return {os.fsdecode(path).removeprefix("./") for path in found.split(b"\0") if path}

    def behind_links(self, paths: Collection[str]) -> set[str]:
        """Those with a link in place of a folder above them, where git neither looks nor adds."""
        links = {each for each in names.folders_of(paths) if os.path.islink(self.folder / each)}
        return {path for path in paths if not links.isdisjoint(names.ancestors(path))}

    def stand_in(self, person: Person) -> None:
        """Where git has been told no name or address, commits get this person's."""
        unset = {"user.name": person.name or "Jupyter", "user.email": address(person)}
        known = {"user.email": os.environ.get("EMAIL")}
        for key, value in unset.items():
            if not (known.get(key) or self("config", key, may_fail=True)):
                self.settings[key] = value


def address(person: Person) -> str:
    return person.username if "@" in person.username else "jupyter-agents@localhost"


def top_of(folder: Path) -> Path | None:
    """The innermost folder around this one that has a `.git`. None too if git is not installed."""
    found = next((p for p in (folder, *folder.parents) if os.path.exists(p / ".git")), None)
    return found if found and shutil.which("git") else None


def _finish(process: subprocess.Popen[bytes], given: bytes | None) -> None:
    """Not `communicate`, which with a time limit polls for the exit, and so is late."""
    late = threading.Event()

    def end() -> None:
        late.set()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)  # Git removes its locks on this signal.

    timer = threading.Timer(PATIENCE, end)
    timer.daemon = True
    timer.start()
    try:
        process.communicate(given)
    finally:
        timer.cancel()
    if late.is_set():
        raise Conflict(
            f"Git had not finished after {PATIENCE} seconds, and was stopped. "
            "A hook, a filter or the signing program may be waiting for an answer."
        )
