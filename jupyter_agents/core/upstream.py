"""Checks that another package still has the private names that we use.

Each package's are used in one module, which checks them before use. docs/contributing.md lists
those modules, and what happens without the names.
"""

import dis
import inspect
from typing import NamedTuple

from .errors import Unavailable


class Upstream(NamedTuple):
    package: str  # as pip names it
    known_good: str  # a version that has every name

    def fault(self, owner: object, *names: str) -> str | None:
        """The cause and the fix, if `owner` lacks a name. It is a module, class or instance."""
        absent = [name for name in names if not _has(owner, name)]
        if not absent:
            return None
        return (
            f"The installed {self.package} lacks {', '.join(f'`{name}`' for name in absent)}, "
            "which jupyter-agents relies on. Update jupyter-agents, or run "
            f"`pip install {self.package}=={self.known_good}`, then restart Jupyter."
        )

    def require(self, owner: object, *names: str) -> None:
        if fault := self.fault(owner, *names):
            raise Unavailable(fault)


def _has(owner: object, name: str) -> bool:
    """A class also has the attributes that its methods set, so that no instance need be made."""
    if hasattr(owner, name):
        return True
    return isinstance(owner, type) and any(
        step.opname == "STORE_ATTR" and step.argval == name
        for base in owner.__mro__
        for method in vars(base).values()
        if inspect.isfunction(method) and name in method.__code__.co_names
        for step in dis.get_instructions(method)
    )
