"""The real project as a workspace."""

from .base import Workspace


class ProjectWorkspace(Workspace):
    """Jupyter serves its files under their own paths, and the ids of its history begin at 1."""
