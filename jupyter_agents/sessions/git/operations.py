"""What was done in a repository between two moments, from its refs and their logs. This blocks."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.git import Git
from ...core.text import one_line
from ..records import GitOperation
from .repository import Repository

_LONGEST_LOG = 1 << 20
_ENTRY = re.compile(r"(\w+) (\w+) .*?> (\d+) [+-]\d+(?:\t(.*))?")
_NOUNS = {"refs/heads/": "branch", "refs/tags/": "tag", "refs/remotes/": "remote branch"}


class Moment(NamedTuple):
    refs: dict[str, str]
    logged: int  # the size of HEAD's log


class _Entry(NamedTuple):
    old: str
    new: str
    time: int
    message: str


class Timed(NamedTuple):
    operation: GitOperation
    ref: str
    second: int | None = None  # where git has logged that


def moment(repository: Repository) -> Moment:
    listing = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
    rows = (line.split(" ") for line in Git(repository.top)(*listing, may_fail=True).splitlines())
    log = repository.own / "logs/HEAD"
    refs = {name: id for name, id, link in rows if not link}
    return Moment(refs, log.stat().st_size if log.is_file() else 0)


def since(repository: Repository, then: Moment | None) -> list[Timed]:
    """With no `then`, the repository is new."""
    found: list[Timed] = [] if then else [Timed(GitOperation("other", "Made a repository"), "HEAD")]
    then, now = then or Moment({}, 0), moment(repository)
    entries = _entries(repository.own / "logs/HEAD", then.logged)
    found += [Timed(done, "HEAD", entry.time) for entry in entries if (done := _of_head(entry))]
    told = {entry.new for entry in entries}
    for name in sorted({name for name, _ in then.refs.items() ^ now.refs.items()}):
        old, new = then.refs.get(name), now.refs.get(name)
        last = _entries(repository.common / "logs" / name, 0)[-1:] if new else []
        by_commit = new in told and bool(old or not then.refs)
        if not (name.startswith("refs/heads/") and by_commit):
            entry = last[0] if last and last[0].new == new else None
            timed = entry.time if entry and name != "refs/stash" else None
            found += [Timed(done, name, timed) for done in _of_ref(name, old, new, entry)]
    return found


def _entries(log: Path, start: int) -> list[_Entry]:
    with suppress(OSError):
        if log.is_file():
            with log.open("rb") as opened:
                opened.seek(max(start, os.fstat(opened.fileno()).st_size - _LONGEST_LOG))
                found = map(_ENTRY.fullmatch, opened.read().decode(errors="replace").split("\n"))
            return [_Entry(m[1], m[2], int(m[3]), m[4] or "") for m in found if m]
    return []


def _of_head(entry: _Entry) -> GitOperation | None:
    action, _, subject = one_line(entry.message, 200).partition(": ")
    if action.startswith("commit"):
        did = "Amended the last commit" if "amend" in action else "Committed"
        return GitOperation("commit", f"{did}: {subject}", entry.new)
    if action == "checkout":
        source, _, target = subject.removeprefix("moving from ").partition(" to ")
        text = f"Switched from {source} to {target}"
        return GitOperation("checkout", text) if source != target else None
    if action == "reset":  # A stash logs one too, which moves nothing.
        text = f"Reset to {subject.removeprefix('moving to ')}"
        return GitOperation("reset", text, entry.new) if entry.old != entry.new else None
    if "(finish)" in action:
        return GitOperation("merge", f"Rebased {subject.rpartition('refs/heads/')[2]}", entry.new)
    if not action or action.startswith(("rebase", "Branch")) or action.endswith(")"):
        return None  # one of a rebase's many steps, or a branch's new name
    if action.startswith(("merge", "pull")):
        verb, _, what = action.partition(" ")
        text = f"Merged {what}" if verb == "merge" else "Pulled"
        return GitOperation("merge", text, entry.new)
    return GitOperation("other", f"{action.capitalize()}: {subject}", entry.new)


def _of_ref(
    name: str, old: str | None, new: str | None, entry: _Entry | None
) -> Iterator[GitOperation]:
    if name == "refs/stash":
        yield GitOperation("stash", "Changed the stash" if old else "Stashed changes")
    for prefix, noun in _NOUNS.items():
        if (short := name.removeprefix(prefix)) == name:
            continue
        if noun == "remote branch" and new:
            pushed = bool(entry and "push" in entry.message)
            text = f"Pushed to {short}" if pushed else f"Fetched {short}"
            yield GitOperation("push" if pushed else "fetch", text, new)
        else:
            did = "Deleted" if not new else "Moved" if old else "Made"
            yield GitOperation("tag" if noun == "tag" else "branch", f"{did} the {noun} {short}")
