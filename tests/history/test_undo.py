"""Undo takes back one turn, exactly, and keeps whatever happened since."""

import json
import os
import socket
from unittest import mock

import msgspec
import pytest

from jupyter_agents.core.errors import Conflict, Invalid, Missing
from jupyter_agents.history.changes import review_marks
from tests.history.project import ADA, clean, clock_passes, numbered, paths


async def test_shell_commands_on_ignored_data_are_undone_to_the_byte(make_project):
    project = await make_project(
        {
            ".gitignore": "data/\n",
            "train.py": "rate = 0.1\n",
            "notes.md": "notes\n",
            "data/raw/a.bin": os.urandom(300_000),
            "data/raw/b.csv": "1,2\n",
        }
    )
    project.sh("mkdir data/empty; chmod 750 data/raw; ln -s train.py main.py; chmod 755 train.py")
    before = project.snapshot()
    turn = await project.run(
        "sed s/0.1/0.5/ train.py > t; mv t train.py; mv notes.md NOTES; rm -r data main.py;"
        "mkdir -p out/deep; echo x > out/deep/x"
    )
    after = project.snapshot()

    changes = {c.path: c for c in (await project.history.end_turn(turn)).changes}
    assert {path: change.kind for path, change in changes.items()} == {
        "NOTES": "added",
        "notes.md": "deleted",
        "train.py": "modified",
        "main.py": "deleted",
        "data/empty": "deleted",
        "data/raw/a.bin": "deleted",
        "data/raw/b.csv": "deleted",
        "out/deep/x": "added",
    }
    assert changes["NOTES"].renamed_from == "notes.md"
    assert (changes["train.py"].added, changes["train.py"].removed) == (1, 1)

    preview = await project.undo(turn, preview=True)
    assert project.snapshot() == after
    outcome = await project.undo(turn)
    assert clean(outcome)
    assert outcome.applied == preview.applied == sorted(changes)
    assert project.snapshot() == before

    assert clean(await project.history.undo_restore(outcome.id, ADA))
    assert project.snapshot() == after


async def test_odd_files_come_back_and_the_one_failure_is_named(ordinary_user, make_project):
    odd = {"dos.txt": b"a\r\nb\r\n", "latin.txt": b"caf\xe9\n", "bare.txt": b"no newline"}
    project = await make_project(odd | {"locked/f.txt": "old"})
    turn = await project.run("for f in *.txt locked/f.txt; do echo new > $f; done")
    project.sh("chmod 555 locked")

    outcome = await project.undo(turn)

    assert outcome.applied == sorted(odd)
    assert {name: (project.root / name).read_bytes() for name in odd} == odd
    assert paths(outcome.failed) == ["locked/f.txt"]
    assert "Permission denied" in outcome.failed[0].reason
    project.sh("chmod 755 locked")
    assert (await project.undo(turn)).applied == ["locked/f.txt"]


async def test_permissions_that_an_agent_took_away_come_back(ordinary_user, make_project):
    project = await make_project({"a/x": "x", "b/y": "y", "c": "c", "d/z": "z"})
    project.sh("chmod 555 d")
    before = project.snapshot()
    turn = await project.run(
        "echo more > a/x; chmod 500 a; chmod 000 b c; chmod 755 d; rm -r d;"
        "mkdir e; echo e > e/e; chmod 500 e"
    )
    assert sorted(paths((await project.history.end_turn(turn)).unprotected)) == ["b", "c"]
    assert clean(await project.undo(turn))
    assert project.snapshot() == before


async def test_later_edits_of_other_lines_stay(make_project):
    project = await make_project({"f.txt": numbered(6)})
    turn = await project.agent_writes("f.txt", numbered(6).replace("line 2", "agent"))
    await project.save("f.txt", project.read("f.txt").replace("line 3", "mine"))
    project.sh("chmod 600 f.txt")

    outcome = await project.undo(turn)

    assert [action.action for action in outcome.actions] == ["merge"]
    assert project.snapshot()["f.txt"][1:] == (
        0o600,
        numbered(6).replace("line 3", "mine").encode(),
    )


async def test_a_persons_edit_between_two_writes_of_the_turn_stays(make_project):
    project = await make_project({"f.txt": numbered(9)})
    async with project.turn() as turn:
        project.edit("f.txt", "line 1", "first")
        await project.save("f.txt", project.read("f.txt").replace("line 4", "mine"))
        project.edit("f.txt", "line 7", "second")

    diff = await project.history.turn_diff([turn], "f.txt")
    assert [hunk.after_start for hunk in diff.hunks] == [1, 7]
    assert clean(await project.undo(turn))
    assert project.read("f.txt") == numbered(9).replace("line 4", "mine")


async def test_an_edit_is_undone_in_a_file_that_was_renamed_since(make_project):
    project = await make_project({"old.txt": numbered(3)})
    turn = await project.agent_writes("old.txt", numbered(4))
    project.sh("mv old.txt new.txt")
    outcome = await project.undo(turn)
    assert outcome.applied == ["new.txt"]
    assert project.read("new.txt") == numbered(3)
    await project.history.undo_restore(outcome.id, ADA)
    assert (await project.history.marks([turn])).undone == []


async def test_undoing_twice_is_harmless_and_redo_can_be_undone(make_project):
    project = await make_project({"f.txt": "x\nx\n"})
    turn = await project.run("echo x >> f.txt; echo new > new.txt")
    undone = await project.undo(turn)
    assert paths((await project.history.marks([turn])).undone) == ["f.txt", "new.txt"]
    await project.save("new.txt", "new\n")

    again = await project.undo(turn)
    assert (again.applied, paths(again.skipped)) == ([], ["f.txt", "new.txt"])
    assert project.read("new.txt") == "new\n"

    redone = await project.history.undo_restore(undone.id, ADA)
    assert project.read("f.txt") == "x\nx\nx\n"
    assert (await project.history.marks([turn])).undone == []
    assert (await project.history.undo_restore(undone.id, ADA)).applied == []
    assert (await project.history.get_restore(redone.id)).turns == [turn]
    await project.history.undo_restore(redone.id, ADA)
    assert project.read("f.txt") == "x\nx\n"


async def test_all_turns_back_to_one_are_a_single_restore(make_project):
    project = await make_project({"f.txt": "0\n"})
    turns = [await project.run(f"echo {n} > f.txt; echo {n} > {n}.txt") for n in (1, 2, 3)]
    assert paths((await project.undo(turns[0], preview=True)).conflicts) == ["f.txt"]
    await project.undo(turns[2])

    outcome = await project.undo(*reversed(turns), "a turn that never began")

    assert not outcome.conflicts
    assert (os.listdir(project.root), project.read("f.txt")) == (["f.txt"], "0\n")
    await project.history.undo_restore(outcome.id, ADA)
    assert project.read("f.txt") == "2\n"


async def test_only_some_files_and_hunks_are_rejected(make_project):
    project = await make_project({"f.txt": numbered(9)})
    async with project.turn() as turn:
        for number in (1, 4, 7):
            project.edit("f.txt", f"line {number}", f"agent {number}")
        project.write("new/a", "a")
        project.write("other", "b")
    history = project.history
    first, second, third = (h.id for h in (await history.turn_diff([turn], "f.txt")).hunks)

    some = await project.undo(turn, paths=["new/a"], parts={"f.txt": [second]})
    await history.keep([turn], ["other"], parts={"f.txt": [first]})

    assert sorted(os.listdir(project.root)) == ["f.txt", "other"]
    assert [n for n in (1, 4, 7) if f"agent {n}" in project.read("f.txt")] == [1, 7]
    await project.restart()
    review = {change.path: change for change in await project.history.review([turn])}
    assert (review["f.txt"].undone.parts, review["f.txt"].kept.parts) == ([second], [first])
    assert review["new/a"].undone.whole and review["other"].kept.whole
    with pytest.raises(Invalid, match="no such hunk"):
        await project.undo(turn, parts={"f.txt": ["nonsense"]})

    await project.undo(turn, parts={"f.txt": [first, third]})
    assert project.read("f.txt") == numbered(9)
    assert (await project.history.marks([turn])).undone[0].whole
    assert (await project.history.keep([turn], kept=False)).kept == []

    await project.history.undo_restore(some.id, ADA)
    (mark,) = (await project.history.marks([turn])).undone
    assert (mark.whole, set(mark.parts)) == (False, {first, third})
    assert project.read("f.txt") == numbered(9).replace("line 4", "agent 4")


async def test_a_conflict_leaves_the_file_alone_until_someone_resolves_it(make_project):
    project = await make_project({"f.txt": b"caf\xe9\nrate = 1\n"})
    turn = await project.agent_writes("f.txt", b"caf\xe9\nrate = 2\n")
    await project.save("f.txt", b"caf\xe9\nrate = 3\n")
    before = project.snapshot()

    outcome = await project.undo(turn)
    assert "line 2" in outcome.conflicts[0].reason
    assert project.snapshot() == before

    view = await project.history.conflict([turn], "f.txt")
    assert [text[-2] for text in (view.undone, view.base, view.current)] == ["1", "2", "3"]
    await project.save("f.txt", b"caf\xe9\nrate = 4\n")
    with pytest.raises(Conflict, match="has changed since"):
        await project.history.resolve([turn], "f.txt", ADA, view.version, text=view.undone)

    view = await project.history.conflict([turn], "f.txt")
    await project.save("f.txt", b"th\xe9\ncaf\xe9\nrate = 4\n")  # This is no obstacle, and stays.
    resolved = await project.history.resolve([turn], "f.txt", ADA, view.version, text=view.undone)
    assert (project.root / "f.txt").read_bytes() == b"th\xe9\ncaf\xe9\nrate = 1\n"
    await project.history.undo_restore(resolved.id, ADA)
    assert (project.root / "f.txt").read_bytes() == b"th\xe9\ncaf\xe9\nrate = 4\n"


async def test_work_in_a_file_or_folder_that_the_agent_made_is_not_deleted(make_project):
    project = await make_project()
    turn = await project.run("mkdir a b; echo 1 > a/x; echo 2 > b/y; mkdir b/__pycache__")
    await project.save("a/mine", "mine")
    await project.save("a/x", "1\nmore\n")
    project.write("b/__pycache__/y.pyc", "cache")
    outcome = await project.undo(turn)
    assert (outcome.applied, paths(outcome.conflicts)) == (["b/y"], ["a/x"])
    assert sorted(project.snapshot()) == ["a", "a/mine", "a/x"]


async def test_files_folders_and_links_swap_places(make_project):
    project = await make_project({"file": "f", "folder/inner/x": "x", "third/y": "y"})
    project.sh("ln -s file link")
    before = project.snapshot()
    turn = await project.run(
        "rm -r file folder link third; mkdir -p file/a link; echo 1 > file/a/b; echo 2 > folder;"
        "ln -s file third"
    )
    after = project.snapshot()
    outcome = await project.undo(turn)
    assert clean(outcome) and project.snapshot() == before
    assert clean(await project.history.undo_restore(outcome.id, ADA))
    assert project.snapshot() == after


async def test_nothing_is_written_through_a_link(make_project):
    project = await make_project({"data/x": "x", "f": "f"})
    outside = project.base / "outside"
    outside.mkdir()
    (outside / "f").write_text("theirs")
    turn = await project.run("rm data/x; rm f; ln -s ../outside/f f")
    project.sh("rmdir data; ln -s ../outside data")

    outcome = await project.undo(turn)

    assert (outcome.applied, paths(outcome.conflicts)) == (["f"], ["data/x"])
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("f", "theirs")]
    assert paths(await project.history.unprotected()) == ["data"]


async def test_names_that_are_not_utf8_survive_json_and_are_undone(make_project):
    project = await make_project(watch=True)
    names = [os.fsdecode(b"caf\xe9/r\xe9sum\xe9"), "caf\uefe9", "naïve\n'\\"]
    try:
        for name in names:
            project.write(name, ascii(name))
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    before = project.snapshot()
    turn = await project.run("rm -r ./*")

    sent = json.loads(msgspec.json.encode(await project.history.end_turn(turn)))
    outcome = await project.undo(turn, paths=[change["path"] for change in sent["changes"]])

    assert clean(outcome) and len(outcome.applied) == 3
    assert project.snapshot() == before
    project.write("later", "still watched")
    await project.recorded("later", "still watched")


async def test_pipes_and_sockets_are_listed_and_hang_nothing(make_project, monkeypatch):
    project = await make_project({"f": "f"})
    monkeypatch.chdir(project.root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        turn = await project.run("mkfifo pipe .agentsignore; echo g > f")
        assert paths(await project.history.unprotected()) == [".agentsignore", "pipe", "socket"]
        assert (await project.undo(turn)).applied == ["f"]


async def test_a_deleted_project_folder_comes_back(make_project):
    project = await make_project({"a/b": "b", "c": "c", "d": "d"}, watch=True)
    before = project.snapshot()
    turn = await project.run('rm -r "$PWD"')
    assert "is gone" in project.history.status().reason
    assert clean(await project.undo(turn))
    assert project.snapshot() == before
    project.write("a/b", "watched again")
    await project.recorded("a/b", "watched again")
    assert project.history.status().state == "ready"


async def test_nothing_is_written_through_a_link_that_took_the_projects_place(make_project):
    project = await make_project({"f": "f"})
    turn = await project.run("cd ..; rm -r project; mkdir elsewhere; ln -s elsewhere project")
    assert paths((await project.undo(turn)).failed) == ["f"]
    assert os.listdir(project.base / "elsewhere") == []


async def test_bad_requests_name_their_cause_and_change_nothing(make_project):
    project = await make_project({"f": "f"})
    history, turn = project.history, await project.begin()
    project.write("f", "g")
    for error, cause, request in [
        (Conflict, "still running", lambda: project.undo(turn)),
        (Missing, "no record", lambda: project.undo("other")),
        (Invalid, "at least one", project.undo),
        (Invalid, "outside", lambda: project.undo(turn, paths=["../f"])),
        (Invalid, "usable", lambda: history.versions("\ud800")),
        (Missing, "no version", lambda: history.version("9" * 30)),
        (Missing, "no version", lambda: history.content("²")),
        (Missing, "no checkpoint", lambda: history.restore(ADA, checkpoint="77")),
        (Missing, "no restore", lambda: history.undo_restore("1", ADA)),
        (Missing, "no deletion", lambda: history.recover(ADA, deletion="1")),
        (Invalid, "either", lambda: history.restore(ADA)),
        (Invalid, "excluded", lambda: history.restore(ADA, version="1", paths=[".ssh/f"])),
        (Invalid, "author", lambda: history.timeline("martians")),
        (Invalid, "limit", lambda: history.timeline(limit=0)),
        (Invalid, "label", lambda: history.checkpoint("x" * 5000, ADA)),
    ]:
        with pytest.raises(error, match=cause):
            await request()
    history.name_paths(turn, ["x" * 300, "x/" * 2000])
    await history.refresh()
    assert (project.read("f"), history.status().state) == ("g", "ready")


async def test_a_moved_file_stays_when_it_cannot_go_back(make_project):
    project = await make_project({"a": "results", "b": "notes", "c": "old", "data/d": "data"})
    turn = await project.run("mv a moved; mv b c; mv data kept")
    await project.save("a", "a new file")
    await project.save("b", "another")
    await project.save("data", "no longer a folder")
    before = project.snapshot()

    outcome = await project.undo(turn)

    assert project.snapshot() == before
    assert paths(outcome.skipped) == ["c", "kept/d", "moved"]
    assert "moved here from a" in outcome.skipped[-1].reason
    project.sh("rm a b data")
    assert clean(await project.undo(turn))
    assert sorted(project.snapshot()) == ["a", "b", "c", "data", "data/d"]


async def test_a_move_is_skipped_whole_when_half_of_it_is_ambiguous(make_project):
    project = await make_project({"a": "results"})
    async with project.turn() as turn:
        project.history.note_busy("kernel", "A kernel was busy")
        project.history.note_busy("kernel", None)
        await clock_passes(0.05)
        project.sh("mv a b")

    outcome = await project.undo(turn)

    assert list(project.snapshot()) == ["b"]
    assert [(each.path, each.ambiguous) for each in outcome.skipped] == [("a", True), ("b", True)]
    assert clean(await project.undo(turn, also=["a", "b"]))
    assert list(project.snapshot()) == ["a"]


async def test_choosing_only_the_new_name_of_a_moved_file_moves_it_back(make_project):
    project = await make_project({"draft.txt": "the only copy", "other": "1"})
    turn = await project.run("mkdir old; mv draft.txt old/; echo 2 > other")

    await project.history.undo([turn], ADA, ["old/draft.txt"])

    assert (project.read("draft.txt"), project.read("other")) == ("the only copy", "2\n")
    assert not (project.root / "old").exists()


async def test_the_marks_of_many_turns_are_read_once_for_all(make_project):
    project = await make_project({"a.txt": "a\n"})
    turns = [await project.run(f"echo {name} > {name}.txt") for name in "bcd"]
    await project.history.undo(turns[::2], ADA)

    with mock.patch.object(review_marks, "undone", wraps=review_marks.undone) as reading:
        undone = await project.history.effects(None, turns)

    assert [sorted(undone[turn].paths) for turn in turns] == [["b.txt"], [], ["d.txt"]]
    assert reading.call_count == 1


async def test_an_undo_of_chosen_files_is_labelled_as_partial(make_project):
    project = await make_project({"a.txt": "a\n"})
    turn = await project.run("echo b > b.txt; echo c > c.txt")

    outcomes = [await project.history.undo([turn], ADA, chosen) for chosen in (["b.txt"], None)]

    labels = [(await project.history.get_restore(each.id)).label for each in outcomes]
    assert labels == ["Undid part of a turn", "Undid a turn"]
