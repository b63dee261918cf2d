"""Notes the files that an agent's cell reads and the modules that it loads, for the server."""

from __future__ import annotations

import json
import os
import re
import stat
import sys

_MOST = 1000
_COMPILED = re.compile(r"/__pycache__/([^/.]+)\.[^/]+\.pyc$")
# Python's own files, the system's, and programs' settings and caches are nobody's data.
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib/", "/System/", "/Library/")
_LIBRARIES = re.compile(r"/(?:(?:site|dist)-packages|lib/python3[^/]*|\.cache|\.config|\.ipython)/")

_read: dict[str, tuple[int, int]] = {}  # each file's size and time
_written: set[str] = set()
_loaded: set[str] = set()  # before the cell


def begin() -> None:
    _read.clear()
    _written.clear()
    _loaded.update(list(sys.modules))


def opened(path: str | bytes, writing: bool) -> None:
    if len(_read) >= _MOST:
        return
    try:
        name = os.path.abspath(os.fsdecode(path))
        if name in _read or name.startswith(_SYSTEM) or _LIBRARIES.search(name):
            return
        if writing:
            _written.add(name)
        elif name not in _written and not name.startswith(_own_folders()):
            name = _COMPILED.sub(r"/\1.py", name)
            if stat.S_ISREG((status := os.stat(name)).st_mode):
                folder, last = os.path.split(name)
                real = os.path.join(os.path.realpath(folder), last)
                _read[real] = status.st_size, status.st_mtime_ns
    except (OSError, ValueError):
        pass  # The open will fail likewise.


def take() -> str:
    """In hexadecimal, which no way of showing a string changes."""
    found = [(name, *status) for name, status in _read.items() if name.isprintable()]
    modules = [name for name in list(sys.modules) if name not in _loaded and "." not in name]
    begin()
    return json.dumps([found, modules]).encode().hex()


def _own_folders() -> tuple[str, ...]:
    return os.path.dirname(__file__) + "/", sys.prefix + "/share/"
