"""What a file is called in a session, and how it can be previewed."""

import posixpath
import re
import unicodedata
from typing import Literal

from ...core.errors import Invalid

Preview = Literal["image", "table", "pdf", "html", "text"]

HEAD = 4096  # bytes that are enough to tell
_NAME = 200  # bytes; file systems take 255
_UNSEEN = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_TEXTS: dict[str, tuple[str, Preview]] = {
    ".svg": ("image/svg+xml", "image"),
    ".html": ("text/html", "html"),
    ".htm": ("text/html", "html"),
    ".csv": ("text/csv", "table"),
    ".tsv": ("text/tab-separated-values", "table"),
    ".ipynb": ("application/x-ipynb+json", "text"),
}


def clean_name(given: str) -> str:
    """One part of a path, with nothing in it that is invisible or turns text around."""
    last = re.split(r"[/\\]", given)[-1]
    name = _UNSEEN.sub("_", unicodedata.normalize("NFC", last)).strip()
    if not name.strip("."):
        raise Invalid(f"{given[:80]!r} is not a file name.")
    if len(name.encode()) <= _NAME:
        return name
    stem, ending = posixpath.splitext(name)
    ending = ending[:12]
    return stem.encode()[: _NAME - len(ending.encode())].decode(errors="ignore") + ending


def identify(name: str, head: bytes) -> tuple[str, Preview | None]:
    """A file's media type and preview. Content, not the name, tells a picture or a PDF."""
    for media, start in _PICTURES.items():
        if re.match(start, head, re.DOTALL):
            return media, "image"
    if head.startswith(b"%PDF-"):
        return "application/pdf", "pdf"
    if not head or (b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))):
        return "application/octet-stream", None
    return _TEXTS.get(posixpath.splitext(name)[1].lower(), ("text/plain", "text"))


def is_picture(media: str) -> bool:
    """Whether models take it as an image."""
    return media in _PICTURES
