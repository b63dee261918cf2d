"""Answers `origin` with no server running."""

import json
import os
from pathlib import Path

from ..core import state
from ..core.secrets import names
from ..history import History
from ..history.records import Origin
from ..sessions.review import origin_notebook, origins
from ..sessions.store.database import SessionStore
from ..sessions.transcript import env_files
from ..sessions.transcript.masking import Mask
from .common import Json


async def answer(store: state.Store, history: History, route: str, asked: Json) -> object:
    origin = await history.origin(**asked)
    known = env_files.secrets(store.root, [origin.folder]) | names.of_variables(os.environ.items())
    mask, sessions = Mask(known), SessionStore()
    try:
        await sessions.open(store.folder / "sessions.db")
        origin = await origins.with_turns(origin, sessions)
    finally:
        await sessions.close()
    origin = origins.as_shown(origin, mask, origins.Sight(lambda _: True))
    return _export(origin, store.root) if route.endswith("/notebook") else origin


def _export(origin: Origin, root: Path) -> Json:
    text = json.dumps(origin_notebook.document(origin), indent=1)
    paths = origin_notebook.paths_for(origin, (root / origin.folder).is_dir())
    path = next(path for path in paths if not os.path.lexists(root / path))
    (root / path).write_text(f"{text}\n")
    return {"path": path}
