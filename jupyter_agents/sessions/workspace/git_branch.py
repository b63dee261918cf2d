"""Puts a copy's changes on a new git branch, leaving the person's files, index and HEAD alone."""

import contextlib
import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from ...core import disk, names
from ...core.errors import Conflict, Invalid
from ...core.git import Git, top_of
from ...core.paths import within
from ...core.records import Person
from ...history import Copy, Difference, Manifest, States

_STRANDED = "It has commits that are not on the copy's current branch. Have the agent merge them."


class LeftOut(Struct):
    path: str
    reason: str


class Branch(Struct):
    branch: str
    commit: str
    skipped: list[LeftOut]


def head(folder: Path) -> str | None:
    if not (folder.is_dir() and is_repository(folder)):
        return None
    return Git(folder)("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True) or None


def is_repository(folder: Path) -> bool:
    return top_of(folder) is not None


def branches(folder: Path) -> set[str]:
    listing = ("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    there = folder.is_dir() and is_repository(folder)
    return set(Git(folder)(*listing, may_fail=True).split("\n")) if there else set()


def make(
    project: Path,
    cwd: str,
    copy: Copy,
    manifest: Manifest,
    differences: dict[str, Difference],
    name: str,
    message: str,
    person: Person,
) -> tuple[Branch, States]:
    """One commit, on top of git's HEAD when the copy was made and of the agent's own commits.

    Also returns what the branch holds.
    """
    folder, start = project / cwd, manifest.head
    if not (folder.is_dir() and is_repository(folder)):
        raise Conflict("A branch needs git, and the session's folder in a repository: `git init`.")
    git, ref = Git(folder), f"refs/heads/{name}"
    if not name or "\0" in name or git("check-ref-format", "--branch", name, may_fail=True) != name:
        raise Invalid(f"{name!r} is not a name that git allows for a branch.")
    if git("rev-parse", "--verify", "--quiet", ref, may_fail=True):
        raise Conflict(f"There is already a branch {name!r}. Choose another name.")
    git.folder = top = Path(git("rev-parse", "--show-toplevel"))
    inner_top = within(project, top)  # None where the repository lies around the project
    repository = names.join(inner_top or "", ".git")
    theirs = copy.root / repository
    own = None if inner_top is None else _fetch_commits(git, theirs)
    parent = own or start
    stranded = _stranded(git, theirs, own) if own else []
    whole = own and not stranded
    saved = {p: d.now for p, d in differences.items() if whole and d.uncovered == repository}
    with tempfile.TemporaryDirectory() as scratch:
        git.env["GIT_INDEX_FILE"] = os.path.join(scratch, "index")
        git("read-tree", parent or "--empty")
        files = [path for path, found in differences.items() if not found.uncovered]
        wanted = {os.path.relpath(project / names.to_disk(path), top): path for path in files}
        # One such path would make git give up on saying which of the others it ignores.
        beyond = [LeftOut(wanted.pop(path), why) for path, why in _out_of_reach(git, wanted)]
        ignored = git.ignored(wanted)
        entries = []
        skipped = [LeftOut(f"{repository}/{other}", _STRANDED) for other in stranded]
        skipped += beyond
        for path, inner in wanted.items():
            if path in ignored:
                skipped.append(LeftOut(inner, "Git ignores it."))
                continue
            try:
                entries.append(_entry(git, copy, manifest.shares, inner, path, differences[inner]))
                saved[inner] = differences[inner].now
            except OSError as error:
                skipped.append(LeftOut(inner, f"{error.strerror}."))
        if own and manifest.shares:
            entries = [*_in_place_of_links(git, copy, inner_top or ""), *entries]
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


def _out_of_reach(git: Git, paths: Collection[str]) -> list[tuple[str, str]]:
    """Those that are no paths of this repository, each with the reason."""
    staged = git("ls-files", "--stage", "-z").split("\0")
    submodules = {line.partition("\t")[2] for line in staged if line.startswith("160000 ")}
    behind = git.behind_links(paths)
    found = []
    for path in paths:
        if path.startswith("../"):
            found.append((path, "It lies outside the repository."))
        elif not submodules.isdisjoint(names.ancestors(path)):
            found.append((path, "It lies in a submodule."))
        elif path in behind:
            found.append((path, "The project has a link in place of its folder."))
    return found


def _fetch_commits(git: Git, theirs: Path) -> str | None:
    """The copy's HEAD. Serving a fetch is the one thing that git does safely in a stranger's."""
    if not disk.is_real_folder(str(theirs)):
        return None
    commit = git("ls-remote", str(theirs), "HEAD", may_fail=True).partition("\t")[0]
    if commit:
        only = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        git("-c", "fetch.fsckObjects=true", "fetch", *only, str(theirs), "HEAD")
    return commit or None


def _stranded(git: Git, theirs: Path, own: str) -> list[str]:
    """The copy's other branches, tags and stash, where neither `own` nor the project has them."""
    ours = {own, *git("for-each-ref", "--format=%(objectname)").split()}
    listed = git("ls-remote", str(theirs)).split("\n")
    return [
        ref
        for tip, _, ref in (line.partition("\t") for line in listed if line)
        if tip not in ours
        and not (ref.startswith("refs/remotes/") or ref.endswith("^{}"))
        and git("rev-list", "--count", tip, "--not", own, "--all", may_fail=True) != "0"
    ]


def _entry(
    git: Git, copy: Copy, shares: bool, inner: str, path: str, found: Difference
) -> str | None:
    if found.now.type == "link":
        blob = git("hash-object", "-w", "--stdin", given=copy.link(inner))
        return f"120000 {blob}\t{path}\0"
    if found.now.type == "file":
        return _file_entry(git, copy, shares, inner, path)
    if found.base.type in ("file", "link"):
        return f"0 {git('hash-object', '--stdin')}\t{path}\0"
    return None


def _file_entry(git: Git, copy: Copy, shares: bool, inner: str, path: str) -> str:
    with copy.open(inner, shares) as file:
        mode = "100755" if os.fstat(file.fileno()).st_mode & 0o100 else "100644"
        blob = git("hash-object", "-w", "--stdin", f"--path={path}", given=file)
    return f"{mode} {blob}\t{path}\0"


def _in_place_of_links(git: Git, copy: Copy, top: str) -> list[str]:
    """An agent that commits a shared file commits its link, which would lead into the copy."""
    entries = []
    for line in git("ls-files", "--stage", "-z").split("\0"):
        path = line.partition("\t")[2]
        if line.startswith("120000 ") and copy.shared(
            inner := names.join(top, names.from_disk(path))
        ):
            with contextlib.suppress(OSError):  # The project has a link there too, or nothing.
                entries.append(_file_entry(git, copy, True, inner, path))
    return entries


def _commit(git: Git, tree: str, parent: str | None, message: str, person: Person) -> str:
    git.stand_in(person)
    parents = ["-p", parent] if parent else []
    text = message.replace("\0", "").encode(errors="replace") + b"\n"
    return git("commit-tree", "--no-gpg-sign", tree, *parents, given=text)
