"""The functions that a snapshot's pickles call as the kernel loads them."""

from __future__ import annotations

import contextlib
import functools
import importlib
import pickle
import sys
import threading
import types
from typing import Any

from .hooks import shell

_outer: list[list[Any]] = []  # for each table being loaded, what it takes from the pickle around it


def function(code: types.CodeType, cells: Any) -> Any:
    """A notebook's function reads the live variables, not copies of them."""
    return types.FunctionType(code, shell().user_global_ns, None, None, cells)


def cell() -> Any:
    return types.CellType()


def fill(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def cached(wrapped: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(wrapped)


def lock(reentrant: bool) -> Any:
    return threading.RLock() if reentrant else threading.Lock()


def module(name: str, inner: list[str]) -> Any:
    """`import scipy.stats` binds only `scipy`, and a restarted kernel has neither."""
    found = importlib.import_module(name)
    for each in inner:
        if each not in sys.modules:
            with contextlib.suppress(Exception):
                importlib.import_module(each)
    return found


def array(memory: Any, dtype: Any, shape: Any, strides: Any, offset: int, writable: bool) -> Any:
    """`memory` is a buffer, or the array that this one is a view of."""
    numpy = importlib.import_module("numpy")
    if isinstance(memory, numpy.ndarray):
        memory = memory.ravel("K").view("u1")
    made = numpy.ndarray(shape, dtype, memory, offset, strides)
    if not writable:
        made.flags.writeable = False
    return made


def table(data: bytes, buffers: list[Any], outer: list[Any]) -> Any:
    _outer.append(outer)
    try:
        return pickle.loads(data, buffers=buffers)
    finally:
        _outer.pop()


def from_outer(index: int) -> Any:
    return _outer[-1][index]
