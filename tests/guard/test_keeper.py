"""What the guard journals, keeps, refuses and asks about, with real programs and no server."""

import asyncio
import fcntl
import os
from pathlib import Path

import pytest

from tests.support.guarded import MB, Guarded, large, start_of

OVERWRITE = "printf gone | dd conv=notrunc status=none of="


@pytest.fixture
async def idle(tmp_path):
    guarded = Guarded(tmp_path)
    yield guarded
    await guarded.stop()


@pytest.fixture
async def guard(idle):
    return await idle.start()


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def write(path, text="old"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def text(path):
    return Path(path).read_text()


def inode(path):
    return os.stat(path).st_ino


async def test_each_change_is_kept_by_the_cheapest_means(guard):
    for name in ("appended", "overwritten", "replaced", "cut"):
        write(guard.root / name)
    data = inode(large(guard.root / "data", 100_000))

    [(begin, end)] = await guard.run("echo more >> appended")
    assert (begin.appends, begin.kept, begin.before.size, end.after.size) == (True, None, 3, 8)
    assert (begin.turn, begin.command[-21:]) == ("first", "echo more >> appended")
    [(begin, _)] = await guard.run(": > appended")  # Its start is not kept yet.
    assert text(begin.kept) == "oldmore\n"

    [(begin, end)] = await guard.run("printf new > overwritten")
    assert (text(begin.kept), text(end.kept), begin.own) == ("old", "new", False)
    [(begin, _)] = await guard.run("printf newer > overwritten")
    assert begin.kept is None
    write(guard.root / "overwritten", "a person's save")
    [(begin, _)] = await guard.run("printf newest > overwritten")
    assert text(begin.kept) == "a person's save"

    replaced = inode(guard.root / "replaced")
    changes = await guard.run("sed -i s/old/new/ replaced")
    assert [inode(begin.kept) for begin, _ in changes if begin.kept] == [replaced]
    changes = await guard.run("truncate -s 1 cut")
    assert {text(begin.kept) for begin, _ in changes if begin.kept} == {"old"}

    changes = await guard.run("touch data; chmod 600 data")
    assert {(begin.appends, begin.kept) for begin, _ in changes} == {(True, None)}
    [(begin, end)] = await guard.run("rm data")
    assert (inode(begin.kept), end.after, guard.asked) == (data, None, [])
    assert await guard.run("mkdir -p .; rm -f absent; cat cut; echo > /dev/null") == []


async def test_a_moved_folder_is_journaled_at_both_ends(guard):
    file = inode(write(guard.root / "a/inner/file"))
    write(guard.root / "a/__pycache__/file.pyc")
    changes = await guard.run("mv a b")
    ends = {os.path.relpath(b.path, guard.root): (b.before, e.after) for b, e in changes}
    assert ends.keys() == {f"{top}{rest}" for top in "ab" for rest in ("", "/inner", "/inner/file")}
    assert (ends["a/inner/file"][0].inode, ends["a/inner/file"][1]) == (file, None)
    assert (ends["b/inner/file"][0], ends["b/inner/file"][1].inode) == (None, file)
    assert guard.shelved() == []


async def test_a_large_file_is_copied_once_unless_history_has_it(guard):
    for name in ("known", "database", "slow"):
        large(guard.root / name, 9)
    guard.in_history = {"known"}
    [(begin, _)] = await guard.run(f"{OVERWRITE}known")
    assert begin.kept is None

    changes = await guard.run(f": <> database; : <> database; {OVERWRITE}database")
    assert len({inode(begin.kept) for begin, _ in changes}) == 1
    assert len(guard.shelved()) == len(changes) == 3
    assert start_of(changes[2][0].kept) == b"precious"
    [(begin, _)] = await guard.run(f"{OVERWRITE}database")
    assert begin.kept is None

    guard.in_history = {"stall"}
    [(begin, _)] = await guard.run(": > slow")
    assert (start_of(begin.kept), os.stat(begin.kept).st_size) == (b"precious", 9 * MB)


async def test_a_link_is_no_copy_while_the_file_can_change(guard):
    os.link(large(guard.root / "twin", 9), guard.root / "other")
    [(begin, _)] = await guard.run("rm twin")
    assert inode(begin.kept) != inode(guard.root / "other")
    with open(large(guard.root / "written", 9), "r+b") as writer:
        [(begin, _)] = await guard.run("rm written")
        writer.write(b"too late")
    assert start_of(begin.kept) == b"precious"

    os.link(write(guard.root / "small"), cached := guard.scratch / "cached")
    [(begin, _)] = await guard.run("rm small")
    assert inode(begin.kept) == inode(cached)
    await guard.run(f"printf new > {cached}")
    assert (text(begin.kept), text(cached)) == ("old", "new")
    assert os.stat(begin.kept).st_mtime_ns == begin.before.mtime


async def test_what_the_turn_made_never_holds_a_call_up(guard):
    changes = await guard.run(
        "for n in 1 2; do truncate -s 50M $TMPDIR/new; mv $TMPDIR/new last; done; "
        f"{OVERWRITE}last; : > last; echo > small; rm small; "
        "exec 3> open; truncate -s 50M open; mv open moved; echo >&3; rm moved"
    )
    [rotated] = [begin for begin, _ in changes if begin.kept]
    assert (rotated.own, rotated.before.size, guard.asked) == (True, 50 * MB, [])

    await guard.run("truncate -s 50M last")
    await guard.link.begin_turn("second")
    guard.answers = ["refused"]
    assert (await guard.attempt(": > last"))[0] == 1
    assert [(loss.turn, loss.cause) for loss in guard.asked] == [("second", "large")]


async def test_a_person_decides_where_there_can_be_no_copy(guard):
    a, b, c, d, e, f = (large(guard.root / name, 50) for name in "abcdef")
    guard.answers = ["file", "refused"]
    code, output = await guard.attempt(": > a; : > b; : > c")
    assert [(loss.path, loss.size, loss.action) for loss in guard.asked] == [
        (str(file), 50 * MB, "overwrite") for file in (a, b)
    ]
    assert guard.asked[0].command.endswith(": > a; : > b; : > c")
    assert (code, output.count("A person has refused this")) == (1, 2)
    assert [file.stat().st_size for file in (a, b, c)] == [0, 50 * MB, 50 * MB]

    guard.answers = ["command"]
    await guard.run(": > b & : > c & : > d; wait")
    assert (len(guard.asked), [file.stat().st_size for file in (b, c, d)]) == (3, [0, 0, 0])

    guard.answers = ["unasked"]
    code, output = await guard.attempt(": > e")
    assert "too large to copy" in output and "Never ask" in output and "Permission denied" in output

    waiting = asyncio.create_task(guard.attempt("echo $$ > $TMPDIR/pid; : > f"))
    await until(lambda: len(guard.asked) == 5)
    os.kill(int(text(guard.scratch / "pid")), 9)
    await waiting
    await until(lambda: guard.withdrawn)
    assert start_of(e) == start_of(f) == b"precious"

    write(guard.root / "unreadable").chmod(0o200)
    large(guard.root / "read-only", 50).chmod(0o400)
    guard.answers = ["refused"]
    await guard.attempt(": > read-only; : > unreadable")
    assert [loss.cause for loss in guard.asked[5:]] == ["unreadable"]


async def test_our_state_is_out_of_reach(guard):
    database = write(guard.state / "store/sessions.db")
    for command in (
        f"rm -rf {guard.home}",
        f"mv {guard.home}/data {guard.home}/moved",
        f"mv {guard.state} $TMPDIR",
        f"echo > {database}",
        f"chmod 0 {guard.history}",
        f"ln -s {guard.history} link; echo > link/new",
    ):
        code, output = await guard.attempt(command)
        assert code and f"{guard.state} holds Jupyter's record" in output, command
    assert text(database) == "old" and guard.paths(guard.news()) >= {"link"}
    assert await guard.run(f"mkdir -p {guard.outbox}; echo > {guard.outbox}/report") == []

    write(guard.root / "mine")
    [(begin, _)] = await guard.run(f"mv mine {guard.outbox}")
    await guard.run(f"echo > {guard.outbox}/mine")
    assert text(begin.kept) == "old"


async def test_scratch_is_left_alone_until_a_persons_file_goes_there(idle):
    write(idle.home / ".claude/CLAUDE.md")
    guard = await idle.start()
    assert guard.paths(await guard.run("rm -r ~/.claude")) == {"../home/.claude/CLAUDE.md"}
    noise = "$TMPDIR/a ~/.cache/a ~/.python_history-1.tmp ~/.codex/a __pycache__/a"
    folders = "~/.cache ~/.codex __pycache__"
    assert await guard.run(f"mkdir {folders}; touch {noise}; mv $TMPDIR/a $TMPDIR/b") == []
    changes = await guard.run("mkdir .git .venv ../beside; touch ~/.bashrc")
    assert guard.paths(changes) == {".git", ".venv", "../beside", "../home/.bashrc"}
    assert guard.paths(await guard.run("touch own; mv own $TMPDIR; rm $TMPDIR/own")) == {"own"}

    write(guard.root / "data/file")
    changes = await guard.run("mkdir $TMPDIR/box; mv data $TMPDIR/box; mv $TMPDIR/{box,bin}")
    assert {"data/file", "../tmp/box/data/file", "../tmp/bin/data/file"} <= guard.paths(changes)
    changes = await guard.run("rm -r $TMPDIR/bin")
    assert [text(begin.kept) for begin, _ in changes if begin.kept] == ["old"]


async def test_credentials_are_never_kept_and_not_destroyed_unasked(guard):
    key, sign_in = write(guard.home / ".ssh/key"), write(guard.home / ".codex/auth.json")
    write(guard.root / "node_modules/package/.npmrc")
    write(guard.home / ".ssh/known_hosts")
    harmless = "echo > ~/.ssh/new; rm ~/.ssh/{new,known_hosts}; printf er >> ~/.ssh/key"
    assert await guard.run(f"{harmless}; (exec -a codex sh -c 'printf new > {sign_in}')") == []
    assert guard.asked == []

    for command in (f"rm {key}", f"echo > {key}", "mv ~/.ssh old", f"rm {sign_in}"):
        guard.answers = ["refused"]
        assert (await guard.attempt(command))[0]
    assert [loss.action for loss in guard.asked] == ["delete", "overwrite", "move", "delete"]
    assert (text(key), text(sign_in)) == ("older", "new")

    guard.answers = ["file", "file"]
    assert await guard.run(f"mv {key} key; rm key") == []
    assert (guard.shelved(), key.exists()) == ([], False)
    assert len(await guard.run("rm node_modules/package/.npmrc")) == 1


async def test_a_file_on_another_disk_is_kept_there(idle):
    guard = await idle.start(disk=(idle.root, "16m"))
    root = guard.inside(guard.root)
    (root / "data").write_bytes(b"precious" * MB + b"!")
    (root / "more").write_bytes(b"precious")
    [(begin, _)] = await guard.run(f"{OVERWRITE}data")  # Its own disk has no room for a copy.
    assert begin.kept.startswith(str(guard.history))
    [(begin, _)] = await guard.run("rm more")
    assert begin.kept.startswith(f"{guard.root}/.~jupyter-agents-kept")

    code, output = await guard.attempt("find . -mindepth 1 -delete")
    assert (code, output.count("keeps deleted files")) == (0, 1), output
    assert start_of(guard.inside(begin.kept)) == b"precious"


async def test_a_full_disk_loses_nothing(idle):
    guard = await idle.start(disk=(idle.history, "4m"))
    write(guard.root / "small")
    large(guard.root / "medium", 1)
    with pytest.raises(OSError), open(guard.inside(guard.history / "filler"), "wb", 0) as filler:
        while True:
            filler.write(bytes(MB))
    [(begin, _)] = await guard.run("rm small")  # The journal had room set aside.
    assert text(begin.kept) == "old"

    await guard.attempt(f"mkdir -p {'/'.join(['x' * 200] * 15)}/{{1..400}}")
    assert "journal cannot be written" in guard.link.fault
    guard.answers = ["refused"]
    assert (await guard.attempt("echo > new; rm new medium"))[0] == 1
    assert [(loss.path, loss.cause) for loss in guard.asked] == [
        (str(guard.root / "medium"), "journal")
    ]

    guard.inside(guard.history / "filler").unlink()
    changes = await guard.run("rm ./medium")
    assert (start_of(changes[-1][0].kept), guard.link.fault) == (b"precious", None)


async def test_the_journal_goes_on_in_a_new_file_and_only_that_is_locked(guard):
    deep = guard.root.joinpath("a", *["x" * 200] * 15)
    for number in range(700):
        write(deep / str(number))
    assert len(await guard.run("mv a b; rmdir b || mkdir c")) == 2 * 716 + 2

    def is_locked(path):
        with open(path) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    assert [is_locked(file) for file in sorted(guard.history.glob("journals/*"))] == [False, True]
