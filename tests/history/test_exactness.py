"""Times and hard links come back, and renames are followed."""

import os

import pytest

from jupyter_agents.content import lines
from jupyter_agents.core.errors import Conflict
from jupyter_agents.history.observe.captures import Capture
from jupyter_agents.history.store.rows import NOBODY
from jupyter_agents.history.store.states import ABSENT
from tests.history.project import ADA, clean, clock_passes, numbered, paths

LONG_AGO = 1_500_000_000_123_456_789


def files(project):
    return {path: entry[2].decode() for path, entry in project.snapshot().items() if entry[2]}


async def test_a_deleted_or_moved_file_has_its_time_and_an_edited_one_a_new_time(make_project):
    project = await make_project({"d/gone": "1", "moved": "2", "edited": "3"})
    for path in files(project):
        os.utime(project.root / path, ns=(LONG_AGO, LONG_AGO))
    await project.undo(await project.run("rm -r d; mv moved there; echo 4 > edited"))
    old = {path: (project.root / path).stat().st_mtime_ns == LONG_AGO for path in files(project)}
    assert old == {"d/gone": True, "moved": True, "edited": False}


@pytest.mark.parametrize(
    "script", ["echo 2 > a", "rm a", "rm -r a d", "sed -i s/1/2/ a", "mv a c; echo 2 > d/b"]
)
@pytest.mark.parametrize("outside", [False, True])
async def test_hard_links_stay_one_file(make_project, script, outside):
    project = await make_project({"a": "1"})
    project.sh("mkdir d; ln a d/b" + "; ln a ../outside" * outside)
    turn, names = await project.run(script), ["a", "d/b"]
    after = project.snapshot()

    outcome = await project.undo(turn)

    names += ["../outside"] * (outside and script != "rm -r a d")
    assert clean(outcome) and files(project) == {"a": "1", "d/b": "1"}
    assert len({(project.root / name).stat().st_ino for name in names}) == 1
    assert clean(await project.history.undo_restore(outcome.id, ADA))
    assert project.snapshot() == after


@pytest.mark.parametrize("watch", [False, True])
async def test_a_turn_is_undone_in_a_folder_that_was_renamed_since(make_project, watch):
    project = await make_project({"e/data/a.csv": "1,2", "e/script.py": "old"}, watch=watch)
    turn = await project.run("cd e; rm data/a.csv; echo new > script.py; echo x > new.txt; mkdir o")
    project.sh("mv e f")
    await project.history.refresh()
    project.sh("mv f g")
    after = project.snapshot()

    outcome = await project.undo(turn)

    assert clean(outcome)
    assert sorted(project.snapshot()) == ["g", "g/data", "g/data/a.csv", "g/script.py"]
    assert all(file.undone.whole for file in await project.history.review([turn]))
    assert clean(await project.history.undo_restore(outcome.id, ADA))
    assert project.snapshot() == after
    assert (await project.history.marks([turn])).undone == []


async def test_a_file_comes_back_into_its_emptied_folder_under_that_folders_new_name(make_project):
    project = await make_project({"e/a": "1"})
    turn = await project.run("rm e/a")
    project.sh("mv e f")
    await project.undo(turn)
    assert files(project) == {"f/a": "1"}


async def test_a_moved_file_goes_back_with_the_persons_edit(make_project):
    project = await make_project({"a.py": numbered(9), "blob": b"\0one"})
    async with project.turn() as turn:
        for script in ("mv a.py b.py; mv blob data", "mkdir d; mv b.py d/c.py", "sed -i 1d d/c.py"):
            project.sh(script)
            await project.history.refresh()
    await project.save("d/c.py", project.read("d/c.py") + "mine\n")
    await project.save("data", b"\0two")
    after = project.snapshot()

    outcome = await project.undo(turn)

    assert clean(outcome) and files(project) == {"a.py": numbered(9) + "mine\n", "blob": "\0two"}
    assert clean(await project.history.undo_restore(outcome.id, ADA))
    assert project.snapshot() == after


async def test_a_name_that_a_person_gave_to_a_moved_file_stays(make_project):
    project = await make_project({"a": "1"})
    turn = await project.run("mv a b")
    project.sh("mv b mine")
    assert clean(await project.undo(turn)) and files(project) == {"mine": "1"}


async def test_several_turns_are_undone_through_their_own_renames(make_project):
    project = await make_project({"d/a": numbered(9), "d/x": "x"})
    scripts = ["sed -i 1d d/a; rm d/x", "mv d e", "sed -i 3d e/a"]
    turns = [await project.run(script) for script in scripts]
    await project.save("e/a", project.read("e/a") + "mine\n")
    assert clean(await project.undo(*turns))
    assert files(project) == {"d/a": numbered(9) + "mine\n", "d/x": "x"}


@pytest.mark.parametrize("other", ["another\n", numbered(6)])
async def test_another_file_under_the_old_name_is_not_taken_for_the_turns(make_project, other):
    project = await make_project({"untitled": numbered(5)})
    turn = await project.agent_writes("untitled", numbered(6))
    project.sh("mv untitled named")
    await project.history.refresh()
    await project.save("untitled", other)

    assert [each.path for each in await project.history.turns_in("named")] == ["untitled"]
    assert await project.history.turns_in("untitled") == []
    await project.undo(turn)
    assert files(project) == {"named": numbered(5), "untitled": other}


async def test_an_editors_backup_is_not_taken_for_the_file(make_project):
    project = await make_project({"f": numbered(5)})
    turn = await project.agent_writes("f", numbered(6))
    project.sh("mv f f~")
    await project.history.refresh()
    project.write("f", "mine\n" + numbered(6))
    await project.undo(turn)
    assert files(project) == {"f": "mine\n" + numbered(5), "f~": numbered(6)}


@pytest.mark.parametrize("away", ["mv project away", "mv project away; mkdir project"])
async def test_an_undo_is_refused_while_the_project_is_away(make_project, away):
    project = await make_project({"old": "1", "gone": "2"})
    before, turn = project.snapshot(), await project.run("echo 2 > old; echo 3 > new; rm gone")
    project.sh(f"cd ..; {away}")
    with pytest.raises(Conflict, match="is not there"):
        await project.undo(turn)
    os.rename(project.base / "away", project.root)
    assert clean(await project.undo(turn)) and project.snapshot() == before


async def test_a_file_that_was_away_is_not_undone_once_it_is_back(make_project):
    project = await make_project({"d/f": "1", "g": "2"})
    turn = await project.run("echo 2 > d/new")
    project.sh("mv d ..")
    assert (await project.undo(turn)).complete
    project.sh("mv ../d .")
    assert (await project.undo(turn)).applied == ["d/new"]


async def test_jupyters_checkpoints_do_not_keep_an_agents_folder(make_project):
    project = await make_project({"f": "1"})
    turn = await project.run("mkdir out; echo {} > out/a.ipynb")
    project.write("out/.ipynb_checkpoints/a-checkpoint.ipynb", "{}")
    assert clean(await project.undo(turn)) and list(project.snapshot()) == ["f"]


async def test_a_deleted_folders_own_version_brings_its_files(make_project):
    project = await make_project({"d/long ago": "0", "d/a": "1", "d/e/b": "2", "d-x": "3"})
    await project.run("rm 'd/long ago'")
    await project.run("rm -r d")
    version = (await project.versions("d"))[-1].id
    outcome = await project.history.restore(ADA, version=version, paths=["d"])
    assert outcome.applied == ["d/a", "d/e/b"]
    entries = (await project.history.timeline(folder="d/e")).entries
    assert [(e.kind, e.paths) for e in entries] == [("restore", ["d/e/b"]), ("turn", ["d/e/b"])]


async def test_unticked_paths_are_left_by_undo_restore_and_redo(make_project):
    project = await make_project({"a": "1", "d/b": "1", "m": "moved"})
    checkpoint = await project.history.checkpoint("", ADA)
    turn = await project.run("printf 2 | tee a d/b; mkdir n; printf 2 | tee n/x n/y; mv m there")

    outcome = await project.undo(turn, without=["d", "n/x", "m"])
    assert outcome.complete and not outcome.skipped
    assert files(project) == {"a": "1", "d/b": "2", "n/x": "2", "there": "moved"}
    await project.history.undo_restore(outcome.id, ADA, without=["a"])
    assert paths((await project.history.marks([turn])).undone) == ["a"]
    await project.history.restore(ADA, checkpoint, without=["n/y"])
    assert files(project) == {"a": "1", "d/b": "1", "n/y": "2", "m": "moved"}


async def test_files_that_format_1_recorded_get_their_times_without_being_read(make_project):
    project = await make_project({"f": "1"})
    os.utime(project.root / "f", ns=(LONG_AGO, LONG_AGO))
    await clock_passes(0.05)
    await project.history.refresh()
    await project.history._write(
        lambda r: r.store._db.connection.execute("UPDATE versions SET mtime = NULL")
    )
    await project.restart()
    await project.undo(await project.run("rm f"))
    assert (project.root / "f").stat().st_mtime_ns == LONG_AGO


@pytest.mark.parametrize("resolved", [False, True])
async def test_hard_links_stay_one_file_through_a_merge(make_project, resolved):
    project = await make_project({"a": numbered(5)})
    project.sh("ln a b; ln a ../outside")
    turn = await project.run("echo agent >> a")
    project.write("a", "mine\n" + project.read("a"))
    if resolved:
        view = await project.history.conflict([turn], "a")
        await project.history.resolve([turn], "a", ADA, view.version, text="mine\n" + numbered(5))
    else:
        assert clean(await project.undo(turn))
    assert {project.read(name) for name in ("a", "b", "../outside")} == {"mine\n" + numbered(5)}
    assert (project.root / "a").stat().st_nlink == 3


async def test_a_merge_is_not_written_through_a_link_that_the_turn_made(make_project):
    project = await make_project({"a": "ours\n" + numbered(5), "../theirs": numbered(5)})
    turn = await project.run("ln -f ../theirs a")
    project.sh("echo mine >> a")
    assert clean(await project.undo(turn))
    assert project.read("../theirs") == numbered(5) + "mine\n"


@pytest.mark.parametrize(
    ("moves", "a", "b"), [("mv a t; mv b a; mv t b", "b", "a"), ("mv a c; mv b a", "c", "a")]
)
async def test_renames_that_leave_no_path_empty_are_followed(make_project, moves, a, b):
    other = numbered(5).upper()
    project = await make_project({"a": numbered(5), "b": other})
    turn = await project.run("sed -i 1d a")
    project.sh(moves)
    assert clean(await project.undo(turn)) and files(project) == {a: numbered(5), b: other}


async def test_files_that_a_turn_swapped_go_back_with_their_own_edits(make_project):
    project = await make_project({"a": "one\n", "b": "two\n"})
    turn = await project.run("mv a t; mv b a; mv t b")
    await project.save("a", "two\nmine\n")
    assert clean(await project.undo(turn)) and files(project) == {"a": "one\n", "b": "two\nmine\n"}


async def test_a_file_is_followed_however_often_it_was_deleted_and_made_again(make_project):
    project = await make_project({"f": "1"})
    turn = await project.agent_writes("f", "2")

    def remake(recorder):
        state = recorder.store.versions.head("f").state
        for each in [ABSENT, state] * 1100:
            recorder.index.append("f", recorder.store.versions.head("f"), Capture(each), NOBODY)

    await project.history._write(remake)
    assert clean(await project.undo(turn)) and files(project) == {"f": "1"}


async def test_later_changes_of_other_lines_are_not_each_merged_with_the_undone(
    make_project, monkeypatch
):
    project, merges, merge = await make_project({"f": numbered(60)}), [], lines.merge
    turns = [await project.run(f"sed -i '{3 * n + 1}s/line/new/' f") for n in range(16)]
    monkeypatch.setattr(lines, "merge", lambda *sides: merges.append(sides) or merge(*sides))
    assert clean(await project.undo(*turns[:8])) and len(merges) <= 8
