"""Records every change to the project's files, with its author, so that it can be undone.

Other layers import only these names and `records`. All of it may change in any release.
"""

from .facade import Following, History
from .observe.captures import identity as file_identity
from .observe.rules import is_litter, moved_credentials
from .observe.watcher import MOST_WATCHED, try_watching
from .restore.applying import Offer
from .restore.copies import FORMAT as COPY_FORMAT
from .restore.copies import Copy, Difference, Manifest, States
from .settings import Settings, last_settings, number_of, remember_settings, was_served
from .store.packed import TABLES as PACKED_TABLES
from .store.packed import VERSIONS
from .store.seeding import Copied
from .store.space import Space
from .store.states import REASONS as GAP_REASONS
from .store.states import State
from .upkeep.transfer import Arrival, Source

__all__ = [
    "COPY_FORMAT",
    "GAP_REASONS",
    "MOST_WATCHED",
    "PACKED_TABLES",
    "VERSIONS",
    "Arrival",
    "Copied",
    "Copy",
    "Difference",
    "Following",
    "History",
    "Manifest",
    "Offer",
    "Settings",
    "Source",
    "Space",
    "State",
    "States",
    "file_identity",
    "is_litter",
    "last_settings",
    "moved_credentials",
    "number_of",
    "remember_settings",
    "try_watching",
    "was_served",
]
