"""Making private copies, what they share with the project, and what can be taken from them."""

import asyncio
import os
import subprocess

import pytest
from msgspec.structs import replace

from jupyter_agents.agents.progress import Progress
from jupyter_agents.core import sharing
from jupyter_agents.core.errors import Conflict
from jupyter_agents.core.records import Person
from jupyter_agents.history.records import TurnRef
from jupyter_agents.sessions.records import PutAway
from jupyter_agents.sessions.workspace import filling, freeing, small_files

ADA = Person("ada", "Ada")
MIB = 1 << 20


@pytest.fixture(autouse=True)
def no_clones(monkeypatch):
    monkeypatch.setattr(sharing, "clone_file", lambda *_: False)


@pytest.fixture
def make(sessions, monkeypatch):
    """Makes a session's copy, and starts no agent."""
    monkeypatch.setattr("jupyter_agents.sessions.session.Session.wake", lambda _: None)

    async def made(manner="guarded", cwd="", **start):
        session = await sessions.create("fake", ADA, cwd, None, None)
        session.record.private = True
        await session.copy.ensure(manner, Progress(), **start)
        return session.copy

    return made


def sh(folder, script):
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, text=True).strip()


async def changes(copy):
    return {
        change.path: f"{change.kind} {change.what}" for change in (await copy.summary()).changes
    }


async def test_nothing_in_a_copy_leads_to_a_write_in_the_project_without_the_guard(sessions, make):
    root = sessions.services.root
    sh(
        root,
        f"""mkdir -p env/lib; touch env/pyvenv.cfg env/lib/p.py ../beside; echo 1 >a.txt
        truncate -s 1G data.bin; echo end >>data.bin; ln -s {root}/a.txt whole; ln -s ../beside out
        ln -s {root} ../alias; ln -s {root.parent}/alias/a.txt aliased
        seq 300000 >"[x] y.csv"; git init -q; git add a.txt *.csv
        git -c user.name=A -c user.email=a@example.org commit -qm Begin
        git worktree add -q --detach tree""",
    )
    shared, alone = await make(), await make("alone")

    for copy in (shared, alone):
        assert await changes(copy) == {}
        assert (copy.root / "whole").resolve() == copy.root / "a.txt"
        assert (copy.root / "aliased").resolve() == copy.root / "a.txt"
        assert (copy.root / "out").resolve() == root.parent / "beside"
        assert sh(copy.root, "git log --format=%s; tail -c4 data.bin") == "Begin\nend"
        assert (
            not (copy.root / "tree/.git").exists() and not (copy.root / ".git/worktrees").exists()
        )
    assert sh(shared.root, "find env data.bin -type l").split() == ["env/lib", "data.bin"]
    assert sh(shared.root, "git status --short data.bin *.csv env/lib") == ""
    assert sh(alone.root, "find env data.bin -type l") == ""
    assert (alone.root / "data.bin").stat().st_blocks < 1000  # Holes stay holes.
    fork = await make(like=alone)
    await alone.discard(ADA, None)
    assert sh(fork.root, "git log --format=%s") == "Begin"
    with pytest.raises(Conflict, match="only the guard"):
        await shared.ensure("alone", Progress())
    with pytest.raises(Conflict, match="isolated or unguarded"):
        await make("mounted", like=shared)

    sharing.unshare_on_the_way(f"{shared.root}/data.bin", str(shared.folder))
    sharing.unshare_on_the_way(f"{shared.root}/env/lib/p.py", str(shared.folder))
    (shared.root / "env/lib/p.py").write_text("changed")
    assert await changes(shared) == {"env": "modified uncovered"}
    assert (root / "env/lib/p.py").read_text() == ""


async def test_large_files_are_applied_and_taken_back(sessions, make):
    root, history = sessions.services.root, sessions.services.history
    sh(root, "truncate -s 300M grown.bin gone.bin; seq 300000 >moved.csv")
    copy = await make()
    sharing.unshare(f"{copy.root}/grown.bin")
    sh(
        copy.root,
        "echo more >>grown.bin; rm gone.bin; mv moved.csv new.csv; truncate -s 1G made.bin",
    )
    before = sh(root, "stat -c '%n %s %F' *")

    preview = await copy.apply(ADA, preview=True)
    assert preview.complete and sh(root, "stat -c '%n %s %F' *") == before
    outcome = await copy.apply(ADA)
    assert outcome.complete and outcome.applied == preview.applied
    assert sh(root, "ls; tail -c5 grown.bin; tail -n1 new.csv").split() == [
        *("grown.bin", "made.bin", "new.csv", "more", "300000")
    ]
    assert sh(root, "find . -type l") == "" and await changes(copy) == {}

    assert (await history.undo_restore(outcome.id, ADA)).complete
    assert sh(root, "stat -c '%n %s %F' *") == before
    assert len(await changes(copy)) == 5


async def test_no_link_to_shared_data_is_handed_over_in_place_of_a_file(
    sessions, make, monkeypatch
):
    root, commit = sessions.services.root, "git -c user.name=A -c user.email=a@b.org commit -qm"
    sh(
        root,
        f"""mkdir -p work raw/deep; echo 1 >raw/deep/a; ln -s .. raw/deep/up; git init -q
        cd work; for n in lost added anew; do seq 300000 >$n.csv; done; {commit} A --allow-empty""",
    )
    monkeypatch.setattr(filling, "MANY", 3)
    copy = await make(cwd="work")
    sh(copy.root, "cp -r raw twin; mv work/lost.csv work/renamed.csv")
    sh(root, "rm work/lost.csv work/anew.csv")
    sharing.unshare(f"{copy.root}/work/anew.csv", empty=True)  # As the guard does for `>`.
    assert (
        sh(copy.root, "echo 2 >work/anew.csv; ls work/anew.csv")
        and not (root / "work/anew.csv").exists()
    )

    outcome = await copy.apply(ADA)
    assert [(e.path, "lost.csv" in e.reason) for e in outcome.failed] == [
        ("work/renamed.csv", True)
    ]
    assert sh(root, "find . -type l; cat twin/deep/a").split() in (
        ["./raw/deep/up", "./twin/deep/up", "1"],
        ["./twin/deep/up", "./raw/deep/up", "1"],
    )

    monkeypatch.setattr(filling, "MANY", 1000)
    copy = await make()
    sh(copy.root, f"git add -f work/added.csv; {commit} Data")
    await copy.branch(ADA, "way", None)
    assert sh(root, "git show way:work/added.csv | tail -n1") == "300000"


async def test_a_copy_can_begin_before_a_turn_or_like_another(sessions, make):
    workspace = sessions.services.workspace
    sh(
        workspace.root,
        "mkdir old; echo 1 >old/a; printf 'a\\nb\\nc\\n' >fit.py; seq 300000 >data.csv",
    )
    await workspace.begin_turn(TurnRef("s", "t", "Agent", "", ADA))
    sh(workspace.root, "rm -r old; mkdir new; touch new/b; sed -i s/c/C/ fit.py")
    await workspace.end_turn("t")

    first = await make(before_turn="t")
    assert sh(first.root, "ls; cat old/a fit.py").split() == [
        *("data.csv", "fit.py", "old", "1", "a", "b", "c")
    ]
    assert await changes(first) == {}
    sh(first.root, "sed -i s/a/A/ fit.py")
    second = await make(like=first)
    await first.discard(ADA, None)

    assert sh(second.root, "tail -n1 data.csv") == "300000"
    assert await changes(second) == {"fit.py": "modified file"}
    assert (await second.diff("fit.py")).before_text == "a\nb\nc\n"
    await second.apply(ADA)
    assert (workspace.root / "fit.py").read_text() == "A\nb\nC\n"


async def test_of_a_large_project_only_the_sessions_folder_is_copied(sessions, make, monkeypatch):
    monkeypatch.setattr(filling, "MANY", 3)
    sh(
        sessions.services.root,
        "mkdir -p a/work a/data b; chmod 700 b; touch a/work/x a/data/y b/z top",
    )
    copy = await make(cwd="a/work")

    assert sh(copy.root, "find . -type l | sort; ls a/data").split() == ["./a/data", "./b", "y"]
    sharing.unshare_on_the_way(f"{copy.root}/b/new", str(copy.folder))
    sh(copy.root, "touch b/new a/work/new")
    assert await changes(copy) == {"a/work/new": "added file", "b/new": "added file"}
    assert (await copy.apply(ADA)).applied == ["a/work/new", "b/new"]


@pytest.mark.parametrize("ending", ["", "; sys.exit(1)"])
async def test_many_small_files_are_copied_by_other_processes_or_despite_them(
    sessions, make, monkeypatch, ending
):
    monkeypatch.setattr(small_files, "MANY", 1)
    monkeypatch.setattr(small_files, "_PROGRAM", small_files._PROGRAM + ending)
    if not ending:
        monkeypatch.delattr(small_files, "_clear")  # Nothing is left for the server to do.
    root, listing = sessions.services.root, "find . -type f -printf '%p %m %T@ ' -exec cat {} ';'"
    sh(root, "mkdir a b; echo 1 >a/x; echo 2 >b/é; echo 3 >top; chmod 750 a/x")

    copy = await make()

    assert {*sh(copy.root, listing).splitlines()} == {*sh(root, listing).splitlines()}
    sh(copy.root, "echo 4 >a/x")
    assert await changes(copy) == {"a/x": "modified file"}
    assert (await copy.diff("a/x")).before_text == "1\n"


async def test_a_copy_that_does_not_fit_is_refused_with_the_cause(sessions, make, monkeypatch):
    monkeypatch.setattr(filling, "_ROOM", 1 << 60)
    with pytest.raises(Conflict, match="neither shared nor cloned"):
        await make("alone")
    (session,) = sessions.all()
    assert not (session.record.has_copy or session.copy.folder.exists())


async def test_a_copy_that_was_put_away_can_be_applied_until_it_is_freed(sessions, make):
    copy = await make()
    (session,) = sessions.all()
    sh(copy.root, "touch one two")
    await session.leave_copy()

    assert session.workspace is sessions.services.workspace
    assert (await copy.summary()).kept_until
    assert (await copy.apply(ADA, paths=["one"])).applied == ["one"]
    await copy.check_deletable()
    await copy.free()
    assert not await asyncio.to_thread(os.path.exists, copy.folder)
    assert not session.record.has_copy


async def test_a_copy_is_not_freed_while_it_alone_has_what_a_person_wrote(sessions, make):
    copy = await make()
    (session,) = sessions.all()
    await session.put_away_copy()
    sh(copy.root, "echo 1 >agents.txt; echo 2 >mine.txt")
    copy.history.note_save("mine.txt", ADA)

    await copy.free()
    assert (copy.root / "mine.txt").exists()
    with pytest.raises(Conflict, match="1 change that exists nowhere else"):
        await copy.check_deletable()
    await copy.apply(ADA, paths=["mine.txt"])
    await copy.free()
    assert not session.record.has_copy


def test_copies_are_freed_after_a_week_or_oldest_first_when_they_are_large():
    small, day = PutAway(0, MIB), freeing.DAY
    assert freeing.due({"a": small}, 6 * day) == [] and freeing.due({"a": small}, 7 * day) == ["a"]
    large = {name: replace(small, time=at, size=3 << 30) for at, name in enumerate("abc")}
    assert freeing.due(large, day / 2) == [] and freeing.due(large, 2 * day) == ["a", "b"]
