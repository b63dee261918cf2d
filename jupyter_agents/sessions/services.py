"""What all the sessions of a project share. A session gives each of its parts a few of these."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..agents.catalog import Catalog
from ..agents.credentials.accounts import Accounts
from ..agents.trust.answers import TrustAnswers
from ..history import History
from ..history.records import Changed
from ..live.documents.manager import Documents
from .files.storage import Storages
from .git.programs import Approvals
from .records import TaskLimits
from .store.database import SessionStore
from .store.memory import Memory
from .turns.phases import Phases
from .workspace.project import ProjectWorkspace


@dataclass(frozen=True)
class Services:
    workspace: ProjectWorkspace
    documents: Documents
    catalog: Catalog
    accounts: Accounts
    state: Path  # the project's folder in the state folder
    idle_timeout: float
    max_runtimes: int
    guard_max_copy: int
    task_limits: TaskLimits = field(default_factory=TaskLimits)
    copy_changed: Callable[[Changed], None] = lambda _: None  # with Jupyter's paths
    store: SessionStore = field(default_factory=SessionStore)
    at_work: set[Phases] = field(default_factory=set)  # of the sessions that are in a turn

    @property
    def root(self) -> Path:
        return self.workspace.root

    @property
    def history(self) -> History:
        return self.workspace.history

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.store)

    @cached_property
    def storages(self) -> Storages:
        return Storages(self.state / "files")

    @cached_property
    def trust(self) -> TrustAnswers:
        return TrustAnswers(self.state / "trust.json")

    @cached_property
    def git_approvals(self) -> Approvals:
        return Approvals(self.state / "git-approvals.json")
