"""What all the sessions of a project share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from ..agents.catalog import Catalog
from ..history import History
from .store import Store


@dataclass(frozen=True)
class Services:
    root: Path
    store: Store
    history: History
    catalog: Catalog
    # Gets what is typed in open documents into history, before a checkpoint or a restore.
    save_documents: Callable[[], Awaitable[None]]
    idle_timeout: float
    max_runtimes: int
