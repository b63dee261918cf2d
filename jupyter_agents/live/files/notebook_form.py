"""Takes back what Jupyter changes in a notebook merely by reading and saving it.

Jupyter splits texts into lines, sorts keys, drops some fields and fills in others. None of that is
anyone's edit, so the file keeps its own form, and new cells take the form of their neighbours.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...content import json_text, notebooks
from ...content.notebooks import Cell, Document
from .trust import shows_trusted

_NEVER_READ = ("orig_nbformat", "orig_nbformat_minor", "signature")  # in a notebook's metadata
BLANKS = {"language_info": {"name": ""}, "kernelspec": {"name": "", "display_name": ""}}


def as_stored(stored: Document, saved: Document, mend_ids: bool) -> Document:
    """`saved`, as Jupyter would write it, in the form of what is `stored`.

    Ids that are missing, repeated or not allowed stay so, unless `mend_ids`.
    """
    old, cells = stored["cells"], []
    pairs = notebooks.pair(old, saved["cells"])
    uses = Counter(str(cell.get("id")) for cell in old)
    mend_ids = mend_ids or stored.get("nbformat_minor") != saved.get("nbformat_minor")
    models = {str(cell.get("cell_type")): cell for cell in old if notebooks.source(cell)}
    for index, cell in enumerate(saved["cells"]):
        if index not in pairs:
            model = models.get(cell["cell_type"]) or next(iter(models.values()), cell)
            cells.append(_new_cell(model, cell))
            continue
        was = old[pairs[index]]
        cell = _cell(was, cell)
        if not mend_ids and not ("id" in was and "id" in cell and uses[str(was["id"])] == 1):
            cell = {key: value for key, value in cell.items() if key != "id"}
            cell |= {"id": was["id"]} if "id" in was else {}
        cells.append(cell)
    dropped = {
        key: value
        for key, value in stored.get("metadata", {}).items()
        if key in _NEVER_READ or (key, value) in BLANKS.items()
    }
    return saved | {"cells": cells, "metadata": _with(saved.get("metadata", {}), dropped)}


def needs_ids(document: Document) -> bool:
    """Whether outputs would lose their trust: Jupyter makes up different ids on each reading, so
    the signature of a notebook with faulty ids never fits."""
    return any(map(shows_trusted, document["cells"]))


def _new_cell(model: Cell, cell: Cell) -> Cell:
    if isinstance(model.get("source"), str):
        cell = cell | {"source": notebooks.source(cell)}
    return cell if list(model) == sorted(model) else {k: cell[k] for k in model if k in cell} | cell


def _cell(old: Cell, new: Cell) -> Cell:
    cell = new | {"source": _text(old.get("source"), new["source"])}
    if isinstance(old.get("metadata"), dict):
        cell["metadata"] = _cell_metadata(old["metadata"], new.get("metadata", {}))
    if isinstance(old.get("outputs"), list) and new.get("outputs"):
        cell["outputs"] = _outputs(old["outputs"], new["outputs"])
    if old.get("attachments") == {} and old.get("cell_type") == new["cell_type"]:
        cell.setdefault("attachments", {})
    elif isinstance(old.get("attachments"), dict) and "attachments" in new:
        cell["attachments"] = {
            name: _bundle(old["attachments"].get(name), bundle)
            for name, bundle in new["attachments"].items()
        }
    return cell


def _cell_metadata(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    new = _with(new, {"trusted": old["trusted"]} if "trusted" in old else {})
    return old if json_text.same(_with_both_names(old), new) else new


def _with_both_names(metadata: dict[str, Any]) -> dict[str, Any]:
    """Collapsed outputs have two names, and a browser fills in the one that is missing."""
    jupyter = metadata.get("jupyter", {})
    if not isinstance(jupyter, dict):
        return metadata
    hidden = metadata.get("collapsed", jupyter.get("outputs_hidden"))
    both = {"collapsed": hidden, "jupyter": jupyter | {"outputs_hidden": hidden}}
    return metadata if hidden is None else metadata | both


def _outputs(old: list[Any], new: list[Cell]) -> list[Cell]:
    if old == new:
        return new
    pairs = json_text.pair_items([*map(_joined, old)], [*map(_joined, new)])
    return [_output(old[pairs[j]], each) if j in pairs else each for j, each in enumerate(new)]


def _joined(output: Any) -> Any:
    """With each text as one string."""
    if not isinstance(output, dict):
        return output
    data = output.get("data")
    return _output({"text": "", "data": isinstance(data, dict) and dict.fromkeys(data, "")}, output)


def _output(old: Any, new: Cell) -> Cell:
    if not isinstance(old, dict):
        return new
    forms = {"text": _text, "data": _bundle}
    return {k: forms[k](old.get(k), value) if k in forms else value for k, value in new.items()}


def _bundle(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {
        kind: value if kind.endswith(("/json", "+json")) else _text(old.get(kind), value)
        for kind, value in new.items()
    }


def _text(old: Any, new: Any) -> Any:
    """`new`, as one string or in pieces as `old` is."""
    if not (_is_text(old) and _is_text(new)):
        return new
    text = "".join(new) if isinstance(new, list) else new
    if isinstance(old, str):
        return text
    if (before := "".join(old)) == text:
        return old
    if old == before.splitlines(keepends=True):
        return new
    if len(old) == 1 and before:
        return [text]
    return _recut(old, text)


def _recut(pieces: list[str], text: str) -> list[str]:
    """For a text that was not cut at its lines: the pieces around the edit stay as they are."""
    first = last = start = 0
    end = len(text)
    while first < len(pieces) and text.startswith(pieces[first], start):
        first, start = first + 1, start + len(pieces[first])
    while first + last < len(pieces) and text.endswith(pieces[~last], start, end):
        last, end = last + 1, end - len(pieces[~last])
    edited = text[start:end].splitlines(keepends=True)
    return pieces[:first] + edited + pieces[len(pieces) - last :]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and set(map(type, value)) <= {str})


def _with(fields: dict[str, Any], dropped: Mapping[str, Any]) -> dict[str, Any]:
    return fields | {key: value for key, value in dropped.items() if key not in fields}
