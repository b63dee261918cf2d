"""Puts cells and outputs into words for a model, within a budget however large they are."""

import re
from collections.abc import Iterable
from typing import Any

from ...core.text import shortened
from ...live.kernels.outputs import overwritten
from ..result import Result
from . import forms, svg
from .forms import plain

MAX_TEXT = 24_000  # characters in one result
MAX_IMAGES = 4
MAX_IMAGE = 4 << 20  # characters of base64
MAX_CONVERTED = 200_000  # characters of text that HTML is turned into for one result
_TOO_MANY = f"not attached: one result holds {MAX_IMAGES} images"
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_SVG = "image/svg+xml"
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
            return first_line(f"error {output.get('ename')}: {plain(output.get('evalue'))}", 120)
        pictured = any(kind.startswith("image/") for kind in _data(output))
        texts, images = texts + (not pictured), images + pictured
    pictures = f"{images} image{'s' * (images > 1)}" if images else ""
    return ", ".join(filter(None, ["text" if texts else "", pictures]))


class Report:
    """Collects one result. Of its images, the first few are attached."""

    def __init__(self) -> None:
        self._parts: list[str | tuple[list[dict[str, Any]], int]] = []
        self._images: list[tuple[str, str]] = []
        self._drawings = self._converted = 0

    def say(self, text: str) -> None:
        self._parts.append(text.rstrip("\n"))

    def outputs(self, outputs: Iterable[dict[str, Any]], limit: int) -> None:
        self._parts.append(([*outputs], limit))

    def result(self) -> Result:
        """Call this once, on a thread: converting outputs can be slow."""
        parts = [part if isinstance(part, str) else self._outputs(*part) for part in self._parts]
        return Result(clipped("\n".join(filter(None, parts)), MAX_TEXT + 4000), self._images)

    def _outputs(self, outputs: list[dict[str, Any]], limit: int) -> str:
        said = "\n".join(self._output(output).rstrip("\n") for output in outputs)
        return clipped(said, limit).rstrip("\n")

    def _output(self, output: dict[str, Any]) -> str:
        data = _data(output)
        if output.get("output_type") == "stream":
            return overwritten(plain(output.get("text")))
        if output.get("output_type") == "error":
            lines = output.get("traceback")
            traceback = "\n".join(map(plain, lines)) if isinstance(lines, list) else ""
            return traceback or f"{output.get('ename')}: {plain(output.get('evalue'))}"
        if kind := next((kind for kind in _IMAGES if kind in data), None):
            return f"{forms.own_text(data)}\n{self._image(kind, data[kind])}".lstrip("\n")
        if _SVG in data:
            return f"{forms.own_text(data)}\n{self._drawing(plain(data[_SVG]))}".lstrip("\n")
        if self._converted > MAX_CONVERTED and "text/html" in data:
            return f"{plain(data.get('text/plain'))}\n[not shown: text/html, as there is too much]"
        text = forms.as_text(data)
        self._converted += len(text) if "text/html" in data else 0
        inlined = forms.inlined_images(data)[: MAX_IMAGES - len(self._images)]
        return "\n".join([text, *(self._image(*image) for image in inlined)])

    def _drawing(self, source: str) -> str:
        self._drawings += 1
        if max(len(self._images), self._drawings - 1) >= MAX_IMAGES:
            return f"[{_SVG}, {_TOO_MANY}]"
        if (drawn := svg.as_png(source)) is None:
            return f"[{_SVG}, which could not be drawn]\n{clipped(source, 1000)}"
        return self._image("image/png", drawn)

    def _image(self, kind: str, value: Any) -> str:
        if len(self._images) >= MAX_IMAGES:
            return f"[{kind}, {_TOO_MANY}]"
        encoded = "".join(plain(value).split())
        # A provider refuses the whole conversation over one image that it cannot take.
        if len(encoded) > MAX_IMAGE or len(encoded) % 4 or not _BASE64.fullmatch(encoded):
            return f"[{kind}, not attached: it is over 3 MiB or damaged]"
        self._images.append((kind, encoded))
        return f"[image {len(self._images)}]"


def _data(output: dict[str, Any]) -> dict[str, Any]:
    data = output.get("data")
    return data if isinstance(data, dict) else {}
