"""Puts a commit together in an index of its own, and makes it with `git commit`. This blocks.

The working tree is never written. The person's index changes only for the committed paths, and
only once the commit exists. Paths here are git's: from the repository's top, as the disk has them.
"""

import contextlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.errors import Conflict
from ...core.git import Git, address
from ...core.records import Person
from ...history.records import Contents
from .repository import Repository

_LOCK_PATIENCE = 3.0  # seconds. An editor that polls `git status` holds the lock for a moment.
_LINK = "120000"


class Entry(NamedTuple):
    mode: str
    id: str


class Staging:
    def __init__(self, repository: Repository, preview: bool) -> None:
        """`close` it afterwards. A preview takes no lock, and stores nothing in the repository."""
        self._repository, self._real = repository, repository.own / "index"
        self._held = contextlib.ExitStack()
        self.in_use = threading.Lock()  # A thread goes on after the task that waits is cancelled.
        try:
            self._scratch = Path(self._held.enter_context(tempfile.TemporaryDirectory()))
            if not preview:
                self._lock()
            self._open(preview)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self.in_use:
            self._held.close()

    def _lock(self) -> None:
        """Git's own lock, which keeps others from staging or committing meanwhile."""
        lock, deadline = self._real.with_suffix(".lock"), time.monotonic() + _LOCK_PATIENCE
        while True:
            try:
                lock.touch(exist_ok=False)
                break
            except FileExistsError:
                if time.monotonic() > deadline:
                    raise Conflict(
                        f"Another git command is at work. If none is running, delete {lock}."
                    ) from None
                time.sleep(0.05)
        self._held.callback(lock.unlink, missing_ok=True)

    def _open(self, preview: bool) -> None:
        repository = self._repository
        repository.require_calm()
        self._next, self._staged = self._index("next", preview), self._index("staged", preview)
        git = self._next
        self.head, self.branch = self._place()
        self._base = self.head or git("hash-object", "-t", "tree", "--stdin")
        # From a copy of the real index, whose times spare git from reading every file again.
        git("read-tree", "--reset", "-i", self._base)
        self.committed, self.staged = _entries(self._next), _entries(self._staged)
        announced = git("hash-object", "--stdin")  # as `git add -N` leaves it
        for path in [p for p, e in self.staged.items() if e.id == announced]:
            if path not in self.committed:
                del self.staged[path]

    def _place(self) -> tuple[str | None, str | None]:
        """HEAD's commit and its branch."""
        head = self._next("rev-parse", "--verify", "--quiet", "HEAD^{commit}", may_fail=True)
        branch = self._next("symbolic-ref", "--short", "--quiet", "HEAD", may_fail=True)
        return head or None, branch or None

    def _index(self, name: str, preview: bool) -> Git:
        git, objects = Git(self._repository.top), self._scratch / "objects"
        git.env["GIT_INDEX_FILE"] = str(self._scratch / name)
        git.settings["core.splitIndex"] = "false"
        del git.env["GIT_ALLOW_PROTOCOL"]  # The person's hooks and filters may well fetch.
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(self._real, self._scratch / name)
        if preview:
            (objects / "info").mkdir(parents=True, exist_ok=True)
            real = os.fsencode(self._repository.common / "objects")
            (objects / "info/alternates").write_bytes(real + b"\n")
            git.env["GIT_OBJECT_DIRECTORY"] = str(objects)
        return git

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Of the paths that git does not have, those that it would not take."""
        new = {path for path in paths if path not in self.committed and path not in self.staged}
        behind = self._next.behind_links(new)
        return behind | self._next.ignored(new - behind, "--no-index")

    def read(self, paths: Mapping[str, str], staged: bool = False) -> dict[str, Contents]:
        """For each path, what a checkout would give of the path that it is mapped to."""
        git, entries = (self._staged, self.staged) if staged else (self._next, self.committed)
        there = {source for source in paths.values() if source in entries}
        folder, filtered = tempfile.mkdtemp(dir=self._scratch), self._filtered(paths)
        if there:
            words = ("checkout-index", f"--prefix={folder}/", "-z", "--stdin")
            git("-c", "core.symlinks=false", *words, given=_joined(there))
        found = {}
        for path, source in paths.items():
            mode = entries[source].mode if source in there else None
            data = Path(folder, source).read_bytes() if mode else None
            found[path] = Contents(path, data, mode == _LINK, mode == "100755", path in filtered)
        return found

    def _filtered(self, paths: Iterable[str]) -> set[str]:
        listed = self._next("check-attr", "-z", "--stdin", "filter", given=_joined(paths))
        words = listed.split("\0")
        rows = zip(words[::3], words[2::3], strict=False)
        return {path for path, value in rows if value not in ("unspecified", "unset")}

    def store(self, path: str, contents: Contents) -> Entry | None:
        """Through the path's filters and line-ending rules, as `git add` would."""
        if contents.data is None:
            return None
        old = self.committed.get(path)
        raw = contents.link or bool(
            old  # Git leaves CRLF alone in a file that was committed with it.
            and not contents.filtered
            and b"\r\n" in contents.data
            and b"\r\n" in self._next.read("cat-file", "blob", old.id)
        )
        how = "--no-filters" if raw else f"--path={path}"
        id = self._next("hash-object", "-w", "--stdin", how, given=contents.data)
        executable = contents.executable
        if self._repository.setting("core.filemode") == "false":
            executable = bool(old and old.mode == "100755")
        return Entry(_LINK if contents.link else "100755" if executable else "100644", id)

    def put(self, entries: Mapping[str, Entry | None], from_disk: Iterable[str]) -> None:
        _update(self._next, entries, len(self._base))
        if listed := _joined(from_disk):
            words = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self._next(*words, given=listed)

    def changes(self) -> dict[str, Entry | None]:
        """What a commit would change now."""
        return _differences(self._next, "diff-index", "--cached", self._base)

    def sign_as(self, person: Person, is_guest: bool) -> str:
        """Returns the author. Git's settings are the server's owner's, who commits for a guest."""
        git = self._next
        git.stand_in(person)
        if is_guest:
            git.env |= {"GIT_AUTHOR_NAME": person.name, "GIT_AUTHOR_EMAIL": address(person)}
        return git("var", "GIT_AUTHOR_IDENT").rpartition(">")[0] + ">"

    def commit(self, message: str) -> tuple[str, dict[str, Entry | None]]:
        """The commit and what it changed, which a hook may have added to."""
        git, file = self._next, self._scratch / "message"
        if self._place() != (self.head, self.branch):  # `git reset --soft` takes no index lock.
            raise Conflict("HEAD has moved meanwhile, so nothing was committed. Try again.")
        file.write_bytes(message.encode(errors="replace"))
        git.read("commit", "--quiet", "--cleanup=whitespace", f"--file={file}", hooks=True)
        commit = git("rev-parse", "HEAD")
        return commit, _differences(git, "diff-tree", "-r", self._base, commit)

    def restage(self, entries: Mapping[str, Entry | None]) -> None:
        """Give the person's index these entries, and keep all its others."""
        _update(self._staged, entries, len(self._base))
        draft = self._real.with_name("index.jupyter-agents")
        shutil.copy2(self._scratch / "staged", draft)
        os.replace(draft, self._real)


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _entries(git: Git) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in git("ls-files", "--stage", "-z").split("\0") if row)
    return {path: Entry(*about.split(" ")[:2]) for about, _, path in rows}


def _differences(git: Git, command: str, *sides: str) -> dict[str, Entry | None]:
    words = git(command, "-z", "--no-renames", "--no-abbrev", *sides).split("\0")
    rows = zip((about.split(" ") for about in words[::2]), words[1::2], strict=False)
    return {path: None if row[4] == "D" else Entry(row[1], row[3]) for row, path in rows}


def _update(git: Git, entries: Mapping[str, Entry | None], id_length: int) -> None:
    """Removals come first, since a file may have taken a folder's place."""
    rows = sorted(entries.items(), key=lambda row: row[1] is not None)
    gone = Entry("0", "0" * id_length)
    if lines := _joined(f"{' '.join(entry or gone)}\t{path}" for path, entry in rows):
        git("update-index", "-z", "--index-info", given=lines)
