"""Brings variables back from snapshots. It is one execution, so no cell runs in the middle."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import sys
from collections.abc import Iterator
from typing import Any

from . import forking, pickling
from .hooks import shell

_PATIENCE = 300.0


def restore(
    undo_with: str, names: list[str], wanted: list[dict[str, Any]], restarted: list[str]
) -> None:
    """Take the snapshot `undo_with`, change the variables, and leave a report beside it.

    The report says what `names` were. Each of `wanted` has a `name`, the digests that it is
    `expected` to have now, and its `source`: a snapshot, or None to delete it. Its `holders` are
    the digests, in that snapshot, of the variables with which it shared objects. With `cells`,
    it is left alone unless the kernel has run just that many. `restarted` names the snapshots of
    an earlier process.
    """
    try:
        forking.take(undo_with)
        with _ask(undo_with, {"survey": names}) as file:
            found = json.load(file)
        report: dict[str, Any] = {"found": found, "digests": {}, "errors": {}}
        by_source: dict[str | None, list[dict[str, Any]]] = {}
        for each in wanted:
            unchanged = found.get(each["name"], {}).get("digest") in each["expected"]
            if unchanged and each["cells"] in (None, forking.cells_run()):
                by_source.setdefault(each["source"], []).append(each)
        for each in by_source.pop(None, []):
            shell().user_ns.pop(each["name"], None)
            report["digests"][each["name"]] = None
        for source, some in by_source.items():
            assert source
            # One value that will not load must not keep the others away.
            if not _bring(source, some, source in restarted, report) and len(some) > 1:
                for each in some:
                    _bring(source, [each], source in restarted, report)
        with open(os.path.join(forking.FOLDER, f"{undo_with}.json"), "w") as file:
            json.dump(report, file)
    finally:
        # Cloudpickle remembers the classes that it has loaded, and would load over them next time.
        for name in ("cloudpickle", "pickling", "restoring"):
            del sys.modules[f"{__package__}.{name}"]
            vars(sys.modules[__package__]).pop(name, None)


def _bring(source: str, some: list[dict[str, Any]], restarted: bool, report: Any) -> bool:
    space, names = shell().user_ns, [each["name"] for each in some]
    known = {name: digest for each in some for name, digest in each["holders"].items()}
    holders, parts = [], []
    sums: pickling.Sums = {}
    for name, digest in known.items():
        if name in space and name not in names:
            seen = pickling.examine(space[name], sums)
            if seen.digest == digest:
                holders.append(name)
                parts += seen.parts
    try:
        with _ask(source, {"send": names, "holders": holders}) as file:
            values = pickling.load(file, parts, restarted)
    except Exception as error:
        report["errors"].update(dict.fromkeys(names, f"{type(error).__name__}: {error}"[:200]))
        return False
    space.update(values)
    for name, value in values.items():  # A copy's digest can differ from its original's.
        report["digests"][name] = pickling.examine(value, sums, with_parts=False).digest
    return True


@contextlib.contextmanager
def _ask(snapshot: str, request: dict[str, Any]) -> Iterator[Any]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE)
        connection.connect(os.path.join(forking.FOLDER, snapshot))
        connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile("rb") as file:
            yield file
