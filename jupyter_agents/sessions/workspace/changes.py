"""What people are told of a private copy: the changes that it alone holds."""

from typing import Annotated, Literal

from msgspec import Struct

from ...core import names
from ...core.hashing import digest
from ...core.schema import doc
from ...history import Difference, Manifest

LISTED = 1000
COUNTED = 200  # changes whose lines are counted


class Change(Struct):
    path: str
    kind: Literal["added", "modified", "deleted"]
    what: Annotated[
        Literal["file", "commits", "uncovered"],
        doc(
            "Apply takes files, and a branch takes files and commits. Neither takes an "
            "environment, a cache or a credential store."
        ),
    ]
    branch: Annotated[str | None, doc("A branch that holds it as it is now")]
    added: Annotated[int | None, doc("Lines")] = None
    removed: Annotated[int | None, doc("Lines")] = None


class Summary(Struct):
    made: str
    location: Annotated[str, doc("The session's folder in it, on the server")]
    git: Annotated[bool, doc("Whether a branch can be made")]
    changes: Annotated[list[Change], doc("The first 1,000, those that are on no branch first")]
    total: int
    unsaved: Annotated[int, doc("How many of the changes would be lost with the copy")]
    fingerprint: Annotated[str, doc("It changes with what would be lost")]
    changing: Annotated[bool, doc("Whether a turn or a job may be writing to the copy")]
    kept_until: Annotated[
        str | None, doc("For a copy that has been put away: when it is deleted, at the latest")
    ] = None


def fingerprint(changes: list[Change], differences: dict[str, Difference]) -> str:
    states = {path: difference.now for path, difference in differences.items()}
    return digest(ascii([changes, states]).encode()).hex()


def listed(manifest: Manifest, differences: dict[str, Difference]) -> list[Change]:
    """An environment or a repository is one entry, and a folder none if its files are listed."""
    holders = names.folders_of(differences)
    changes: dict[str, Change] = {}
    for path, found in differences.items():
        types = found.base.type, found.now.type
        if path in holders and not found.uncovered and "file" not in types:
            continue
        saved = (
            name
            for name, states in reversed(manifest.branches)
            if path in states and states[path].same(found.now)
        )
        change = Change(found.uncovered or path, "modified", "file", next(saved, None))
        if found.uncovered:
            change.what = "commits" if names.split(found.uncovered)[1] == ".git" else "uncovered"
        if found.uncovered in (None, path) and None in types:
            change.kind = "added" if found.now.type else "deleted"
        first = changes.setdefault(change.path, change)
        first.branch = first.branch and change.branch
    return sorted(changes.values(), key=lambda change: change.branch is not None)
