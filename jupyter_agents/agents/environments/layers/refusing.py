"""Where no guard can run, has Python itself refuse to write behind a private copy's fence. This
runs as Python starts, in any environment and version, and does nothing unless `VARIABLE` is set.
"""

import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "_JUPYTER_AGENTS_FENCE"

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each event: whether it follows a last link, and which of its arguments are each path and the
# folder that this is relative to.
_EVENTS: "dict[str, tuple[Any, ...]]" = {
    "open": (True, (0, None)),
    "sqlite3.connect": (True, (0, None)),
    "os.truncate": (True, (0, None)),
    "os.chmod": (True, (0, 2)),
    "os.utime": (True, (0, 3)),
    "os.remove": (False, (0, 1)),
    "os.rmdir": (False, (0, 1)),
    "shutil.rmtree": (False, (0, None)),
    "os.mkdir": (False, (0, 2)),
    "os.symlink": (False, (1, 2)),
    "os.rename": (False, (0, 2), (1, 3)),
    "os.link": (False, (0, 2), (1, 3)),
}


def refuse_writes() -> None:
    if VARIABLE in os.environ and hasattr(sys, "addaudithook") and not hasattr(sys, VARIABLE):
        import json

        setattr(sys, VARIABLE, True)  # Python may run this file twice, under two names.
        fence = json.loads(os.environ[VARIABLE])

        def audit(event: str, arguments: "tuple[Any, ...]") -> None:
            if event in _EVENTS and (event != "open" or arguments[2] & _WRITING):
                for path in _changed(event, arguments):
                    if _is_fenced(path, fence):
                        raise PermissionError(13, _advice(path, fence), path)

        sys.addaudithook(audit)


def _changed(event: str, arguments: "tuple[Any, ...]") -> "list[str]":
    (follows, *places), found = _EVENTS[event], []
    for at, folder_at in places:
        if not isinstance(given := arguments[at], (str, bytes, os.PathLike)):
            continue
        path = os.fsdecode(given)
        if not (os.path.isabs(path) or folder_at is None or arguments[folder_at] in (-1, None)):
            continue
        if event == "os.mkdir" and os.path.lexists(path):  # It fails with the usual error.
            continue
        folder, name = (path, "") if follows else os.path.split(path.rstrip("/"))
        found.append(os.path.normpath(os.path.join(os.path.realpath(folder), name)))
    return found


def _is_fenced(path: str, fence: "Any") -> bool:
    if path.startswith(tuple(fence["noise"])):
        return False
    while path and path not in fence["places"]:
        path = path.rpartition("/")[0]
    return fence["places"].get(path) in ("fenced", "ours")


def _advice(path: str, fence: "Any") -> str:
    for original in fence["originals"]:
        if f"{path}/".startswith(f"{original}/"):
            own = fence["copy"] + path[len(original) :]
            return f"This is a private copy. Use a relative path, or {own}, not the project's"
    return f"This is a private copy. Work in {fence['copy']}, since other work depends on"
