"""Who changed what: exact, inferred or ambiguous, and what undo makes of each."""

import asyncio
import os
import time

from jupyter_agents.core import disk
from jupyter_agents.history.authors import authorship
from tests.history.project import ADA, BOB, clean, clock_passes, numbered, paths, until


async def test_undoing_one_of_two_sessions_keeps_the_others_work(make_project):
    project = await make_project({"shared.py": numbered(8)}, watch=True)
    first, second = await project.begin("s1"), await project.begin("s2")
    for turn, line, own in ((first, "line 1", "one/a.py"), (second, "line 6", "two/b.py")):
        project.edit("shared.py", line, turn)
        project.write(own, turn)
        await project.recorded("shared.py", project.read("shared.py"))
        project.history.name_paths(turn, ["shared.py", own])
        await project.changes(turn)
    project.write("by-shell.txt", "whose?")
    await project.history.end_turn(first)
    await project.history.end_turn(second)

    assert await project.changes(first) == {
        "by-shell.txt": ("added", "ambiguous"),
        "one/a.py": ("added", "exact"),
        "shared.py": ("modified", "exact"),
    }
    outcome = await project.undo(first)
    assert [(entry.path, entry.ambiguous) for entry in outcome.skipped] == [("by-shell.txt", True)]
    assert project.read("shared.py") == numbered(8).replace("line 6", second)
    assert sorted(project.snapshot()) == ["by-shell.txt", "shared.py", "two", "two/b.py"]


async def test_a_path_named_ahead_claims_the_next_write_and_not_the_last(make_project):
    project = await make_project({"f": numbered(6)})
    first, second = await project.begin("s1"), await project.begin("s2")
    project.edit("f", "line 0", "by a shell")
    await project.history.refresh()
    project.history.name_paths(second, ["f"], ahead=True)
    project.edit("f", "line 4", "second")
    await project.history.end_turn(first)
    await project.history.end_turn(second)

    newest, *_, older, first = await project.versions("f")
    assert (newest.author.turn, newest.author.certainty) == (second, "exact")
    assert (older.author.certainty, older.parent) == ("ambiguous", first.id)
    await project.undo(second)
    assert project.read("f") == numbered(6).replace("line 0", "by a shell")
    await project.undo(second, also=["f"])
    assert project.read("f") == numbered(6)


async def test_a_write_in_the_middle_of_a_read_is_dated_by_that_write(make_project, monkeypatch):
    project = await make_project({"f": numbered(6)})
    first, second = await project.begin("s1"), await project.begin("s2")
    project.edit("f", "line 0", "by a shell")
    await project.history.refresh()
    os.chmod(project.root / "f", 0o644)  # So that it is read again.
    await clock_passes(0.05)
    blocks = disk.blocks

    def overtaken(fd, size):
        monkeypatch.setattr(disk, "blocks", blocks)
        project.history.name_paths(second, ["f"], ahead=True)
        project.edit("f", "line 4", "second")
        return blocks(fd, size)

    monkeypatch.setattr(disk, "blocks", overtaken)
    await project.history.end_turn(first)
    await project.history.end_turn(second)

    await project.undo(second)
    assert project.read("f") == numbered(6).replace("line 0", "by a shell")


async def test_an_upload_a_save_and_a_cells_results_outlive_the_undo(make_project):
    project = await make_project({"model.py": "v1", "notes.md": "n", "junk": "j", "old/r": "r"})
    history = project.history
    async with project.turn() as turn:
        project.write("model.py", "v2")
        project.sh("rm old/r")
        await project.save("upload.csv", "data", BOB)
        await project.save("notes.md", "edited")
        await clock_passes(authorship.BUSY_LEAD + 0.05)
        history.note_busy("kernel", "A kernel was busy")
        project.write("results.csv", "from the cell")
        project.sh("rm junk")
        history.note_busy("kernel", None)
        await clock_passes(0.05)
        project.write("late.py", "the agent again")

    assert await project.changes(turn) == {
        "model.py": ("modified", "inferred"),
        "old/r": ("deleted", "inferred"),
        "late.py": ("added", "inferred"),
        "results.csv": ("added", "ambiguous"),
        "junk": ("deleted", "ambiguous"),
    }
    preview = await project.undo(turn, preview=True)
    assert [(a.path, a.action) for a in preview.actions] == [
        ("late.py", "delete"),
        ("model.py", "replace"),
        ("old/r", "create"),
    ]
    await project.undo(turn)
    kept = [project.read(name) for name in ("upload.csv", "notes.md", "results.csv")]
    assert kept == ["data", "edited", "from the cell"]
    assert (await project.versions("upload.csv"))[0].author.name == BOB.name

    assert clean(await project.undo(turn, paths=["results.csv"]))
    assert "results.csv" not in project.snapshot()


async def test_a_save_that_the_watcher_saw_first_is_still_the_persons(make_project):
    project = await make_project({"f": "old", "folder/a": "a"}, watch=True)
    async with project.turn() as turn:
        await project.history.before_save("f")
        for stage in ("", "half", "half and half"):
            project.write("f", stage)
            await project.recorded("f", stage)
        project.history.note_save("f", ADA)
        project.sh("mv folder renamed")
        await project.recorded("renamed/a", "a")
        project.history.note_save("folder", ADA)
        project.history.note_save("renamed", ADA)
    assert await project.changes(turn) == {}
    assert [version.author.kind for version in await project.versions("renamed/a")] == [
        "person",
        "unknown",
    ]


async def test_a_save_through_a_link_is_the_persons(make_project):
    project = await make_project({"real/a": "1", "real/b": "1"})
    project.sh("ln -s real shortcut; ln -s real/b link")
    async with project.turn() as turn:
        await project.save("shortcut/a", "2")
        await project.save("link", "2")
    assert await project.changes(turn) == {}


async def test_an_agents_write_just_before_a_save_is_its_own_version(make_project):
    project = await make_project({"f": "old"})
    async with project.turn():
        project.write("f", "agent")
        await project.save("f", "mine")
    found = [(v.author.kind, await project.content(v.id)) for v in await project.versions("f")]
    assert found == [("person", b"mine"), ("agent", b"agent"), ("unknown", b"old")]


async def test_a_turn_that_the_server_died_in_can_be_undone(make_project):
    project = await make_project({"seen": "1", "unseen": "1"}, watch=True)
    turn = await project.begin()
    project.write("seen", "2")
    await project.recorded("seen", "2")
    await project.history.stop()
    project.write("unseen", "2")
    await project.start()
    project.write("afterwards", "not the turn's")

    ended = await project.history.end_turn(turn)

    assert ended == await project.history.end_turn(turn)
    assert await project.changes(turn) == {
        "seen": ("modified", "inferred"),
        "unseen": ("modified", "ambiguous"),
    }
    outcome = await project.undo(turn)
    assert (outcome.applied, paths(outcome.skipped)) == (["seen"], ["unseen"])


async def test_changes_while_the_server_was_off_are_nobodys(make_project):
    project = await make_project({"f": "1"})
    await project.run("true")
    await project.history.stop()
    project.write("f", "2")
    await project.start()
    assert [version.author.kind for version in await project.versions("f")] == ["unknown"] * 2


async def test_a_job_that_was_already_writing_is_not_taken_for_the_agent(make_project):
    project = await make_project(watch=True)

    async def train():
        while True:
            with open(project.root / "train.log", "a") as log:
                log.write("loss\n")
            await asyncio.sleep(0.02)

    def established():  # Versions do not tell: a scan may add one that the watcher did not count.
        return project.history._read(
            lambda recorder: recorder.pacing.ever_changing(time.monotonic())
        )

    job = asyncio.create_task(train())
    await until(established)
    async with project.turn() as turn:
        size = len(project.read("train.log"))
        await until(lambda: len(project.read("train.log")) > size)
        job.cancel()
    assert await project.changes(turn) == {"train.log": ("modified", "ambiguous")}


async def test_unsaved_typing_is_in_the_checkpoint_and_the_file_is_untouched(make_project):
    project = await make_project({"f": "saved"})
    await project.history.record_unsaved("f", b"typed", ADA)
    turn = await project.agent_writes("f", "agent")

    assert [version.unsaved for version in await project.versions("f")] == [False, True, False]
    await project.undo(turn)
    assert project.read("f") == "saved"
    later = await project.history.checkpoint("later", ADA)
    await project.history.restore(ADA, (await project.history.end_turn(turn)).checkpoint)
    assert project.read("f") == "typed"
    await project.history.restore(ADA, later)
    assert project.read("f") == "saved"


async def test_new_versions_are_announced_with_their_author(make_project):
    project = await make_project({"f": "1"})
    turn = await project.run("echo 2 > f; echo 3 > g")
    outcome = await project.undo(turn)
    by_agent, by_undo = project.heard("changed")
    assert (sorted(by_agent["paths"]), by_agent["author"]["turn"]) == (["f", "g"], turn)
    assert (by_undo["author"]["restore"], by_undo["author"]["username"]) == (outcome.id, "ada")
