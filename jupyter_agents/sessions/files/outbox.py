"""Makes artifacts of what an agent has written. It runs off the event loop.

The server can read more than a confined agent can, so no link is ever followed here, even one
that takes a file's or a folder's place while we look.
"""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...core.errors import Invalid, Refusal, Unavailable
from .storage import PIECE, File, Storage

MAX_AT_ONCE = 100
_MAX_ENTRIES = 10_000
_MAX_DEPTH = 16
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LINK = "It is a link. Only a file itself can be handed over."


def take(
    storage: Storage,
    top: Path,
    parts: Sequence[str],
    turn: str | None,
    caption: str | None = None,
    name: str | None = None,
) -> File | None:
    """Keep the file at `parts` below `top`. None when it is already the latest of its name."""
    try:
        with open(_open_below(top, parts), "rb") as source:
            draft = storage.draft(name or parts[-1], os.fstat(source.fileno()).st_size)
            try:
                while piece := source.read(PIECE):
                    draft.write(piece)
                same = [f for f in storage.files() if (f.role, f.name) == ("artifact", draft.name)]
                if same and (same[-1].digest, same[-1].turn) == (draft.hash.hexdigest(), turn):
                    return None
                return storage.keep(draft, "artifact", turn, caption)
            finally:
                draft.discard()
    except OSError as error:
        raise Invalid(_LINK if error.errno == errno.ELOOP else f"{error.strerror}.") from None


def collect(storage: Storage, turn: str | None) -> tuple[list[File], list[str]]:
    """What is new or different in the outbox, and a sentence on each thing that was left there."""
    known, states = storage.outbox_states(), {}
    files: list[File] = []
    problems: list[str] = []
    waiting = 0
    for parts, state in _listing(storage.outbox, problems):
        path = os.fsencode("/".join(parts)).decode(errors="backslashreplace")
        if known.get(path) != state:
            if len(files) >= MAX_AT_ONCE:
                waiting += 1
                continue
            try:
                files += filter(None, [take(storage, storage.outbox, parts, turn)])
            except Refusal as refusal:
                problems.append(f"“{path}” was left in the outbox. {refusal}")
                if isinstance(refusal, Unavailable):  # The next turn tries again.
                    continue
        states[path] = state
    if waiting:
        problems.insert(
            0, f"A turn brings back {MAX_AT_ONCE} files. {waiting} more wait for the next."
        )
    try:
        storage.remember_outbox(states)
    except Refusal as refusal:
        problems.append(str(refusal))
    return files, problems


def _open_below(top: Path, parts: Sequence[str]) -> int:
    fd = os.open(top, _FOLDER)
    for name in parts:
        try:
            if stat.S_ISLNK(mode := os.lstat(name, dir_fd=fd).st_mode):
                raise Invalid(_LINK)
            if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                raise Invalid("It is not a plain file.")
            inner = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=fd)
        finally:
            os.close(fd)
        fd = inner
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise Invalid("It is not a plain file. Pack a folder into a zip file first.")
    return fd


def _listing(outbox: Path, problems: list[str]) -> list[tuple[tuple[str, ...], str]]:
    """Everything but folders and hidden names, each with a text that changes when it does."""
    entries = 0

    def below(name: str, parent: int | None, parts: tuple[str, ...]) -> Iterator[_Found]:
        nonlocal entries
        fd = os.open(name, _FOLDER, dir_fd=parent)
        try:
            with os.scandir(fd) as listed:
                for entry in listed:
                    if (entries := entries + 1) > _MAX_ENTRIES:
                        return
                    if entry.name.startswith("."):
                        continue
                    here = (*parts, entry.name)
                    try:
                        if entry.is_dir(follow_symlinks=False) and len(here) < _MAX_DEPTH:
                            yield from below(entry.name, fd, here)
                        else:
                            yield here, _state(entry.stat(follow_symlinks=False))
                    except OSError:
                        yield here, "unreadable"  # Taking it will name the cause.
        finally:
            os.close(fd)

    try:
        found = sorted(below(str(outbox), None, ()))
    except FileNotFoundError:
        return []
    except OSError as error:
        problems.append(f"The outbox cannot be read: {error.strerror}.")
        return []
    if entries > _MAX_ENTRIES:
        problems.append(f"The outbox holds over {_MAX_ENTRIES:,} entries. The rest were not read.")
    return found


_Found = tuple[tuple[str, ...], str]


def _state(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
