"""A project's history with no server running, answering the few routes that recovery needs."""

import asyncio
import getpass
import os
from pathlib import Path
from typing import Any

import msgspec
from jupyter_core.paths import jupyter_config_path
from traitlets.config import Application

from ..core import state
from ..core.errors import Missing
from ..core.records import Person
from ..history import History, last_settings
from .common import Json


def configured() -> Json:
    """Our settings, from the files that a server would read."""
    config = Application()
    for name in ("jupyter", "jupyter_server", "jupyter_lab", "jupyter_agents"):
        config.load_config_file(f"{name}_config", jupyter_config_path())
    return dict(config.config.JupyterAgents)


def configured_state_dir() -> Path:
    given = configured().get("state_dir")
    return Path(given).expanduser() if given else state.default_state_dir()


class Offline:
    """Has the same `get` and `post` as `Server`."""

    def __init__(self, state_dir: Path, folder: Path) -> None:
        store = state.holding(state_dir, folder)
        if store is None:
            raise Missing(
                f"No project around {folder} has history in {state_dir}. "
                "`--project` names the project, and `--state-dir` another state folder."
            )
        self.root, self._store = store.root, store

    def get(self, route: str, **fields: Any) -> Json:
        with state.Lock(self._store):
            answer: Json = msgspec.to_builtins(asyncio.run(self._open_and_answer(route, fields)))
            return answer

    post = get

    async def _open_and_answer(self, route: str, fields: Json) -> object:
        # With other settings than the server's, we would record other files, or prune.
        settings = last_settings(self._store.folder)
        history = History(self.root, self._store.folder / "history", settings, lambda _: None)
        await history.start(watch=False)
        try:
            if route.startswith("history/origin"):
                from . import offline_origin

                return await offline_origin.answer(self._store, history, route, fields)
            if route == "pack":
                return await self._pack(history, fields)
            return await _answer(history, route, fields)
        finally:
            await history.stop()

    async def _pack(self, history: History, fields: Json) -> object:
        from ..agents.credentials.accounts import Accounts
        from ..packs import packing
        from ..packs.stores import Stores
        from ..sessions.notifications.addresses import AddressBook
        from ..sessions.store.database import SessionStore

        sessions = SessionStore()
        try:
            await sessions.open(self._store.folder / "sessions.db")
            accounts = Accounts(self._store.folder.parent)

            def secrets() -> set[str]:
                return accounts.secrets(os.environ) | AddressBook(accounts.vault.folder).secrets()

            stores = Stores(self.root, self._store.folder, history, sessions, secrets)
            return await packing.pack(stores, packing.Order(**fields))
        finally:
            await sessions.close()


async def _answer(history: History, route: str, fields: Json) -> object:
    person = Person(getpass.getuser(), getpass.getuser())
    match route.split("/")[1:]:
        case ["versions"]:
            return await history.versions(**fields)
        case ["checkpoints"]:
            return {"checkpoints": await history.checkpoints()}
        case ["restores"]:
            return await history.restore(person, **fields)
        case ["restores", id, "undo"]:
            return await history.undo_restore(id, person, **fields)
        case ["recoveries"]:
            return await history.recover(person, **fields)
        case ["check"]:
            return await history.check()
    raise Missing(f"There is no route {route}.")
