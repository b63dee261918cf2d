"""What comes out of a pack, and what never goes in."""

import os
import random

import msgspec
import pytest

from jupyter_agents.agents.definitions import Container, Isolation
from jupyter_agents.agents.launch import Settings
from jupyter_agents.core.errors import Conflict, Invalid, Missing
from jupyter_agents.sessions.files.storage import Storage
from jupyter_agents.sessions.records import Context, Guarding, Task, TurnRecord, Walls
from jupyter_agents.sessions.store import bookmarks
from jupyter_agents.sessions.store.bookmarks import Bookmark
from jupyter_agents.sessions.store.database import put_output, put_turn
from jupyter_agents.sessions.store.memory import Note, put_note
from jupyter_agents.sessions.store.schedules import Schedule, all_schedules, put_schedule
from tests.history.conftest import ordinary_user  # noqa: F401
from tests.history.project import ADA, GIT, clean, numbered
from tests.packs.packing import KEY, all_bytes

DATA = random.Random(1).randbytes(5 << 20)
SMALL = {"max_file_size": 1 << 20}


@pytest.mark.usefixtures("ordinary_user")
async def test_files_and_history_arrive_exactly_and_turns_are_undone_there(projects, tmp_path):
    files = {"a.py": "one\n", "long.txt": numbered(30_000), "old.csv": "1,2\n", "data/x.bin": DATA}
    first = await projects(files | {"empty": ""}, **SMALL)
    first.write(os.fsdecode(b"caf\xe9"), "not UTF-8")
    first.sh(
        "ln a.py twin.py; ln -s a.py near; ln -s /etc/hostname far; mkdir void locked;"
        "chmod 750 a.py; echo x > locked/f; chmod 555 locked; touch -d 2020-01-01 long.txt;"
        f"{GIT} init -q;"
        f"{GIT} add a.py; {GIT} commit -qm first; mkdir .venv; echo x > .venv/python"
    )
    await first.add_session("s1")
    before = first.snapshot()
    turn = await first.run("echo two >> a.py; rm old.csv; mv data/x.bin data/y.bin; echo n > new")
    receipt = await first.pack(tmp_path / "pack")

    second = await projects(pack=tmp_path / "pack", **SMALL)

    def without_environment(snapshot):
        return {path: entry for path, entry in snapshot.items() if not path.startswith(".venv")}

    assert second.snapshot() == without_environment(first.snapshot())
    assert (second.root / "twin.py").samefile(second.root / "a.py")
    assert (second.root / "long.txt").stat().st_mtime == (first.root / "long.txt").stat().st_mtime
    assert second.sh(f"{GIT} fsck; {GIT} log --format=%s") == "first\n"
    assert (receipt.holds.large, receipt.holds.deleted) == (["data/y.bin"], ["old.csv"])
    assert [entry.path for entry in receipt.holds.left_out] == [".venv"]
    assert await second.history.timeline() == await first.history.timeline()
    assert await second.versions("a.py") == await first.versions("a.py")
    assert await second.history.deleted() == await first.history.deleted()
    assert (await second.history.check()).ok
    assert clean(await second.undo(turn))
    assert second.snapshot() == without_environment(before)
    assert first.read("a.py") == "one\ntwo\n"


async def test_a_repository_too_large_for_history_is_packed_from_the_disk(projects, tmp_path):
    first = await projects({"x.bin": DATA[: 2 << 20]}, **SMALL)
    first.sh(f"{GIT} init -q; {GIT} add .; {GIT} commit -qm data")
    first.sh("git remote add origin https://ada:TOKEN-123@example.org/r.git")
    await first.pack(tmp_path / "pack")

    second = await projects(pack=tmp_path / "pack", **SMALL)

    assert second.sh(f"{GIT} fsck; {GIT} status -s; {GIT} log --format=%s") == "data\n"
    assert b"TOKEN-123" not in all_bytes(tmp_path / "pack")


async def test_a_pack_says_what_it_holds_and_has_nothing_else(projects, tmp_path):
    first = await projects({".env": "KEY=now", "sub/.env.old": "KEY=then", "a.txt": "0\n"})
    first.write(".ssh/id_rsa", "LEAK key")
    first.write(".agentsignore", "private.txt\n")
    first.write("private.txt", "LEAK ignored")
    (tmp_path / "elsewhere").write_text("LEAK linked")
    first.sh(f"ln -s {tmp_path}/elsewhere link; git init -q")
    first.sh("git remote add origin https://ada:LEAK@example.org/r.git")
    first.sh("git config http.extraheader 'Authorization: LEAK'")
    first.write(".git/credentials", "https://ada:LEAK@example.org\n")
    (first.stores.folder / "trust.json").write_text("LEAK")
    outside = {"type": "tool", "call": "c1", "paths": ["/etc/x"], "output": "LEAK read"}
    await first.add_session(
        "chosen",
        outside | {"patches": [{"path": "/etc/x", "diff": "-LEAK overwritten"}]},
        {"type": "text", "text": f"You pasted {KEY}."},
        {"type": "tool_output", "call": "c1", "text": "LEAK streamed"},
        {"type": "tool", "call": "c2", "paths": ["a.txt"], "output": "inside"},
        context=Context(conversation="LEAK", inherited="LEAK of the parent"),
        command=["tool", "--token", "LEAK"],
    )
    await first.add_session("task", task=Task("chosen", ADA, True))
    await first.add_session("stays-home", {"type": "text", "text": "LEAK said"}, title="LEAK title")
    await first.sessions.write(
        bookmarks.put("chosen", "t0", Bookmark(Context("LEAK", inherited="LEAK"), 1, "")),
        put_output("chosen", "c2", KEY.encode()),
        put_turn("chosen", TurnRecord("queued", ADA, "Use sk-ant-api03-LEAK" + "a1B2" * 20)),
        put_output("chosen", "c1", b"LEAK whole"),
        put_output("stays-home", "c1", b"LEAK output"),
        put_turn("stays-home", TurnRecord("t", ADA, "LEAK prompt")),
        put_note(Note("n1", "agent", "LEAK note", "", ADA, session="stays-home")),
        put_note(Note("n2", "person", "Rates are yearly.", "", ADA)),
    )
    for session, content in ("stays-home", b"LEAK upload"), ("chosen", b"a,b"):
        storage = Storage(first.stores.folder / "files" / session)
        (draft := storage.draft("rates.csv")).write(content)
        upload = storage.keep(draft, "attachment")
    theirs = await first.run("echo 1 >> a.txt; rm sub/.env.old", session="stays-home")
    ours = await first.run("echo new > b.txt", session="chosen")

    def plant(source):
        source.db.execute("UPDATE versions SET command = 'LEAK' WHERE path = 'a.txt' AND activity")
        runs = [
            ("1", None, b"LEAK person"),
            ("2", "stays-home", b"LEAK run"),
            ("3", "chosen", b"ours"),
        ]
        source.db.executemany("INSERT INTO runs VALUES (?, 'k', ?, 'n.ipynb', 1, 2, ?)", runs)

    await first.history.for_pack(plant)

    holds = (await first.pack(tmp_path / "pack", sessions=["cho"], preview=True)).holds
    assert not (tmp_path / "pack").exists()
    await first.pack(tmp_path / "pack", sessions=["cho"])

    assert holds.sensitive == [".env", "sub/.env.old"] and holds.deleted == ["sub/.env.old"]
    assert [entry.path for entry in holds.left_out] == [".ssh", "private.txt"]
    assert (holds.sessions_left_out, holds.peoples_runs_left_out) == (1, 1)
    packed = all_bytes(tmp_path / "pack")
    assert b"KEY=then" in packed and b"inside" in packed and b"ours" in packed
    assert not [leak for leak in (b"LEAK", b"stays-home", theirs.encode()) if leak in packed]
    second = await projects(pack=tmp_path / "pack")
    assert second.unpacked.sessions == ["chosen", "task"]
    assert [version.author.kind for version in await second.versions("a.txt")] == ["unknown"] * 2
    assert await second.changes(ours) == await first.changes(ours)
    assert [note[1] for note in await second.rows("notes")] == ["n2"]
    arrived = Storage(second.stores.folder / "files/chosen")
    assert arrived.files() == [upload] and arrived.location(upload).read_bytes() == b"a,b"

    await first.pack(tmp_path / "pack", sessions=[], peoples_runs=True)
    packed = all_bytes(tmp_path / "pack")
    assert b"LEAK person" in packed and b"chosen" not in packed


async def test_a_pack_lacks_what_commands_printed_from_outside(projects, tmp_path):
    first = await projects({"sub/a.csv": "1"})
    first.sh(f"ln -s {tmp_path} sub/data")
    outside = ["cat ~/notes", f"head '{tmp_path}/x'", "cat ../../x", "cat data/x", "ls ${HOME}"]
    outside += ["ls data", f"cat {'x' * 5000}/../../.."]
    inside = ["cat ../sub/a.csv", f"/usr/bin/env cat {first.root}/x 2>/dev/null", "y ~ a / b // 2"]
    events = [
        event
        for said, commands in (("LEAK", outside), ("kept", inside))
        for command in commands
        for event in (
            {"type": "tool", "call": command, "command": command, "output": said},
            {"type": "tool_output", "call": command, "text": said},
        )
    ]
    await first.add_session("s1", *events, cwd="sub")

    await first.pack(tmp_path / "pack")
    await first.back_up(first.packer(tmp_path / "backup"))

    packed = all_bytes(tmp_path / "pack")
    assert (packed.count(b'"LEAK"'), packed.count(b'"kept"')) == (0, 2 * len(inside))
    assert all_bytes(tmp_path / "backup").count(b'"LEAK"') == 2 * len(outside)


async def test_sessions_arrive_with_no_rights_and_no_work_waiting(projects, tmp_path, monkeypatch):
    first = await projects()
    walls = Walls(Isolation(readable=["/"]), Container())
    await first.add_session(
        "s1",
        settings=Settings("--yolo", "high", "auto"),
        guarding=Guarding(choice=False),
        python="/project/evil",
        environment="project",
        task=Task("s2", ADA, True, "running", walls=walls),
    )
    await first.add_session("s2", runs_in="sandbox")
    await first.sessions.write(put_turn("s1", TurnRecord("t", ADA, "Delete everything.")))
    nightly = Schedule("n", "s2", ADA, "Again.", "auto", "UTC", None, "0 3 * * *", "", None)
    await first.sessions.write(put_schedule(nightly))
    await first.pack(tmp_path / "pack")
    monkeypatch.setenv("JUPYTERHUB_USER", "bob")

    second = await projects(pack=tmp_path / "pack")

    (task, _), (sandboxed, _) = await second.sessions.sessions()
    assert task.settings == Settings(None, "high", "read-only")
    assert (task.guarding, task.python, task.environment) == (Guarding(), None, None)
    assert task.task == Task("s2", ADA, True, "interrupted")
    assert task.owner == msgspec.structs.replace(ADA, username="")
    assert sandboxed.environment == "sandbox"
    assert [turn.state for turn in await second.sessions.turns("s1")] == ["cancelled"]
    (schedule,) = await all_schedules(second.sessions)
    assert (schedule.paused, schedule.permissions, schedule.owner) == (
        "unpacked",
        "edit",
        task.owner,
    )


async def test_a_pack_goes_over_nothing_but_its_own_earlier_state(projects, tmp_path):
    first, other = await projects({"a": "1"}), await projects({"b": "2"})
    await first.pack(tmp_path / "pack")

    for place, refusal, words in [
        (tmp_path / "pack", Conflict, "another project"),
        (first.root, Conflict, "other files"),
        (other.root / "pack", Invalid, "inside the project"),
        (other.state_dir / "pack", Invalid, "inside the state folder"),
        ("relative", Invalid, "absolute"),
        ("nowhere://ada:password@host/x", Conflict, r"^nowhere://host/x cannot be reached"),
    ]:
        with pytest.raises(refusal, match=words):
            await other.pack(place)
    with pytest.raises(Missing, match="no session 'x'"):
        await other.pack(tmp_path / "new", sessions=["x"])
