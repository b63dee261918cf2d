"""What history makes of the guard's journal: who wrote, and that all of it comes back."""

import asyncio
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from jupyter_agents.core import shelves
from jupyter_agents.history.observe.guard import intake
from jupyter_agents.history.records import PackageChange
from jupyter_agents.history.restore.plan import FOR_GOOD
from jupyter_agents.history.store import salvage, shelf
from tests.guard.project import GuardedProject
from tests.history.project import ADA, GIT, clean, clock_passes, numbered, paths, snapshot, until


@pytest.fixture
async def make(tmp_path):
    made = []

    async def make(files=(), watch=False, **settings):
        made.append(project := GuardedProject(tmp_path / str(len(made)), **settings))
        for path, content in dict(files).items():
            project.write(path, content)
        return await project.open(watch)

    yield make
    for project in made:
        await project.close()


def kinds(changes):
    return {change.path: change.kind for change in changes}


async def there_and_back(project, turn, before):
    """Undo, redo and undo again, each of them whole."""
    everything = lambda: (project.snapshot(), snapshot(project.beside))  # noqa: E731
    after = everything()
    for _ in range(2):
        preview = await project.undo(turn, preview=True)
        assert everything() == after
        undone = await project.undo(turn)
        assert clean(undone) and undone.actions == preview.actions, undone
        assert everything() == before
        assert (await project.history.changes(turn)).unprotected == []
        await project.history.prune()
        assert all(
            file.undone and file.undone.whole for file in await project.history.review([turn])
        )
        redone = await project.history.undo_restore(undone.id, ADA)
        assert clean(redone), redone
        assert everything() == after
        assert not any(file.undone for file in await project.history.review([turn]))


@pytest.mark.parametrize("watch", [False, True])
async def test_only_what_the_agent_wrote_is_its_own_whatever_else_runs(make, watch):
    project = await make({"paper.tex": "draft\n", "fit.py": "x = 1\n", "old": "o"}, watch)
    project.history.note_busy("kernel", "A kernel was busy")
    turn = await project.agent.begin()
    project.write("paper.tex", "final\n")
    await project.agent.sh("sed -i s/1/2/ fit.py; rm old; mkdir out; echo 1 > out/new")
    project.write("out/job.out", "result\n")
    found = await project.agent.end(turn)

    assert kinds(found.changes) == {"fit.py": "modified", "old": "deleted", "out/new": "added"}
    assert {change.certainty for change in found.changes} == {"exact"}
    assert (await project.versions("fit.py"))[0].command == "sed -i s/1/2/ fit.py"
    assert "sed" not in " ".join(paths((await project.history.disk_use()).largest))
    assert (await project.versions("paper.tex"))[0].author.kind == "unknown"
    assert (await project.undo(turn)).complete
    left = {path: entry[2] for path, entry in project.snapshot().items() if entry[0] == "file"}
    assert left == {
        "paper.tex": b"final\n",
        "fit.py": b"x = 1\n",
        "old": b"o",
        "out/job.out": b"result\n",
    }


async def test_writes_that_history_never_saw_apart_are_told_apart(make):
    project = await make(dict.fromkeys(["edited", "log", "moved"], numbered(30)))
    turn = await project.agent.begin()
    project.edit("edited", "line 1\n", "before\n")
    project.edit("moved", "line 1\n", "before\n")
    project.write("fresh", "a person's only copy")
    project.sh("echo theirs >> log")
    await project.agent.sh(
        "sed -i 's/line 15/agent/' edited; rm fresh; echo own >> log; mv moved m"
    )
    project.edit("edited", "line 29\n", "after\n")
    await project.agent.end(turn)

    assert clean(await project.undo(turn))
    theirs = numbered(30).replace("line 1\n", "before\n")
    assert project.read("edited") == theirs.replace("line 29", "after")
    assert (project.read("moved"), project.read("log")) == (theirs, numbered(30) + "theirs\n")
    assert project.read("fresh") == "a person's only copy"


async def test_what_someone_else_deleted_is_not_what_the_agent_moved(make):
    project = await make({"theirs": "the same words"})
    turn = await project.agent.begin()
    project.sh("rm theirs")
    await project.history.refresh()
    await project.agent.sh("printf 'the same words' > own")
    await project.agent.end(turn)

    assert [version.renamed_from for version in await project.versions("own")] == [None]


async def test_a_file_that_both_had_open_at_once_is_a_conflict(make):
    project = await make({"log": "start\n"})
    turn = await project.agent.begin()
    os.mkfifo(gate := project.agent.scratch / "gate")
    job = f"(exec 3>> log; echo own >&3; read < {gate}; echo own >&3)"
    await project.agent.sh(f"({job}; touch $TMPDIR/closed) > /dev/null 2>&1 &")
    await until(lambda: "own" in project.read("log"))
    project.sh("echo theirs >> log")
    await project.history.refresh()
    gate.write_text("go\n")
    await until((project.agent.scratch / "closed").exists)
    assert project.read("log").count("own") == 2
    await project.agent.end(turn)

    assert paths((await project.undo(turn)).conflicts) == ["log"]
    assert "theirs" in project.read("log")
    assert (await project.history.conflict([turn], "log")).merged == project.read("log")


async def test_a_jobs_late_writes_go_to_the_turn_that_started_it(make):
    project = await make(watch=True)
    for number in "12":
        os.mkfifo(project.agent.scratch / number)
    write = "echo $n > late; echo $n > ../beside/late; echo > $TMPDIR/closed$n"
    job = f"for n in 1 2; do read x < $TMPDIR/$n; {write}; done"
    first, found = await project.agent.turn(f"nohup sh -c '{job}' > /dev/null 2>&1 &")
    assert found.changes == []
    second = await project.agent.begin()
    for number in "12":
        (project.agent.scratch / number).write_text("go\n")
        late = project.beside / "late"
        await until((project.agent.scratch / f"closed{number}").exists)
        await project.agent.sh("true")  # The journal has both files' ends after this.
        await until(lambda: {"session": "s1", "turn": first, "type": "late"} in project.notices)
        assert await project.history.wrote_late([first, second]) == [first]
        assert not any(file.undone for file in await project.history.review([first]))
        assert (undone := await project.undo(first)).applied == [str(late), "late"], undone
        assert not (late.exists() or (project.root / "late").exists())
    assert (await project.agent.end(second)).changes == []


@pytest.mark.parametrize(
    "harm",
    [
        "rm -r data",
        "echo ruined > data/big",
        "printf x | dd of=data/big conv=notrunc status=none",
        "echo more >> data/big; echo more >> data/big",
        "echo more >> data/big; rm data/big",
        "exec 3>> data/big 4<> data/small; echo a >&3; truncate -s 0 data/*; echo >&3; echo >&4",
        "gzip data/big",
        "mv data/big ../beside/; mv ../beside/theirs data/small",
        "mv data $TMPDIR/d; rm -r $TMPDIR/d",
        "mv data renamed; rm renamed/big",
        "chmod 700 data/big; mv data/big data/moved",
        "mv data/big t; mkdir data/big; mv t data/big/inner",
        "echo more >> data/big; chmod 444 data/big",
        "head -c 200000 /dev/zero > data/small; cp data/big data/copy",
    ],
)
async def test_files_too_large_for_the_database_come_back(make, harm):
    project = await make({"data/big": os.urandom(300_000), "data/small": "s"})
    (project.beside / "theirs").write_text("theirs")
    before, big = (project.snapshot(), snapshot(project.beside)), os.stat(project.root / "data/big")
    turn, found = await project.agent.turn(harm)

    assert found.unprotected == []
    await there_and_back(project, turn, before)
    await project.undo(turn)
    if harm == "rm -r data":  # It was never copied.
        now = os.stat(project.root / "data/big")
        assert (now.st_ino, now.st_mtime_ns, now.st_nlink) == (big.st_ino, big.st_mtime_ns, 1)


async def test_several_turns_on_one_large_file_are_undone_one_by_one(make):
    project = await make({"big": os.urandom(300_000)})
    states, turns = [], []
    for harm in (
        "echo a >> big",
        "printf x | dd of=big conv=notrunc status=none",
        "echo b >> big",
        "echo c >> big",
        "rm big",
    ):
        states.append(project.snapshot())
        turns.append((await project.agent.turn(harm))[0])
    last = project.snapshot()
    undone = await project.undo(*turns)
    assert clean(undone) and project.snapshot() == states[0]
    assert clean(await project.history.undo_restore(undone.id, ADA)) and project.snapshot() == last
    for turn, state in reversed(list(zip(turns, states, strict=True))):
        assert clean(await project.undo(turn))
        assert project.snapshot() == state


@pytest.mark.parametrize(
    "harms",
    [
        ["mv data moved", "rm -r moved"],
        ["mv data/small a", "mv a data/big", "echo > a"],
        ["mv data archive", "echo > data"],
        ["echo more >> data/big", "mv data/big data/small"],
        ["echo > ../beside/new", "mv ../beside/new data/big"],
        ["chmod 700 ../beside/big", "mv ../beside/big data/big"],
    ],
)
async def test_turns_that_move_files_are_undone_together_and_one_by_one(make, harms):
    data = os.urandom(300_000)
    project = await make({"data/big": data, "data/small": "s", "../beside/big": data[1:]})
    before = project.snapshot(), snapshot(project.beside)
    turns = [(await project.agent.turn(harm))[0] for harm in harms]

    undone = await project.undo(*turns)
    assert clean(undone) and (project.snapshot(), snapshot(project.beside)) == before
    assert clean(await project.history.undo_restore(undone.id, ADA))
    for turn in reversed(turns):
        assert clean(await project.undo(turn))
    assert (project.snapshot(), snapshot(project.beside)) == before


async def test_a_file_that_is_stored_only_later_is_still_the_turns(make):
    project = await make()
    turn, _ = await project.agent.turn("head -c 300000 /dev/zero > big")
    await project.restart(max_file_size=1_000_000)

    assert clean(await project.undo(turn)) and project.snapshot() == {}


async def test_kept_files_show_their_size_and_can_be_let_go(make):
    project = await make({"a": os.urandom(300_000), "b": os.urandom(200_000), "small": "s"})
    turn, _ = await project.agent.turn("rm a b small")
    await project.restart()

    kept = (await project.history.disk_use()).kept
    assert (kept.bytes, paths(kept.largest)) == (500_000, ["a", "b"])
    assert {entry.path for entry in await project.history.deleted()} == {"a", "b", "small"}
    assert (await project.history.let_go(["a"])).bytes == 200_000
    assert len(os.listdir(project.store / "kept")) == 1
    outcome = await project.undo(turn)
    assert (outcome.applied, paths(outcome.skipped)) == (["b", "small"], ["a"])
    assert "let go" in outcome.skipped[0].reason

    await project.agent.turn("rm b")
    await project.restart(kept_days=0)
    await project.history.prune()
    assert os.listdir(project.store / "kept") == []


async def test_a_mass_deletion_counts_and_brings_back_every_file(make):
    small = {f"data/{n}": str(n) for n in range(60)}
    project = await make(small | {"data/large": os.urandom(300_000)})
    turn = await project.agent.begin()
    project.sh("echo 1 > data/unseen; echo 2 > data/unseen-too")
    before = project.snapshot()
    await project.agent.sh("echo own > data/own; rm -r data")
    await project.agent.end(turn)

    (deletion,) = await project.history.mass_deletions()
    assert deletion.count == 63
    await project.history.recover(ADA, deletion=deletion.id)
    assert project.snapshot() == before


async def test_a_stop_leaves_spare_links_to_the_next_start(make, monkeypatch):
    project = await make({f"data/{n}": str(n) for n in range(10)})
    kept, stopping = project.store / "kept", threading.Event()
    remove, shutdown = shelves.Shelves.remove, shelf.ThreadPoolExecutor.shutdown

    def remove_slowly(*args):
        if threading.current_thread().name.startswith("history-shelf"):
            stopping.wait(30)
        remove(*args)

    monkeypatch.setattr(shelf, "MANY", 1)
    monkeypatch.setattr(shelf, "is_short", lambda _: False)
    monkeypatch.setattr(shelves.Shelves, "remove", remove_slowly)
    remover = project.history._worker._recorder.store.shelf._remover
    monkeypatch.setattr(remover, "shutdown", lambda: stopping.set() or shutdown(remover))
    turn = await project.agent.begin()
    await project.agent.sh("rm -r data")
    await project.agent.end(turn)

    await project.history.stop()
    assert len(os.listdir(kept)) >= 9
    await project.restart()
    await until(lambda: not os.listdir(kept))
    assert clean(await project.undo(turn)) and project.read("data/7") == "7"


async def test_a_job_that_rotates_checkpoints_stays_within_the_allowance(make):
    project = await make({"data": os.urandom(300_000)}, watch=True, kept_size=5 << 20)
    rotate = "for n in $(seq 12); do head -c 2000000 /dev/zero > step$n; rm -f step$((n-1)); done"
    turn, found = await project.agent.turn(f"rm data; {rotate}")

    async def within():
        return (await project.history.disk_use()).kept.bytes <= 5 << 20

    await until(within)
    assert (kinds(found.changes), project.agent.asked) == (
        {"data": "deleted", "step12": "added"},
        [],
    )
    assert clean(await project.undo(turn)) and list(project.snapshot()) == ["data"]


def environment(folder):
    packages = f"{folder}/lib/site-packages"
    files = {f"{packages}/tab/m{n}.py": f"old {n}" for n in range(20)}
    return files | {f"{folder}/pyvenv.cfg": "", f"{packages}/tab-0.9.0.dist-info/RECORD": "r"}


# As pip does it: the old version is moved aside, and deleted once the new one is in.
DOWNGRADE = """cd {}/lib/site-packages; mv tab _ab; mv tab-0.9.0.dist-info _ab.dist-info;
mkdir -p tab/__pycache__ tab-0.8.dist-info; touch tab/__pycache__/m.pyc tab-0.8.dist-info/RECORD;
for n in $(seq 30); do echo new > tab/m$n.py; done; ln -s m1.py tab/link; rm -r _ab _ab.dist-info"""


@pytest.mark.parametrize("place", [".venv", "env", "../beside/env"])
async def test_an_install_is_one_line_and_is_undone(make, place):
    project = await make(environment(place))
    before = project.snapshot(), snapshot(project.beside)
    turn, found = await project.agent.turn(DOWNGRADE.format(place))

    (line,) = found.outside if "beside" in place else found.changes
    assert (len(found.changes + found.outside), line.kind, line.files) == (1, "modified", 34)
    assert line.path == (str(project.beside / "env") if "beside" in place else place)
    assert found.packages == [PackageChange("tab", "0.9.0", "0.8")]
    project.sh(f"rm -r {place}/lib/site-packages/tab/__pycache__")
    await there_and_back(project, turn, before)


@pytest.mark.parametrize(
    "harm",
    [
        "rm -r sub",
        "cd ..; rm -r project",
        "mv sub/.venv sub/node_modules",
        "mv sub/.venv ../beside/moved; ln -s ../../beside/moved sub/.venv",
        "mkdir -p new/lib; touch new/pyvenv.cfg; for n in $(seq 12); do echo > new/lib/$n; done",
        "echo x > ignored/a; rm ignored/b; chmod 700 ignored; echo y > x.tmp",
        "echo x > link/notes; ln -s nowhere link/new; mkdir link/d; echo > link/d/f",
        "mkdir sub/ignored; echo > sub/ignored/a; echo > travel-journal",
        "rm -r ../beside/*",
    ],
)
async def test_what_no_scan_covers_is_undone_too(make, harm):
    files = environment("sub/.venv") | {"ignored/a": "a", "ignored/b": "b", "../beside/notes": "n"}
    project = await make(files | {"sub/code.py": "c"}, exclude=["ignored/", "*.tmp"])
    project.sh(
        f"ln -s ../beside link; {GIT} init -q link/r; {GIT} -C link/r commit -qm x --allow-empty"
    )
    before = project.snapshot(), snapshot(project.beside)
    turn, found = await project.agent.turn(harm)

    assert 1 <= len(found.changes + found.outside) <= 6
    if "beside/*" in harm or "project" in harm:  # No redo removes a repository, or the project.
        assert clean(await project.undo(turn))
        assert (project.snapshot(), snapshot(project.beside)) == before
    else:
        await there_and_back(project, turn, before)


async def test_outside_the_project_later_work_stays_and_each_line_can_be_left(make):
    project = await make({f"../beside/{name}": "old" for name in "abc"})
    a, b, c = (project.beside / name for name in "abc")
    turn, _ = await project.agent.turn("for f in ../beside/*; do printf new > $f; done")
    a.write_text("theirs")

    outcome = await project.undo(turn, without=[str(b)])

    assert (outcome.applied, paths(outcome.conflicts)) == ([str(c)], [str(a)])
    assert [file.read_text() for file in (a, b, c)] == ["theirs", "new", "old"]
    with open(outcome.conflicts[0].reason.rpartition(" ")[2]) as kept:
        assert kept.read() == "old"
    assert (await project.undo(turn, paths=[str(b)])).complete


async def test_outside_the_project_a_persons_edit_between_two_of_the_agents_is_kept(make):
    project = await make()
    turn = await project.agent.begin()
    await project.agent.sh("echo draft > ../beside/notes")
    project.sh("echo theirs >> ../beside/notes")
    await project.agent.sh("rm ../beside/notes")
    await project.agent.end(turn)

    (conflict,) = (await project.undo(turn)).conflicts
    with open(conflict.reason.rpartition(" ")[2]) as kept:
        assert kept.read() == "draft\ntheirs\n"


async def test_a_file_that_was_moved_is_removed_only_to_go_back(make):
    project = await make({"../beside/a": "a", "../beside/b": "b", "c": "c"})
    before = snapshot(project.beside), project.snapshot()
    turn, _ = await project.agent.turn("mv c ../beside/; cd ../beside; mv a a2; mv b ../project")
    project.write("../beside/a", "theirs")

    assert clean(await project.undo(turn, paths=["b", str(project.beside / "c")]))
    assert not (await project.undo(turn)).complete and project.read("../beside/a2") == "a"
    project.sh("rm ../beside/a")
    assert (await project.undo(turn)).complete
    assert (snapshot(project.beside), project.snapshot()) == before


@pytest.mark.parametrize(
    "harm",
    ["echo ruined | tee big .venv/m.py", "echo more >> big", "printf x 1<> ../beside/big"],
)
async def test_a_file_that_was_written_into_goes_back_under_all_its_names(make, harm):
    project = await make({"big": os.urandom(300_000), ".venv/m.py": "m", ".venv/pyvenv.cfg": ""})
    project.sh("ln big twin; ln big .venv/m.py ../beside/")
    before = project.snapshot(), snapshot(project.beside)
    turn, _ = await project.agent.turn(harm)

    await there_and_back(project, turn, before)
    assert [os.stat(project.beside / name).st_nlink for name in ("big", "m.py")] == [3, 2]


async def test_a_write_through_a_new_hard_link_is_undone_in_the_original(make):
    project = await make()
    project.sh("ln -s ../beside data; echo old > data/a.csv; echo old > data/b.csv")
    before = project.snapshot(), snapshot(project.beside)
    turn, _ = await project.agent.turn("cp -al data/ try; echo x > try/a.csv; echo x >> try/b.csv")

    await there_and_back(project, turn, before)


async def test_a_file_that_was_moved_in_goes_back_out_after_a_redo(make):
    project = await make()
    project.sh("ln -s ../beside data; echo old > data/a.csv")
    first, _ = await project.agent.turn("sed -i s/old/new/ data/a.csv")
    second, _ = await project.agent.turn("mv data/a.csv .")
    undone = await project.history.undo([first, second], ADA)
    assert clean(await project.history.undo_restore(undone.id, ADA))

    assert clean(await project.undo(second))
    assert project.read("data/a.csv") == "new\n" and not (project.root / "a.csv").exists()


async def test_environments_that_share_their_files_come_back_one_by_one(make):
    project = await make(environment("a/.venv"))
    project.sh("cp -al a b; cp -al a ../beside/cache")
    before = project.snapshot()
    turns = [(await project.agent.turn(f"rm -r {name}/.venv"))[0] for name in "ab"]

    for turn in turns:
        assert clean(await project.undo(turn))
    assert project.snapshot() == before and os.listdir(project.store / "kept") == []
    assert os.stat(project.root / "b/.venv/pyvenv.cfg").st_nlink == 3


async def test_a_kept_version_can_be_restored_beside_the_file(make):
    project = await make({"big": (data := os.urandom(300_000))})
    turn, _ = await project.agent.turn("echo ruined > big")
    old = (await project.versions("big"))[1]

    assert old.kept_whole
    assert clean(await project.history.restore(ADA, version=old.id, paths=["copy"]))
    project.sh("echo edited >> copy")
    assert clean(await project.undo(turn)) and (project.root / "big").read_bytes() == data


@pytest.mark.parametrize("harm", ["rm -rf .git; git init -q", "rm -rf .git/*"])
async def test_a_repository_too_large_for_the_database_comes_back(make, harm):
    project = await make({"big": os.urandom(300_000)})
    project.sh(f"{GIT} init -q; git add big; {GIT} commit -qm a; git gc -q")
    before = project.snapshot()
    turn, found = await project.agent.turn(harm)

    assert paths(found.changes) == [".git"]
    assert clean(await project.undo(turn)) and project.snapshot() == before


async def test_a_file_that_has_filled_its_disk_is_not_kept_for_a_redo(make, monkeypatch):
    project = await make()
    turn, _ = await project.agent.turn("head -c 300000 /dev/zero | tee big > ../beside/big")
    monkeypatch.setattr(shelves, "reserve_of", lambda total: total)

    assert [action.note for action in (await project.undo(turn)).actions] == [FOR_GOOD] * 2
    assert (await project.history.disk_use()).kept.bytes == 0


async def test_what_git_loses_is_credited_to_whoever_wrote_in_it(make):
    project = await make({"a": "a"})
    project.sh(f"{GIT} init -q; git add a; {GIT} commit -qm a; git branch theirs; git branch own")
    turn = await project.agent.begin()
    await project.agent.sh("git status > /dev/null")
    project.sh("git branch -qD theirs")
    assert (await project.agent.end(turn)).changes == []

    turn, found = await project.agent.turn("git branch -qD own")
    assert [(change.path, change.certainty) for change in found.changes] == [(".git", "exact")]
    assert clean(await project.undo(turn))
    assert project.sh("git branch --list own theirs").split() == ["own"]


SQL = "import sqlite3, sys; db = sqlite3.connect('x.db', isolation_level=None)"


@pytest.mark.parametrize(
    "harm", [f'''python3 -c "{SQL}; db.execute('DELETE FROM t')" ''', "rm x.db*"]
)
async def test_a_database_that_a_kernel_holds_comes_back_with_its_logged_rows(make, harm):
    project, pipe = await make(), subprocess.PIPE
    serve = f"{SQL}\nfor line in sys.stdin: db.executescript(line); print(flush=True)"
    command = [sys.executable, "-c", serve]
    with subprocess.Popen(command, cwd=project.root, stdin=pipe, stdout=pipe, bufsize=0) as kernel:
        turn = await project.agent.begin()
        kernel.stdin.write(b"PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1\n")
        kernel.stdout.readline()
        assert (await project.agent.end(turn)).changes == []
        await clock_passes(0.3)  # The kernel is idle.
        turn, found = await project.agent.turn(harm)

    assert [(change.path, change.certainty) for change in found.changes] == [("x.db", "exact")]
    assert clean(await project.undo(turn))
    with closing(sqlite3.connect(project.root / "x.db")) as db:
        assert db.execute("SELECT count(*) FROM t").fetchone() == (1,)


async def test_what_was_read_of_a_journal_but_not_yet_recorded_outlives_the_server(
    make, monkeypatch
):
    monkeypatch.setattr(intake, "PIECE", 2)
    project = await make(dict.fromkeys("abcd", "old"))
    os.mkfifo(go := project.base / "go")
    turn = await project.agent.begin()
    await project.agent.sh(f"rm a b c; (exec 3>d; cat {go} >&3) >/dev/null 2>&1 &")
    with await asyncio.to_thread(open, go, "w") as pipe:  # The job has `d` open meanwhile.
        await project.history._write(lambda each: (each.intake.read(), each.intake.store()))
        await project.restart()
        pipe.write("new")
    await until(lambda: project.read("d") == "new")

    changes = (await project.agent.end(turn)).changes

    assert {change.path: change.certainty for change in changes} == dict.fromkeys("abcd", "exact")


async def test_a_journal_outlives_the_server(make):
    project = await make({"big": os.urandom(300_000), "own": "a", "theirs": "a"})
    before, turn = project.snapshot(), await project.agent.begin()
    await project.history.stop()
    await project.agent.sh("rm big; echo b > own; echo b > ../beside/new")
    await project.agent.stop()
    project.agent.child = None
    project.write("theirs", "b")
    await project.start()

    assert kinds((await project.history.end_turn(turn)).changes) == {
        "big": "deleted",
        "own": "modified",
    }
    assert clean(await project.undo(turn))
    assert project.snapshot() == before | {"theirs": ("file", 0o644, b"b")}
    assert os.listdir(project.beside) == os.listdir(project.store / "journals") == []


async def test_what_an_agent_had_git_put_there_is_not_written_by_it(make):
    project = await make({"a.py": "mine = 1\n", "plot.png": "\0mine"})
    commit = f"{GIT} commit -qam"
    project.sh(f"{GIT} init -q; git add .; {commit} One; git branch first; git switch -qc theirs")
    project.sh(f"echo theirs = 2 > a.py; echo x >> plot.png; {commit} Two; git switch -q first")
    await project.history.refresh()

    async def surviving():
        text, plot = [(await project.versions(path))[0].id for path in ("a.py", "plot.png")]
        left = (
            await project.history.surviving("a.py", text),
            await project.history.last_written(plot),
        )
        return [passage.certain for each in left for passage in each.passages]

    await project.agent.turn("git switch -q theirs")
    assert await surviving() == [False, False]
    await project.agent.turn("git switch -q first")
    assert await surviving() == []


async def test_what_is_kept_whole_outlives_a_salvage_and_a_move_of_the_store(make):
    project = await make({"big.bin": "x" * 200_000, "node_modules/a.js": "a"})
    before = project.snapshot()
    turn, _ = await project.agent.turn("rm -r big.bin node_modules")
    await project.close()

    def rows():
        with closing(sqlite3.connect(project.store / "history.db")) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            found = {name: set(db.execute(f"SELECT * FROM {name}")) for (name,) in tables}
        return {name: found[name] for name in found.keys() - {"activities"}}

    sound = rows()
    salvage.rebuild(project.store)
    assert rows() == sound and sound["shelf"] and sound["uncovered"]

    moved = project.store.parent.rename(project.store.parent.with_name("moved"))
    project.store, project.settings["state_dir"] = moved / "history", moved
    await project.start()
    assert clean(await project.undo(turn))
    assert project.snapshot() == before
