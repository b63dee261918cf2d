"""A file from a later release, whatever its shape has become, is refused and left alone."""

import json

import msgspec
import pytest

from jupyter_agents.agents.credentials.accounts import PROGRAMS, Accounts
from jupyter_agents.core.errors import Newer
from jupyter_agents.history import Copy, Settings, last_settings, remember_settings
from jupyter_agents.sessions.course.usage import DailyUsage
from jupyter_agents.sessions.files.storage import Storage
from tests.history.project import ADA, snapshot

LATER = {"format": 99, **dict.fromkeys(["stored", "files", "usage", "budget", "base"], "reshaped")}


def test_a_newer_credential_is_not_swept_away(tmp_path):
    accounts, codex = Accounts(tmp_path), PROGRAMS["codex"]
    accounts.add_key(ADA, codex, "a-dummy-key-for-this-test")
    (slot,) = tmp_path.rglob("slot.json")
    slot.write_text(json.dumps(LATER))
    before = snapshot(tmp_path)

    accounts.vault.sweep()
    with pytest.raises(Newer):
        accounts.add_key(ADA, codex, "another-dummy-key-for-it")

    assert snapshot(tmp_path) == before


async def test_the_files_of_a_store_are_left_alone(tmp_path):
    for name in ("index.json", "usage.json", "settings.json"):
        (tmp_path / name).write_text(json.dumps(LATER))
    (tmp_path / "manifest").write_bytes(msgspec.msgpack.encode(LATER))
    before = snapshot(tmp_path)

    remember_settings(tmp_path, Settings())
    with pytest.raises(Newer):
        last_settings(tmp_path)
    with pytest.raises(Newer):
        Storage(tmp_path).draft("chart.png")
    with pytest.raises(Newer):
        Copy(tmp_path).load()
    with pytest.raises(Newer):
        await DailyUsage().open(tmp_path)

    assert snapshot(tmp_path) == before
