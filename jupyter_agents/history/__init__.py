"""Records every change to the project's files, with its author, so that it can be undone.

It is private to this package, and may change in any release.
"""

from .facade import History
from .settings import Settings

__all__ = ["History", "Settings"]
