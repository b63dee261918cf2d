"""Project paths as history keeps them: always valid Unicode, so JSON and SQLite can hold them.

A byte of a file name that is not UTF-8 becomes one private-use character, U+EF80 to U+EFFF.
A name that really has such a character is spelt byte by byte, so the mapping is reversible.
"""

import os
from collections.abc import Container, Iterable, Iterator

from . import paths
from .errors import Invalid

# Never worth a mention, and no reason for an undo to leave a folder. Tools make them again, and
# Jupyter's checkpoints are copies of saves that history has.
LITTER = frozenset(
    {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"}
)
_BYTES = range(0x80, 0x100)
_TO_DISK = {0xEF00 + byte: 0xDC00 + byte for byte in _BYTES}
_FROM_DISK = {0xDC00 + byte: chr(0xEF00 + byte) for byte in _BYTES} | {
    code: "".join(chr(0xEF00 + byte) for byte in chr(code).encode()) for code in _TO_DISK
}


def from_disk(name: str) -> str:
    return name if name.isascii() else name.translate(_FROM_DISK)


def to_disk(path: str) -> str:
    return path if path.isascii() else path.translate(_TO_DISK)


def clean(path: str) -> str:
    """The one spelling of a path that someone sent."""
    try:
        return from_disk(os.fsdecode(os.fsencode(to_disk(paths.clean(path)))))
    except UnicodeError:
        raise Invalid(f"{path[:80]!a} is not a usable path.") from None


def clean_anywhere(path: str) -> str:
    """As `clean`, for choosing among changes, of which those outside the project are absolute."""
    return f"/{clean(path.lstrip('/'))}" if path.startswith("/") else clean(path)


def join(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/')}/{name}" if folder else name


def split(path: str) -> tuple[str, str]:
    folder, slash, name = path.rpartition("/")
    return folder or slash, name


def ancestors(path: str) -> Iterator[str]:
    """The folders around `path`, innermost first, without the project itself."""
    while path := path.rpartition("/")[0]:
        yield path


def among(path: str, chosen: Container[str]) -> bool:
    """Whether `path` is one of `chosen`, or lies in one of them."""
    return path in chosen or "" in chosen or any(above in chosen for above in ancestors(path))


def folders_of(inner: Iterable[str]) -> set[str]:
    nearest = {path.rpartition("/")[0] for path in inner} - {""}
    return nearest.union(*map(ancestors, nearest))
