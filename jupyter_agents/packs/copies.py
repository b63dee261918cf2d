"""A backup has the changes that only a private copy holds. The rest of a copy is the project."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..core import names, sharing
from ..core.errors import Refusal
from ..history import Difference, State
from ..sessions.session import Session
from ..sessions.workspace import unapplied
from ..sessions.workspace.unapplied import Unapplied
from . import git
from .arriving import MAX_LINK
from .format import CopyChange, Damaged
from .reader import Reader
from .tree import Tree


class Copies:
    """A quick run looks only at the copies in whose sessions something has happened."""

    def __init__(self, sessions: Callable[[], Iterable[Session]]) -> None:
        self._sessions = sessions
        self._seen: dict[str, tuple[object, Unapplied | None]] = {}

    async def look(self, thorough: bool) -> dict[str, Unapplied | str]:
        """By session: its changes, or why they cannot be told."""
        found: dict[str, Unapplied | str] = {}
        earlier, self._seen = {} if thorough else self._seen, {}
        for session in self._sessions():
            record = session.record
            if not (record.has_copy or record.in_copy) or record.copy_put_away:
                continue
            moment = record.copy_number, session.transcript.next_seq, session.turn is None
            seen, work = earlier.get(session.id, (None, None))
            try:
                work = work if seen == moment else await session.copy.unapplied()
            except (Refusal, OSError) as error:
                found[session.id] = str(error)
                continue
            self._seen[session.id] = moment, work
            found |= {session.id: work} if work else {}
        return found


def arrive(
    reader: Reader, changes: Sequence[CopyChange], folder: Path, renamed: Mapping[bytes, bytes]
) -> None:
    """`renamed` has the hash that each large file is now known by."""
    folder.mkdir(mode=0o700, parents=True)
    tree, differences = Tree(f"{folder}/{sharing.ROOT}"), {}
    for change in changes:
        path, base, entry = change.path, change.base, change.now
        if git.is_inside(f"{path}/"):  # Applying it would hand git a stranger's settings.
            continue
        if entry and entry.type != "folder":
            if entry.content is None:
                raise Damaged(f"a copy's {path[:200]!a} has no contents")
            for above in reversed([*names.ancestors(path)]):
                if not tree.can_hold(f"{above}/"):
                    tree.folder(above, 0o700)
            if entry.type == "link":
                tree.link(path, reader.read(entry.content, MAX_LINK))
            else:
                tree.file(path, entry.mode, entry.mtime, reader.stream(entry.content))
        now = State(entry.type, entry.mode & 0o777) if entry else State()
        differences[path] = Difference(
            replace(base, hash=renamed.get(base.hash or b"", base.hash)), now
        )
    unapplied.leave(folder, differences)
