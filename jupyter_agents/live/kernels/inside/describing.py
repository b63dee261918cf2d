"""Which names are a person's variables, and a few words for each value."""

from __future__ import annotations

import contextlib
import re
import types
from typing import Any

from .hooks import shell

_IPYTHONS = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[dio]h|_exit_code|__\w+__")
_SHAPED = ("numpy", "pandas", "polars", "torch", "scipy", "xarray", "pyarrow")


def variables() -> dict[str, Any]:
    hidden = shell().user_ns_hidden
    return {
        name: value
        for name, value in list(shell().user_ns.items())
        if isinstance(name, str)
        and name.isidentifier()
        and not _IPYTHONS.fullmatch(name)
        and not (name in hidden and hidden[name] is value)
    }


def describe(value: Any) -> str:
    """No text is quoted, since it may be a secret, and nothing lazy is asked for its size."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    with contextlib.suppress(Exception):
        if kind in (bool, int, float, complex, type(None)):
            return _short(repr(value))
        if kind is str:
            return f"text of {_counted(len(value), 'character')}"
        if package in ("builtins", "collections") and hasattr(kind, "__len__"):
            return f"{kind.__name__} of {_counted(len(value), 'item')}"
        if package in _SHAPED and hasattr(kind, "shape"):
            shape = tuple(value.shape)
            if kind.__name__ == "DataFrame":
                return f"{_counted(shape[0], 'row')}, {_counted(shape[1], 'column')}"
            if not shape and value.dtype.kind in "biufc":
                return _short(str(value))
            size = " \N{MULTIPLICATION SIGN} ".join(f"{length:,}" for length in shape)
            return _short(f"{kind.__name__} of {size or 1} {value.dtype}")
    if issubclass(kind, type):
        return "class"
    return "module" if issubclass(kind, types.ModuleType) else _short(kind.__name__)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _short(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"
