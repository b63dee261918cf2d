"""Puts a copy's changes on a new git branch, leaving the person's files, index and HEAD alone."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from ...core import names
from ...core.errors import Conflict, Invalid
from ...core.records import Person
from ...history import Copy, Difference, States

_QUIET = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.auto=0")
_STRANDED = "It has commits that are not on the copy's current branch. Have the agent merge them."


class LeftOut(Struct):
    path: str
    reason: str


class Branch(Struct):
    branch: str
    commit: str
    skipped: list[LeftOut]


class _Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # The copy's repository is the agent's, so it must not make git fetch from anywhere.
        self.env = {**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "file"}

    def __call__(self, *words: str, given: bytes | BinaryIO = b"", may_fail: bool = False) -> str:
        done = subprocess.run(
            ["git", *_QUIET, *words],
            cwd=self.folder,
            env=self.env,
            input=given if isinstance(given, bytes) else None,
            stdin=None if isinstance(given, bytes) else given,
            capture_output=True,
        )
        if done.returncode and not may_fail:
            raise Conflict(f"Git refused: {done.stderr.decode(errors='replace').strip()[-500:]}")
        return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def head(folder: Path) -> str | None:
    if shutil.which("git") is None:
        return None
    return _Git(folder)("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True) or None


def is_repository(folder: Path) -> bool:
    around = (folder, *folder.parents)
    return bool(shutil.which("git")) and any(os.path.exists(p / ".git") for p in around)


def branches(folder: Path) -> set[str]:
    listing = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    there = folder.is_dir() and is_repository(folder)
    return set(_Git(folder)(*listing, may_fail=True).split("\n")) if there else set()


def make(
    folder: Path,
    copy: Copy,
    start: str | None,
    differences: dict[str, Difference],
    name: str,
    message: str,
    person: Person,
) -> tuple[Branch, States]:
    """One commit, on top of `start` and of the agent's own. Also returns what the branch holds."""
    if not is_repository(folder):
        raise Conflict("A branch needs git, and the session's folder in a repository: `git init`.")
    git, ref = _Git(folder), f"refs/heads/{name}"
    if not name or "\0" in name or git("check-ref-format", "--branch", name, may_fail=True) != name:
        raise Invalid(f"{name!r} is not a name that git allows for a branch.")
    if git("rev-parse", "--verify", "--quiet", ref, may_fail=True):
        raise Conflict(f"There is already a branch {name!r}. Choose another name.")
    prefix = git("rev-parse", "--show-prefix")
    git.folder = Path(git("rev-parse", "--show-toplevel"))
    own = None if prefix else _fetch_commits(git, copy)
    parent = own or start
    stranded = _stranded(git, copy, own) if own else []
    whole = own and not stranded
    saved = {p: d.now for p, d in differences.items() if whole and d.uncovered == ".git"}
    with tempfile.TemporaryDirectory() as scratch:
        git.env["GIT_INDEX_FILE"] = os.path.join(scratch, "index")
        git("read-tree", parent or "--empty")
        wanted = {prefix + names.to_disk(p): p for p, d in differences.items() if not d.uncovered}
        asked = b"".join(os.fsencode(f"./{path}\0") for path in wanted)
        ignored = set(git("check-ignore", "-z", "--stdin", given=asked, may_fail=True).split("\0"))
        entries = []
        skipped = [LeftOut(names.join(copy.of, f".git/{other}"), _STRANDED) for other in stranded]
        for path, inner in wanted.items():
            if f"./{path}" in ignored:
                skipped.append(LeftOut(names.join(copy.of, inner), "Git ignores it."))
                continue
            try:
                entries.append(_entry(git, copy, inner, path, differences[inner]))
                saved[inner] = differences[inner].now
            except OSError as error:
                skipped.append(LeftOut(names.join(copy.of, inner), f"{error.strerror}."))
        removals_first = sorted(filter(None, entries), key=lambda entry: not entry.startswith("0 "))
        git("update-index", "-z", "--index-info", given=os.fsencode("".join(removals_first)))
        tree = git("write-tree")
    if parent and tree == git("rev-parse", f"{parent}^{{tree}}"):
        if parent == start:
            raise Conflict("The copy has no changes that git would keep.")
        commit = parent
    else:
        commit = _commit(git, tree, parent, message, person)
    git("update-ref", ref, commit, "")
    return Branch(name, commit, skipped), saved


def _fetch_commits(git: _Git, copy: Copy) -> str | None:
    """The copy's HEAD. Serving a fetch is the one thing that git does safely in a stranger's."""
    theirs = copy.files / ".git"
    if theirs.is_symlink() or not theirs.is_dir():
        return None
    commit = git("ls-remote", str(theirs), "HEAD", may_fail=True).partition("\t")[0]
    if commit:
        only = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        git("-c", "fetch.fsckObjects=true", "fetch", *only, str(theirs), "HEAD")
    return commit or None


def _stranded(git: _Git, copy: Copy, own: str) -> list[str]:
    """The copy's other branches, tags and stash, where neither `own` nor the project has them."""
    ours = {own, *git("for-each-ref", "--format=%(objectname)").split()}
    listed = git("ls-remote", str(copy.files / ".git")).split("\n")
    return [
        ref
        for tip, _, ref in (line.partition("\t") for line in listed if line)
        if tip not in ours
        and not (ref.startswith("refs/remotes/") or ref.endswith("^{}"))
        and git("rev-list", "--count", tip, "--not", own, "--all", may_fail=True) != "0"
    ]


def _entry(git: _Git, copy: Copy, inner: str, path: str, found: Difference) -> str | None:
    store = ("hash-object", "-w", "--stdin")
    if found.now.type == "link":
        return f"120000 {git(*store, given=copy.link(inner))}\t{path}\0"
    if found.now.type == "file":
        with copy.open(inner) as file:
            blob = git(*store, f"--path={path}", given=file)
        return f"{'100755' if found.now.mode & 0o100 else '100644'} {blob}\t{path}\0"
    if found.base.type in ("file", "link"):
        return f"0 {git('hash-object', '--stdin')}\t{path}\0"
    return None


def _commit(git: _Git, tree: str, parent: str | None, message: str, person: Person) -> str:
    unset = {"user.name": person.name or "Jupyter", "user.email": "jupyter-agents@localhost"}
    identity = [
        word
        for key, value in unset.items()
        if not git("config", key, may_fail=True)
        for word in ("-c", f"{key}={value}")
    ]
    parents = ["-p", parent] if parent else []
    text = message.replace("\0", "").encode(errors="replace") + b"\n"
    return git(*identity, "commit-tree", "--no-gpg-sign", tree, *parents, given=text)
