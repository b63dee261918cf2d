"""Our own small files: each is written whole, and one from a newer release is refused."""

import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import Newer

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int = 1  # where a file names none


def write(file: Path, content: bytes, mode: int = 0o600) -> None:
    """After a kill, a power cut or a full disk, `file` has its old content or the new."""
    descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=".")
    try:
        with open(descriptor, "wb") as opened:
            opened.write(content)
            opened.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)


def read(file: Path, shape: type[T], format: int) -> T:
    """The format is read by itself first, or a newer one of another shape would pass for damage."""
    decode = msgspec.json.decode if file.suffix == ".json" else msgspec.msgpack.decode
    content = file.read_bytes()
    if decode(content, type=_Versioned).format > format:
        raise Newer(file)
    return decode(content, type=shape)
