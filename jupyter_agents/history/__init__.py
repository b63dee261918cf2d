"""Records every change to the project's files, with its author, so that it can be undone.

Other layers import only these names and `records`. All of it may change in any release.
"""

from .facade import History
from .observe.captures import identity as file_identity
from .observe.rules import moved_credentials
from .observe.watcher import MOST_WATCHED, try_watching
from .restore.copies import Copy, Difference, Manifest, States
from .settings import Settings, last_settings, remember_settings, was_served
from .store.packed import TABLES as PACKED_TABLES
from .store.packed import VERSIONS
from .store.space import Space
from .store.states import REASONS as GAP_REASONS
from .upkeep.transfer import Arrival, Source

__all__ = [
    "GAP_REASONS",
    "MOST_WATCHED",
    "PACKED_TABLES",
    "VERSIONS",
    "Arrival",
    "Copy",
    "Difference",
    "History",
    "Manifest",
    "Settings",
    "Source",
    "Space",
    "States",
    "file_identity",
    "last_settings",
    "moved_credentials",
    "remember_settings",
    "try_watching",
    "was_served",
]
