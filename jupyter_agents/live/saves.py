"""Tells history which files people save, upload, rename and delete through Jupyter.

Jupyter's save hooks cannot wait for us and do not cover renames or deletions, so the contents
manager's own three methods are wrapped. Copies and new files go through `save`.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

from ..core.errors import Refusal
from ..history import History
from .files.contents import file_in_use
from .mounts import Mounts
from .people import caller

_PATHS = {"save": ("path",), "delete": ("path",), "rename": ("old_path", "new_path")}


def credit_people(contents_manager: Any, history: History, mounts: Mounts) -> None:
    def recorded(path: str) -> tuple[History, str]:
        return (found[0].history, found[1]) if (found := mounts.find(path)) else (history, path)

    for name, parameters in _PATHS.items():
        method = getattr(contents_manager, name)
        setattr(contents_manager, name, _crediting(method, parameters, recorded))


def _crediting(
    method: Callable[..., Any],
    parameters: tuple[str, ...],
    recorded: Callable[[str], tuple[History, str]],
) -> Callable[..., Any]:
    signature = inspect.signature(method)

    def paths(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[str]:
        if file_in_use():  # An open document's save knows its author better.
            return []
        given = signature.bind(*args, **kwargs).arguments
        return [path.strip("/") for name in parameters if (path := given.get(name))]

    def credit(touched: list[str]) -> None:
        if person := caller():
            for history, path in map(recorded, touched):
                with contextlib.suppress(Refusal):
                    history.note_save(path, person)

    @functools.wraps(method)
    async def asynchronous(*args: Any, **kwargs: Any) -> Any:
        touched = paths(args, kwargs)
        for history, path in map(recorded, touched):
            with contextlib.suppress(Refusal):  # Jupyter refuses a bad path in its own words.
                await history.before_save(path)
        result = await method(*args, **kwargs)
        credit(touched)
        return result

    @functools.wraps(method)
    def synchronous(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        credit(paths(args, kwargs))
        return result

    return asynchronous if inspect.iscoroutinefunction(method) else synchronous
