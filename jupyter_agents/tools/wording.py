"""Puts cells and outputs into words for a model, within a budget however large they are."""

import re
from collections.abc import Iterable
from typing import Any

from ..core.text import shortened, uncoloured
from ..live.outputs import overwritten
from .call import Result

MAX_TEXT = 24_000  # characters in one result
MAX_IMAGES = 4
MAX_IMAGE = 4 << 20  # characters of base64
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXTS = ("text/markdown", "text/plain", "text/latex", "text/html", "application/json")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")


def clipped(text: str, limit: int) -> str:
    """The start and the end, where results and errors are."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[-half:]}"


def first_line(text: str, limit: int = 80) -> str:
    return shortened(text.lstrip()[: limit + 1].partition("\n")[0].rstrip(), limit)


def outputs_of(cell: dict[str, Any]) -> list[dict[str, Any]]:
    outputs = cell.get("outputs")
    return [o for o in outputs if isinstance(o, dict)] if isinstance(outputs, list) else []


def summary(outputs: Iterable[dict[str, Any]]) -> str:
    """In a few words: "error NameError: …", or "text, 2 images"."""
    texts = images = 0
    for output in outputs:
        if output.get("output_type") == "error":
            return first_line(f"error {output.get('ename')}: {_plain(output.get('evalue'))}", 120)
        pictured = any(kind.startswith("image/") for kind in _data(output))
        texts, images = texts + (not pictured), images + pictured
    pictures = f"{images} image{'s' * (images > 1)}" if images else ""
    return ", ".join(filter(None, ["text" if texts else "", pictures]))


class Report:
    """Collects one result. Of its images, the first few are attached."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._images: list[tuple[str, str]] = []

    def say(self, text: str) -> None:
        self._parts.append(text.rstrip("\n"))

    def outputs(self, outputs: Iterable[dict[str, Any]], limit: int) -> None:
        if said := "\n".join(self._output(output).rstrip("\n") for output in outputs):
            self.say(clipped(said, limit))

    def result(self) -> Result:
        return Result(clipped("\n".join(self._parts), MAX_TEXT + 4000), self._images)

    def _output(self, output: dict[str, Any]) -> str:
        data = _data(output)
        if output.get("output_type") == "stream":
            return overwritten(_plain(output.get("text")))
        if output.get("output_type") == "error":
            lines = output.get("traceback")
            traceback = "\n".join(map(_plain, lines)) if isinstance(lines, list) else ""
            return traceback or f"{output.get('ename')}: {_plain(output.get('evalue'))}"
        if kind := next((kind for kind in _IMAGES if kind in data), None):
            return self._image(kind, data[kind])
        text = next((_plain(data[kind]) for kind in _TEXTS if kind in data), "")
        unseen = [kind for kind in data if kind not in _TEXTS]
        return f"{text}\n[not shown: {', '.join(unseen)}]".lstrip() if unseen else text

    def _image(self, kind: str, value: Any) -> str:
        if len(self._images) >= MAX_IMAGES:
            return f"[{kind}, not attached: one result holds {MAX_IMAGES} images]"
        encoded = "".join(_plain(value).split())
        # A provider refuses the whole conversation over one image that it cannot take.
        if len(encoded) > MAX_IMAGE or len(encoded) % 4 or not _BASE64.fullmatch(encoded):
            return f"[{kind}, not attached: it is over 3 MiB or damaged]"
        self._images.append((kind, encoded))
        return f"[image {len(self._images)}]"


def _data(output: dict[str, Any]) -> dict[str, Any]:
    data = output.get("data")
    return data if isinstance(data, dict) else {}


def _plain(value: Any) -> str:
    text = "".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return uncoloured(text)
