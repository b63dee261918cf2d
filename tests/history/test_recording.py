"""What is recorded, what is not and why, and how history behaves when things go wrong."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from unittest.mock import Mock

import pytest
import watchfiles

from jupyter_agents.core import disk
from jupyter_agents.core.errors import Unavailable
from jupyter_agents.history.observe import captures
from jupyter_agents.history.records import TurnRef
from jupyter_agents.history.upkeep import routine
from tests.history.project import ADA, Project, clean, clock_passes, paths, until
from tests.support.namespaces import apart


async def test_the_watcher_follows_new_moved_and_remade_folders(make_project):
    project = await make_project({"a/f": "0"}, watch=True)
    for script, path in [
        ("mkdir -p b/c/d", "b/c/d/f"),
        ("mv b moved", "moved/c/d/f"),
        ("rm -r a; mkdir a", "a/f"),
    ]:
        project.sh(script)
        for content in ("first", "second", "third"):
            project.write(path, content)
            await project.recorded(path, content)
    assert project.history.status().state == "ready"


async def test_a_new_folders_file_has_no_version_from_before_it_was_filled(
    make_project, monkeypatch
):
    monkeypatch.setattr(routine, "FILLING", 3600)
    project = await make_project(watch=True)
    project.write("a", "watched")
    await project.recorded("a", "watched")

    project.sh("mkdir ../new; touch ../new/slow; echo quick > ../new/quick; mv ../new .")
    await project.recorded("new/quick", "quick\n")
    project.write("new/slow", "at last")

    await project.recorded("new/slow", "at last")
    assert len(await project.versions("new/slow")) == 1


async def test_a_file_too_large_is_listed_and_never_lost(make_project):
    project = await make_project({"big": "x" * 2000, "grows": "small"}, max_file_size=1000)
    checkpoint, before = await project.history.checkpoint("", ADA), project.snapshot()
    turn = await project.run("cat big big > grows; cp grows made; echo small > new")
    after = project.snapshot()

    ended = await project.history.end_turn(turn)
    assert sorted(paths(ended.unprotected)) == ["big", "grows", "made"]
    assert all("too large" in entry.reason for entry in ended.unprotected)
    assert project.history.status().unprotected == 3
    rewind = await project.history.restore(ADA, checkpoint, preview=True)
    assert (rewind.applied, paths(rewind.skipped)) == (["grows", "new"], ["made"])
    for _ in range(2):
        outcome = await project.undo(turn)
        assert clean(outcome) and project.snapshot() == before
        assert clean(await project.history.undo_restore(outcome.id, ADA))
        assert project.snapshot() == after

    await project.restart(max_file_size=10_000)
    assert await project.history.unprotected() == []
    await project.history.restore(ADA, checkpoint)
    assert project.read("big") == "x" * 2000


async def test_a_file_too_large_can_be_moved_back_but_not_undeleted(make_project):
    project = await make_project({"data/big": "x" * 2000, "huge": "y" * 2000}, max_file_size=1000)
    turn = await project.run("mv data archive; rm huge")
    outcome = await project.undo(turn)
    assert sorted(project.snapshot()) == ["data", "data/big"]
    assert paths(outcome.skipped) == ["huge"] and "no copy" in outcome.skipped[0].reason


async def test_first_copies_take_half_the_budget_smallest_first(make_project):
    files = {f"{size}.bin": os.urandom(size * 1000) for size in (900, 100, 600, 290)}
    project = await make_project(files, budget=2_000_000)
    assert paths(await project.history.unprotected()) == ["900.bin"]
    await project.save("notes.txt", "n" * 1500)
    project.sh("rm 600.bin 290.bin 100.bin")
    await project.history.refresh()
    await project.history.refresh()
    assert await project.history.unprotected() == []


async def test_a_home_folder_keeps_its_secrets_and_environments_out(tmp_path):
    project = Project(tmp_path, store="project/state")
    left_out = [
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".netrc",
        ".codex/auth.json",
        ".claude/.credentials.json",
        ".claude.json",
        ".config/gh/hosts.yml",
        ".cache/pip/wheel",
        "miniforge/conda-meta/history",
        "miniforge/lib/libz.so",
        "work/env/pyvenv.cfg",
        "work/env/bin/python",
        "work/node_modules/x/i.js",
        "work/__pycache__/m.pyc",
        "work/.ipynb_checkpoints/n.ipynb",
        "work/.~n.ipynb",
        ".jupyter_ystore.db",
        ".local/share/jupyter/runtime/jpserver-1.json",
        "state/transcripts.db",
    ]
    for path in left_out:
        project.write(path, "SECRET")
    project.write("work/analysis.py", "print()")
    await project.start(watch=True)
    turn = await project.run("echo more >> .ssh/id_ed25519; rm -r work/env")
    ended = await project.history.end_turn(turn)

    assert project.history.status().files == 1
    assert [path for path in left_out if await project.versions(path)] == []
    assert (ended.changes, paths(ended.unprotected)) == ([], ["work/env"])
    await project.history.stop()
    assert not any(b"SECRET" in file.read_bytes() for file in project.store.iterdir())


async def test_undo_works_when_the_agent_deleted_the_store_along_with_the_home(tmp_path):
    project = Project(tmp_path, store="project/state")
    project.write("thesis/chapter.tex", "years of work")
    await project.start(watch=True)
    outcome = await project.undo(await project.run("rm -r ./*"))
    assert (outcome.applied, project.read("thesis/chapter.tex")) == (
        ["thesis/chapter.tex"],
        "years of work",
    )
    await project.history.write_out_again()
    await project.restart()
    assert len(await project.versions("thesis/chapter.tex")) == 3
    await project.history.stop()


async def test_the_ignore_file_and_the_sites_patterns(make_project):
    ignore = "# scratch\n*.tmp\n!keep.tmp\nscratch/\n!x.site\n[\n"
    names = ["a.tmp", "keep.tmp", "scratch/s", "x.site", "sub/scratch"]
    project = await make_project(
        dict.fromkeys(names, "1") | {".agentsignore": ignore}, exclude=["*.site"]
    )
    assert [name for name in names if await project.versions(name)] == ["keep.tmp", "sub/scratch"]
    checkpoint = await project.history.checkpoint("", ADA)

    turn = await project.run("rm .agentsignore")
    await project.history.refresh()
    assert await project.versions("scratch/s") and await project.versions("a.tmp")
    assert await project.changes(turn) == {".agentsignore": ("deleted", "inferred")}
    outcome = await project.history.restore(ADA, checkpoint)
    assert paths(outcome.skipped) == ["a.tmp", "scratch/s"]
    assert all(project.read(name) == "1" for name in names)


async def test_an_unreadable_folder_is_listed_and_not_taken_for_empty(ordinary_user, make_project):
    project = await make_project({"private/x": "x"}, watch=True)
    project.sh("mkdir sealed; echo y > sealed/y; chmod 000 sealed")
    await project.restart(watch=True)
    project.sh("chmod 600 private")
    checkpoint = await project.history.checkpoint("", ADA)
    assert paths(await project.history.unprotected()) == ["private", "sealed"]
    assert await project.history.deleted() == []

    turn = await project.run("chmod 755 sealed private")
    assert "sealed/y" not in await project.changes(turn)
    await project.history.restore(ADA, checkpoint)
    project.sh("chmod 755 sealed private")
    assert (project.read("sealed/y"), project.read("private/x")) == ("y\n", "x")


async def test_a_restart_reads_nothing_that_is_unchanged(make_project, monkeypatch):
    project = await make_project({f"d{n % 9}/f{n}": str(n) for n in range(600)})
    await clock_passes(0.05)
    await project.history.refresh()
    await project.history.stop()
    project.write("d1/f1", "changed")
    read, capture = [], captures.capture_file
    monkeypatch.setattr(
        captures, "capture_file", lambda *args: read.append(args[0]) or capture(*args)
    )
    await project.start()
    assert [os.path.basename(path) for path in read] == ["f1"]


async def test_first_indexing_shows_progress_and_holds_nothing_up(tmp_path, monkeypatch):
    monkeypatch.setattr("jupyter_agents.history.worker.PROGRESS_EVERY", 0)
    project = Project(tmp_path)
    for number in range(600):
        project.write(f"f{number}", str(number))
    saved, capture = threading.Event(), captures.capture_file
    monkeypatch.setattr(captures, "capture_file", lambda *args: saved.wait(60) and capture(*args))
    await project.start(watch=True, wait=False)
    await project.history.before_save("f1")
    assert project.history.status().state == "indexing"
    saved.set()
    turn = await project.run("rm f599")
    progress = [notice["status"]["progress"] for notice in project.heard("status")]
    assert {"done": 512, "total": 600} in progress
    assert (await project.undo(turn)).applied == ["f599"]
    await project.history.stop()


async def test_an_edit_that_leaves_size_and_times_alone_is_seen(make_project, monkeypatch):
    # A file system whose clock does not tick during this test.
    monkeypatch.setattr(disk, "signed_fields", lambda status: (status.st_size, status.st_ino))
    monkeypatch.setattr(disk, "FINE_TICK", 3600)
    project = await make_project({"f": "aaaa"})
    turn = await project.agent_writes("f", "bbbb")
    assert await project.changes(turn) == {"f": ("modified", "inferred")}


async def test_an_edit_that_sets_the_time_back_is_seen(make_project):
    project = await make_project({"f": "aaaa", "model": ""})
    project.sh("touch -t 202001010000 f model")
    await clock_passes(0.05)
    turn = await project.run("printf bbbb > f; touch -r model f")
    assert await project.changes(turn) == {"f": ("modified", "inferred")}


def silent(*_, stop_event, **__):
    while not stop_event.wait(0.01):
        yield set()


def exhausted(*_, **__):
    raise OSError("OS file watch limit reached")


@pytest.mark.parametrize(("watch", "cause"), [(silent, "network"), (exhausted, "watch limit")])
async def test_scans_stand_in_for_a_watcher_that_fails(make_project, monkeypatch, watch, cause):
    monkeypatch.setattr(watchfiles, "watch", watch)
    project = await make_project({"a": "1", "b": "1"}, watch=True)
    watcher = project.history._worker._routine._watcher
    await until(lambda: not watcher.starting)  # It cannot miss what happened before it began.
    await clock_passes(0.05)
    turn = await project.run("echo 2 > a; rm b")
    assert sorted(await project.changes(turn)) == ["a", "b"]
    await until(lambda: project.history.status().state == "degraded")
    assert cause in project.history.status().reason
    project.write("a", "polled")
    await project.recorded("a", "polled")


async def test_history_pauses_when_writes_fail_and_resumes_by_itself(make_project):
    project = await make_project({"f": "1"}, watch=True)
    turn = TurnRef("s", "unprotected", "Codex", "", ADA)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    project.write("../big", os.urandom(3_000_000))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))  # as a quota would
    try:
        os.rename(project.base / "big", project.root / "big")
        with pytest.raises(Unavailable, match="space, quota"):
            await project.history.begin_turn(turn)
        assert project.history.status().state == "paused"
        project.write("f", "2")
        assert "space, quota" in (await project.history.end_turn(turn.turn)).unprotected[0].reason
        assert len(await project.versions("f")) == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    await until(lambda: project.history.status().state == "ready")
    ended = await project.history.end_turn(turn.turn)
    assert (ended.checkpoint, paths(ended.unprotected)) == (None, [""])
    assert (await project.changes(turn.turn))["f"] == ("modified", "ambiguous")
    assert (await project.history.check()).ok


async def test_a_nearly_full_disk_stops_turns_but_not_undo(make_project):
    project = await make_project({"f": "1"})
    turn = await project.agent_writes("f", "2")
    await project.restart(watch=True, keep_free=1 << 60)
    assert "full" in project.history.status().reason
    with pytest.raises(Unavailable, match="full"):
        await project.begin()
    assert (await project.undo(turn)).applied == ["f"]
    await until(lambda: project.history.status().state == "paused")


async def test_a_pause_ends_although_the_clock_was_set_back(make_project, monkeypatch):
    project = await make_project({"f": "1"})
    await project.restart(watch=True, keep_free=1 << 60)
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() - 3600)
    project.history.note_save("f", ADA)  # It wakes, and works out when to try again.
    await project.versions("f")

    monkeypatch.setattr(shutil, "disk_usage", lambda _: Mock(total=1 << 62, free=1 << 62))

    await until(lambda: project.history.status().state == "ready")
    project.write("f", "2")
    await project.recorded("f", "2")


FULL_DISK = """
import asyncio, os, pathlib, sys
from tests.history.project import Project, until

async def main(base):
    project = Project(base)
    project.write("f", "1")
    os.system(f"cat /dev/zero > {base}/filler 2> /dev/null")
    await project.start(watch=True)
    print(project.history.status().state)
    os.remove(base / "filler")
    await until(lambda: project.history.status().state == "ready")
    turn = await project.begin()
    project.write("f", "2")
    os.system(f"cat /dev/zero > {base}/filler 2> /dev/null")
    await project.history.end_turn(turn)
    os.remove(base / "filler")
    print((await project.undo(turn)).applied, project.read("f"))
    await project.history.stop()

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets anyone mount a small disk.")
def test_a_disk_that_is_really_full(tmp_path):
    command = apart([sys.executable, "-c", FULL_DISK, str(tmp_path)], disk=(tmp_path, "4m"))
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["paused", "['f'] 1"], done.stderr


@pytest.mark.parametrize("cause", ["newer", "damaged"])
async def test_a_store_that_cannot_be_used_is_left_untouched(make_project, cause):
    project = await make_project({"f": "1"})
    await project.history.stop()
    file = project.store / "history.db"
    if cause == "newer":
        db = sqlite3.connect(file)
        db.execute("PRAGMA user_version = 99")
        db.close()
    else:
        file.write_bytes(b"not a database" * 1000)
    before = file.read_bytes()
    await project.start(watch=True)
    assert project.history.status().state == "paused"
    assert cause in project.history.status().reason
    for request in (project.begin, lambda: project.versions("f")):
        with pytest.raises(Unavailable, match=cause):
            await request()
    await project.history.stop()
    assert file.read_bytes() == before


def test_importing_is_cheap():
    heavy = "{'nbformat', 'rapidfuzz', 'pathspec', 'watchfiles', 'tornado', 'jupyter_server'}"
    script = f"import sys, jupyter_agents.history; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


async def test_the_moment_between_emptying_a_file_and_writing_it_is_no_version(
    make_project, monkeypatch
):
    monkeypatch.setattr(routine, "FILLING", 3600)
    project = await make_project({"f": "old", "emptied": "old"}, watch=True)
    project.write("marker", "1")
    await project.recorded("marker", "1")

    with open(project.root / "f", "w") as file:
        project.write("marker", "2")
        await project.recorded("marker", "2")  # The watcher has seen the empty file by now.
        project.write(".agentsignore", "*.tmp")
        await project.recorded(".agentsignore", "*.tmp")  # And so has a scan of everything.
        file.write("new")
    await project.recorded("f", "new")
    assert [version.size for version in (await project.history.versions("f")).versions] == [3, 3]

    monkeypatch.undo()
    project.write("emptied", "")
    await project.recorded("emptied", "")
