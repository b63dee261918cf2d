"""The packages that a turn installed, removed or changed, told from the files that list them."""

import re
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from ...core import disk
from ..observe.index import Index
from ..records import PackageChange
from ..settings import MIB
from ..store.uncovered import Uncovered

_NAMED = (
    re.compile(r"/(?:site|dist)-packages/([^/~-][^/-]*)-([^/]+)\.dist-info$"),
    re.compile(r"/conda-meta/([^/]+)-([^/-]+)-[^/-]+\.json$"),
)
_NPM = re.compile(r"/node_modules/((?:@[^/]+/)?[^/.][^/]*)/package\.json$")


class _Manifest(msgspec.Struct):
    version: str


def of(index: Index, rows: Iterable[Uncovered]) -> list[PackageChange]:
    versions: dict[tuple[str, str], list[str | None]] = {}
    for row in rows:
        path = f"/{row.path}"
        if match := next(filter(None, (pattern.search(path) for pattern in _NAMED)), None):
            if bool(row.before.type) != bool(row.after.type):
                name = re.sub(r"(?<=.)[_.]+", "-", match[1]).lower()
                sides = versions.setdefault((name, row.place), [None, None])
                sides[bool(row.after.type)] = match[2]
        elif (match := _NPM.search(path)) and path.count("/node_modules/") == 1:
            kept = index.store.shelf.get(row.before.hash)
            before = _version(kept.file) if kept and kept.file else None
            after = _version(disk.locate(index.root, row.path)) if row.after.type else None
            versions[match[1], row.place] = [before, after]
    return [
        PackageChange(name, before, after)
        for (name, _), (before, after) in sorted(versions.items())
        if before != after
    ]


def _version(location: str) -> str | None:
    with suppress(OSError, msgspec.DecodeError), disk.open_file(location) as file:
        return msgspec.json.decode(file.read(MIB), type=_Manifest).version
    return None
