"""A turn that goes ahead of its checkpoint's scan loses nothing, though no watcher says a word."""

import asyncio
import io
import os
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest

from jupyter_agents.agents.mcp_servers.health import McpStatus
from jupyter_agents.core.errors import Unavailable
from jupyter_agents.history import turns
from jupyter_agents.history.observe import recorder
from jupyter_agents.history.upkeep import routine
from jupyter_agents.history.worker import Worker
from jupyter_agents.sessions.runtime.guard import wait_for_scan_if_needed
from tests.guard.project import GuardedProject
from tests.history.project import ADA, GIT, clean, clock_passes, paths, snapshot, until

FILES = dict.fromkeys(["edited", "tagged", "deleted", "left", "src/a", "src/b"], "old\n")
# `tagged` keeps its size and its time.
EDITOR = """echo editor | tee edited left src/a made; rm deleted; mkdir new; echo editor > new/a
cp -p tagged ../model; echo new > tagged; touch -r ../model tagged"""


@pytest.fixture
async def project(tmp_path, monkeypatch):
    """With no watcher, a scan that is owed stays so until something needs it."""
    monkeypatch.setattr(recorder, "LARGE", 1)
    project = GuardedProject(tmp_path)
    for path, content in FILES.items():
        project.write(path, content)
    yield project
    await project.close()


@pytest.fixture
def go_on(monkeypatch):
    """Until this is set, a sweep that could give way gets no further."""
    event, hurried_job = threading.Event(), Worker._hurried_job

    def waiting(worker):
        while not ((job := hurried_job(worker)) or event.wait(0.002)):
            worker._let_readers_in()
        return job

    monkeypatch.setattr(Worker, "_hurried_job", waiting)
    yield event
    event.set()


async def test_undo_and_the_checkpoint_give_what_an_editor_left(project):
    await project.open()
    project.sh(EDITOR)
    before, history = project.snapshot(), project.history
    turn, found = await project.agent.turn(
        "echo agent | tee edited tagged deleted; rm -r made new; mv src lib; echo agent > lib/a"
    )

    assert history.scan_owed and len(await project.versions("left")) == 1
    assert {change.certainty for change in found.changes} == {"exact"}
    assert {"edited", "tagged", "deleted", "made", "new/a", "lib/b"} <= {*paths(found.changes)}
    await project.save("saved", "later")
    zipped = b"".join([piece async for piece in await history.zip(found.checkpoint)])
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        held = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    assert held == {path: entry[2] for path, entry in before.items() if entry[0] == "file"}
    project.write("left", "later")
    await history.refresh()
    await history.write_as_before(turn, shutil.copytree(project.root, project.base / "copy"))
    assert snapshot(project.base / "copy") == before

    restored = await history.restore(ADA, found.checkpoint)
    assert clean(restored) and project.snapshot() == before
    assert clean(await history.undo_restore(restored.id, ADA))
    assert clean(await project.undo(turn))
    project.sh("rm saved; echo editor > left")
    assert project.snapshot() == before


async def test_a_checkpoint_is_made_whole_after_a_restart_and_outlasts_pruning(project):
    await project.open()
    project.write("edited", os.urandom(90_000))
    project.write("made", os.urandom(90_000))
    project.write("left", "editor")
    before = project.snapshot()
    _, found = await project.agent.turn("echo agent > edited; rm made")
    await project.restart(budget=100_000)
    await project.history.prune()
    await project.restart(budget=1 << 30)

    assert clean(await project.history.restore(ADA, found.checkpoint))
    assert project.snapshot() == before


async def test_commits_that_history_has_not_seen_come_back(project):
    await project.open()
    project.sh(f"{GIT} init -q src; cd src; git add .; {GIT} commit -qm Theirs; touch a")
    turn = await project.agent.begin()
    await project.agent.sh("git -C src status")
    assert project.history.scan_owed
    await project.agent.sh("rm -rf src/.git")
    await project.agent.end(turn)

    outcome = await project.undo(turn)
    assert clean(outcome) and project.sh("git -C src log --format=%s") == "Theirs\n"


async def test_rows_that_are_only_in_a_databases_log_come_back(project):
    file = project.root / "x.db"
    with closing(sqlite3.connect(file)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
    await clock_passes(0.05)
    await project.open()
    insert = "sqlite3.connect('x.db').executescript('INSERT INTO t VALUES (1)')"
    project.sh(f'python3 -c "import os, sqlite3; held = {insert}; os._exit(0)"')
    turn, found = await project.agent.turn("rm x.db x.db-*")

    assert paths(found.changes) == ["x.db"] and clean(await project.undo(turn))
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("SELECT count(*) FROM t").fetchone() == (1,)


@pytest.mark.parametrize(
    "harm",
    [
        "echo agent > ../beside/twin",
        "python3 -c \"import socket as s; c = s.socket(s.AF_UNIX); c.connect('../beside/daemon');"
        ' c.recv(1)"',
        "python3 -c \"import ctypes; ctypes.CDLL(None).prctl(4, 0); open('edited', 'w')\"",
    ],
    ids=["a hard link", "a daemon", "a program that hides"],
)
async def test_what_the_guard_cannot_follow_comes_after_the_scan(project, harm):
    def serve(_, writer):
        project.write("edited", "ruined")
        writer.close()

    project.sh("ln edited ../beside/twin")
    await project.open()
    project.write("edited", "editor")
    async with await asyncio.start_unix_server(serve, project.beside / "daemon"):
        _, found = await project.agent.turn(harm)

    assert project.read("edited") != "editor"
    assert clean(await project.history.restore(ADA, found.checkpoint))
    assert project.read("edited") == "editor"


async def test_a_turn_that_ran_a_cell_ends_with_a_scan(project):
    await project.open()
    turn = await project.agent.begin()
    await project.history.finish_scan()
    project.history.note_busy("kernel", "A kernel was busy", turn, "save('fit.h5')")
    project.write("fit.h5", b"\0")

    assert paths((await project.agent.end(turn)).changes) == ["fit.h5"]


async def test_an_earlier_edit_is_not_the_turns_when_its_guard_fails(project):
    await project.open()
    project.write("edited", "editor")
    turn = await project.agent.begin()
    project.history.note_unguarded(turn)
    await project.agent.end(turn)

    await project.undo(turn)
    assert project.read("edited") == "editor"


async def test_a_person_is_asked_if_history_fails_before_the_scan(project, monkeypatch):
    def fail(*_):
        raise Unavailable("No room.")

    await project.open()
    monkeypatch.setattr(turns, "record_ahead", fail)
    project.agent.answers = ["refused"]
    await project.agent.begin()

    code, _ = await project.agent.attempt("echo new > made && rm edited")
    assert code and (project.read("made"), project.read("edited")) == ("new\n", "old\n")
    assert [loss.cause for loss in project.agent.asked] == ["journal"]


async def test_a_whole_turn_goes_ahead_of_first_indexing(project, go_on):
    for number in range(300):
        project.write(f"many/{number}", str(number))
    before = project.snapshot()
    await project.start(watch=True, wait=False)
    await project.agent.start()
    turn = await project.agent.begin()
    await project.agent.sh("echo agent | tee edited many/299 made; rm many/298; mv src lib")
    await project.save("made", "agent\nAda\n")
    found = await project.agent.end(turn)

    assert project.history.status().state == "indexing"
    assert {change.certainty for change in found.changes} == {"exact"} and len(found.changes) == 8
    assert (await project.versions("made"))[0].author.name == ADA.name
    go_on.set()
    await until(lambda: project.history.status().state == "ready")
    assert not project.history.scan_owed
    assert paths((await project.undo(turn)).conflicts) == ["made"]
    assert project.snapshot() == before | {"made": ("file", 0o644, b"agent\nAda\n")}
    assert (await project.history.restore(ADA, found.checkpoint)).applied == ["made"]


async def test_a_busy_agent_cannot_put_the_scan_off_for_ever(project, go_on, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_AHEAD", 5)
    monkeypatch.setattr(routine, "HEAD_START", 0)
    go_on.set()
    await project.open(watch=True)
    go_on.clear()
    await project.agent.begin()
    await project.agent.sh("touch 1 2 3 4 5 6 7")

    assert not project.history.scan_owed


@pytest.mark.parametrize(
    ("listed", "servers", "waits"),
    [(True, ["jupyter_agents"], False), (True, ["jupyter_agents", "db"], True), (False, [], True)],
)
async def test_an_agent_that_may_have_another_mcp_server_waits(project, listed, servers, waits):
    await project.open()
    turn = await project.agent.begin()

    async def mcp_servers():
        return [McpStatus(name, "starting") for name in servers]

    driver = SimpleNamespace(lists_own_servers=listed, mcp_servers=mcp_servers)
    await wait_for_scan_if_needed(project.history, driver)

    assert project.history.scan_owed != waits
    await project.agent.end(turn)
