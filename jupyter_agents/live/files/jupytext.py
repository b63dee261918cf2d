"""Finds the text file that Jupytext keeps in step with a notebook."""

import contextlib
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

_SETTINGS = ("jupytext.toml", ".jupytext.toml", ".jupytext", "jupytext", "pyproject.toml")


def twin(root: Path, path: str, metadata: dict[str, Any]) -> str | None:
    """The twin's path. Notebooks often name a pairing whose twin is long gone: that is none."""
    own = metadata.get("jupytext")
    formats = own.get("formats") if isinstance(own, dict) else metadata.get("jupytext_formats")
    notebook = PurePosixPath(path)
    entries = list(_entries(formats or _configured(root, notebook)))
    homes = [prefix for prefix, ending in entries if ending.endswith(".ipynb")]
    for prefix, ending in entries:
        if ending.endswith(".ipynb"):
            continue
        if ending.endswith(".auto"):
            language = metadata.get("language_info")
            suffix = language.get("file_extension") if isinstance(language, dict) else None
            ending = ending.removesuffix(".auto") + str(suffix or ".py")
        stem = path.removesuffix(".ipynb")
        places = [stem, f"{notebook.parent}/{prefix}/{notebook.stem}"]
        places += [f"/{stem}".replace(f"/{home}/", f"/{prefix}/", 1) for home in homes if home]
        for place in places:
            candidate = PurePosixPath(f"{place}{ending}".lstrip("/"))
            with contextlib.suppress(OSError, ValueError):
                if (root / candidate).is_file():
                    return str(candidate)
    return None


def _configured(root: Path, notebook: PurePosixPath) -> Any:
    for folder in notebook.parents:
        for name in _SETTINGS:
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                if (file := root / folder / name).is_file():
                    table = tomllib.loads(file.read_text("utf-8-sig"))
                    table = table["tool"]["jupytext"] if name == "pyproject.toml" else table
                    return table.get("formats")
    return None


def _entries(formats: Any) -> Iterator[tuple[str, str]]:
    """(folder, ending) of each format, from `ipynb,scripts//py:percent` or its forms as tables."""
    if isinstance(formats, dict):
        formats = [f"{folder}/{format}" for folder, format in formats.items()]
    if isinstance(formats, list):
        for inner in formats:
            yield from _entries(inner)
    elif isinstance(formats, str):
        for entry in formats.replace(";", ",").split(","):
            prefix, _, name = entry.strip().partition(":")[0].rpartition("/")
            yield prefix.strip("/"), name if "." in name else f".{name}"
