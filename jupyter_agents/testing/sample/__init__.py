"""The demo's sample project, and what the scripted model does in it. The data is made up."""

from .project import NOTEBOOK, SCANS, SCANS_SIZE, write_project
from .scripts import BUTTONS, CAREFUL, FIX, OTHERWISE, RIVALS_TASTE, SCRIPTS

__all__ = [
    "BUTTONS",
    "CAREFUL",
    "FIX",
    "NOTEBOOK",
    "OTHERWISE",
    "RIVALS_TASTE",
    "SCANS",
    "SCANS_SIZE",
    "SCRIPTS",
    "write_project",
]
