"""Has Python import a private copy's code wherever it would import the project's, as it would
through an editable install. This runs as Python starts, in any environment and version.
"""

import os
import sys

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any


def start(originals: "list[str]", copy: str) -> None:
    if not any(getattr(hook, "redirects", False) for hook in sys.path_hooks):
        _redirect(originals, copy)
    if __name__ == "sitecustomize":
        _run_the_hidden_sitecustomize()


def _redirect(originals: "list[str]", copy: str) -> None:
    folder = os.path.dirname(copy) + "/"  # It may lie in the project, if that is the home folder.
    prefixes = [os.path.realpath(each) + "/" for each in (sys.prefix, sys.base_prefix)]

    def own(path: str) -> str:
        """An environment may lie in the project, and its packages stay where they are."""
        real = os.path.realpath(path) + "/" if os.path.isabs(path) else ""
        if "/site-packages/" in real or real.startswith(folder) or path.startswith(folder):
            return path
        for original in originals:
            inside = original.rstrip("/") + "/"
            installed = any(p != inside and real.startswith(p) for p in prefixes if inside in p)
            if real.startswith(inside) and not installed:
                moved = os.path.normpath(os.path.join(copy, real[len(inside) :]))
                if os.path.exists(moved):
                    return moved
        return path

    def hook(entry: str) -> "Any":
        if (moved := own(entry)) != entry:
            for other in sys.path_hooks[1:]:
                try:
                    return other(moved)
                except ImportError:
                    continue
        raise ImportError

    class Finder:
        """Some editable installs have a finder that knows each package's file."""

        def __init__(self, finder: "Any") -> None:
            self._finder = finder

        def __getattr__(self, name: str) -> "Any":
            return getattr(self._finder, name)

        def find_spec(self, name: str, *where: "Any", **more: "Any") -> "Any":
            spec = self._finder.find_spec(name, *where, **more)
            if not (spec and spec.has_location) or (moved := own(spec.origin)) == spec.origin:
                return spec
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, moved)

    hook.redirects = True  # type: ignore[attr-defined]
    sys.path_hooks.insert(0, hook)
    sys.path_importer_cache.clear()
    sys.path[:] = map(own, sys.path)
    for place, finder in enumerate(sys.meta_path):
        if "editable" in str(getattr(finder, "__module__", "")).lower():
            sys.meta_path[place] = Finder(finder)


def _run_the_hidden_sitecustomize() -> None:
    from importlib.machinery import PathFinder

    others = [each for each in sys.path if not os.path.exists(f"{each}/_jupyter_agents_copy.py")]
    if (spec := PathFinder.find_spec(__name__, others)) and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
