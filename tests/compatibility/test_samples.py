"""What an earlier version stored opens whole, and what a later one stored is left alone."""

import contextlib
import json
import sqlite3
import tarfile

import pytest

from tests.compatibility.sample import SAMPLES, reading
from tests.history.project import snapshot

ALL = sorted(SAMPLES.glob("*.tar.xz"))


def unpacked(server, sample):
    """As if the project had always been here."""
    with tarfile.open(sample) as archive:
        archive.extractall(server.folder, filter="tar")
    (label,) = server.home.glob("data/agents/*/store.json")
    label.write_text(json.dumps(json.loads(label.read_text()) | {"root": str(server.root)}))
    return label.parent


def narrowed(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: narrowed(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


@pytest.mark.parametrize("sample", ALL, ids=lambda sample: sample.name)
def test_a_stored_project_opens_whole_and_its_turn_can_be_undone(new_server, sample):
    server = new_server()
    unpacked(server, sample)
    server.define_fake()
    said = json.loads((server.folder / "said.json").read_text())

    server.start()

    for route, then in said.items():
        assert narrowed(reading(server, route), then) == then, route
    turns = next(route for route in said if route.endswith("/turns"))
    server.api.post(f"{turns}/{said[turns]['turns'][0]['id']}/undo")
    assert (server.root / "fit.py").read_bytes() == b"rate = 0.1\r\n"
    assert (server.root / "old/a").read_text() == "a"
    assert server.api.post("history/check")["ok"]


@pytest.mark.parametrize("newer", ["store.json", "sessions.db"])
def test_a_store_from_a_newer_version_is_refused_untouched(new_server, newer):
    server = new_server()
    file = unpacked(server, ALL[-1]) / newer
    if newer == "store.json":
        file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    else:
        with contextlib.closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA user_version = 99")
    before = snapshot(file.parent)

    server.start()

    assert "newer jupyter-agents" in server.api.get("status")["fault"]
    assert server.api.request("get", "sessions").status_code == 409
    assert server.api.http.get("api/contents/fit.py").is_success
    server.stop()
    kept = snapshot(file.parent)
    assert kept == before if newer == "store.json" else kept[newer] == before[newer]
