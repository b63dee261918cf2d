"""What is amiss with a project's folder of stored state, for the status route to show."""

from .. import history
from ..agents.credentials.accounts import SERVED, lie_inside
from ..core import state

_DATABASES = {"sessions.db": "its sessions have", "history/history.db": "its history has"}


def missing(store: state.Store) -> list[str]:
    return [
        name for name in ("store.json", "lock", *_DATABASES) if not (store.folder / name).exists()
    ]


def at_start(store: state.Store, serves_hidden: bool) -> list[str]:
    if history.was_served(store.folder):
        for name, what in _DATABASES.items():
            if not ((file := store.folder / name).exists() and file.stat().st_size):
                state.tell(store, f"{file} was found missing or empty, so {what} started afresh.")
    notes = state.news(store)
    for folder in state.unlabelled(store.folder.parent):
        notes.append(
            f"{folder / 'store.json'} is damaged, so it is not known whose sessions and history "
            "lie there. If this project's are missing, stop Jupyter and run "
            f"`jupyter agents adopt {folder.name}` in it."
        )
    for relation, other in state.related(store):
        if relation == "moved":
            notes.append(
                f"This project may have been moved from {other.root}. To have its sessions and "
                f"history here, stop Jupyter and run `jupyter agents adopt {other.id}` in it."
            )
        else:
            notes.append(
                f"{other.root}, {relation} this folder, has sessions and history of its own. "
                "Start Jupyter there to see them."
            )
    if store.folder.is_relative_to(store.root):
        notes.append(
            f"History is kept inside this project, in {store.folder.parent}, with any keys that "
            "you add, so deleting the project deletes them and a copy of it holds them. "
            "`JupyterAgents.state_dir` moves them."
        )
    if serves_hidden and lie_inside(store.root, store.folder):
        notes.append(SERVED)
    return notes
