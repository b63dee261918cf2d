"""Notebooks' files, parsed once: a large one is then read and saved for the price of its edit."""

import asyncio
import codecs
import contextlib
from collections.abc import Callable
from typing import Any

import msgspec

from ...content import notebooks
from ...content.json_text import JsonText
from ...content.notebooks import Document
from . import notebook_form

MOST_REMEMBERED = 64 << 20  # bytes of files, which take about three times as much memory
REMEMBERED_FOR = 120.0  # seconds


class StoredNotebook:
    """A file's bytes with what they hold. Neither ever changes, so any thread may use it."""

    def __init__(self, data: bytes, text: JsonText | None = None) -> None:
        """Raises `notebooks.Broken`."""
        self.data, self._text = data, text
        self.document = text.value if text else notebooks.parse(data).document

    def as_read(self) -> Any:
        """What `nbformat.reads` gives for a notebook of format 4."""
        from nbformat.v4 import to_notebook_json

        _mend_ids(read := to_notebook_json(self.document))  # type: ignore[no-untyped-call]
        return read

    def holding(self, saved: Any, mend_ids: bool) -> "StoredNotebook":
        """What `nbformat.writes` makes of `saved`, in this file's text wherever the two agree."""
        from nbformat import from_dict
        from nbformat.v4.rwbase import split_lines, strip_transient

        _mend_ids(saved)
        split = strip_transient(split_lines(from_dict(saved)))  # type: ignore[no-untyped-call]
        written: Document = msgspec.to_builtins(
            split, order="sorted", str_keys=True, builtin_types=[bytes]
        )
        text = self._text or JsonText.of(self.data.decode("utf-8-sig"))
        text = notebooks.changed(text, notebook_form.as_stored(text.value, written, mend_ids))
        notebooks.check(text.value)
        bom = codecs.BOM_UTF8 * self.data.startswith(codecs.BOM_UTF8)
        return StoredNotebook(bom + text.encode(), text)


class Remembered:
    """What was last worked out about one document. It is used only for the very same content."""

    def __init__(self) -> None:
        self.stored: dict[str, StoredNotebook] = {}  # by location
        self.expiry: asyncio.TimerHandle | None = None
        self._signed: tuple[list[str], str] = [], ""

    @property
    def size(self) -> int:
        return sum(len(stored.data) for stored in list(self.stored.values()))

    def parsed(self, location: str, data: bytes) -> StoredNotebook:
        """Raises `notebooks.Broken`."""
        stored = self.stored.get(location)
        if stored is None or stored.data != data:
            stored = self.stored[location] = StoredNotebook(data)
        return stored

    def signature(self, notebook: Document, compute: Callable[[Document], str]) -> str:
        """A signature is a hash of a notebook's keys and values, which compare much faster."""
        (known, signature), leaves = self._signed, _leaves(notebook, [])
        if leaves != known:
            signature = compute(notebook)
        self._signed = leaves, signature
        return signature


class RecentNotebooks:
    """It belongs to the event loop."""

    def __init__(self) -> None:
        self._known: dict[str, Remembered] = {}  # by location, the latest last

    def recall(self, location: str) -> Remembered:
        return self._known.get(location) or Remembered()

    def keep(self, location: str, remembered: Remembered) -> None:
        self._forget(location)
        if remembered.stored and remembered.size <= MOST_REMEMBERED:
            self._known[location] = remembered
            later = asyncio.get_running_loop().call_later
            remembered.expiry = later(REMEMBERED_FOR, self._forget, location)
        while sum(each.size for each in self._known.values()) > MOST_REMEMBERED:
            self._forget(next(iter(self._known)))

    def _forget(self, location: str) -> None:
        if (known := self._known.pop(location, None)) and known.expiry:
            known.expiry.cancel()


def _mend_ids(notebook: Any) -> None:
    """This is all that nbformat's slow validation changes. Nothing of ours reads its verdict."""
    import nbformat

    ids = {id for cell in notebook["cells"] if isinstance(id := cell.get("id"), str)}
    if notebook.get("nbformat_minor", 0) >= 5 and len(ids) < len(notebook["cells"]):
        with contextlib.suppress(nbformat.ValidationError):
            nbformat.validate(notebook)


def _leaves(value: Any, found: list[str]) -> list[str]:
    if isinstance(value, dict):
        for key in sorted(value):
            found.append(key)
            _leaves(value[key], found)
    elif isinstance(value, list | tuple):
        for item in value:
            _leaves(item, found)
    else:
        found.append(str(value))
    return found
