"""Records every change to the project's files, with its author, so that it can be undone.

Other layers import only these names and `records`. All of it may change in any release.
"""

from .facade import History
from .observe.rules import moved_credentials
from .observe.watcher import MOST_WATCHED, try_watching
from .restore.copies import Copy, Difference, Manifest, States
from .settings import Settings, last_settings, remember_settings, was_served
from .store.space import Space

__all__ = [
    "MOST_WATCHED",
    "Copy",
    "Difference",
    "History",
    "Manifest",
    "Settings",
    "Space",
    "States",
    "last_settings",
    "moved_credentials",
    "remember_settings",
    "try_watching",
    "was_served",
]
