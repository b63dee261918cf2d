"""Remembers which outputs came from this server's kernels, since only those may be trusted.

Jupyter signs a whole notebook or none of it. Without this memory, a notebook from elsewhere would
forget each cell's trust as soon as it was saved, and stay untrusted after all of it had been run.
"""

import hashlib
import json
import threading
from collections.abc import Iterable

from ...content.notebooks import Cell, Document
from ..kernels.outputs import Output

MOST_REMEMBERED = 50_000


class ProducedOutputs:
    """Its methods are slow, and may be called on any thread."""

    def __init__(self) -> None:
        self._digests: dict[bytes, None] = {}  # the oldest first
        self._lock = threading.Lock()

    def add(self, outputs: Iterable[Output]) -> None:
        digests = [_digest(output) for output in outputs if "data" in output]
        with self._lock:
            self._digests |= dict.fromkeys(digests)
            while len(self._digests) > MOST_REMEMBERED:
                del self._digests[next(iter(self._digests))]

    def trusted(self, document: Document) -> Document:
        """With each cell trusted whose rich outputs were all produced here."""
        return document | {"cells": [*map(self._trusted, document["cells"])]}

    def _trusted(self, cell: Cell) -> Cell:
        metadata = cell.get("metadata", {})
        rich = [output for output in cell.get("outputs", ()) if "data" in output]
        if metadata.get("trusted") or not rich or not self._digests:
            return cell
        known = all(_digest(output) in self._digests for output in rich)
        return cell | {"metadata": metadata | {"trusted": True}} if known else cell


def shows_trusted(cell: Cell) -> bool:
    """Whether it has outputs for which trust matters, and is trusted."""
    rich = any("data" in output for output in cell.get("outputs", ()))
    return rich and bool(cell.get("metadata", {}).get("trusted"))


def needing_trust(document: Document) -> set[bytes]:
    """A digest of each rich output, and of the saved widgets, which such outputs draw."""
    outputs = [output for cell in document["cells"] for output in cell.get("outputs", ())]
    if widgets := document.get("metadata", {}).get("widgets"):
        outputs.append({"data": {"widgets": widgets}})
    return {_digest(output) for output in outputs if "data" in output}


def _digest(output: Output) -> bytes:
    shown = json.dumps([output["data"], output.get("metadata")], sort_keys=True)
    return hashlib.sha256(shown.encode()).digest()
