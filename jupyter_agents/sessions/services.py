"""What all the sessions of a project share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..agents.catalog import Catalog
from ..agents.credentials.accounts import Accounts
from ..agents.definitions import McpServer
from ..history import History
from ..live.documents.manager import Documents
from .course.enforcer import Enforcer
from .files.storage import Storages
from .store.database import SessionStore
from .store.memory import Memory
from .tasks.records import TaskLimits
from .turns.phases import Phases

if TYPE_CHECKING:
    from .session import Session


class SaveDocuments(Protocol):
    async def __call__(self, *, checkpoint: bool = False) -> None: ...


@dataclass(frozen=True)
class Services:
    root: Path
    store: SessionStore
    history: History
    documents: Documents
    catalog: Catalog
    # Gets what is typed in open documents into history, before a checkpoint or a restore.
    save_documents: SaveDocuments
    idle_timeout: float
    max_runtimes: int
    enforcer: Enforcer = field(default_factory=Enforcer, kw_only=True)
    accounts: Accounts
    state: Path  # the project's store
    storages: Storages
    # Our own MCP server, with a token that is good until the context ends.
    lend_tools: Callable[["Session"], AbstractContextManager[McpServer]] | None = None
    task_limits: TaskLimits = field(default_factory=TaskLimits)
    at_work: set[Phases] = field(default_factory=set)  # of the sessions that are in a turn

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.store)
