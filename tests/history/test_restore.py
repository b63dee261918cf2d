"""Rewinding, bringing back what was deleted, git, and browsing the past."""

import io
import os
import zipfile

import pytest

from jupyter_agents.core.errors import Missing
from jupyter_agents.history.restore import writer
from tests.history.project import ADA, BOB, GIT, clean, clock_passes, paths, until

COMMIT = f"{GIT} add -A; {GIT} commit -qm work"


async def test_the_wrong_checkpoint_is_undone_after_a_restart(make_project):
    project = await make_project({"a/x": "1", "b/y": "1", "same": "1"})
    checkpoint = await project.history.checkpoint("Monday", ADA)
    monday = project.snapshot()
    project.sh("echo 2 > a/x; rm -r b; mkdir c; echo 2 > c/z")
    friday, untouched = project.snapshot(), (project.root / "same").stat()

    folder_only = await project.history.restore(ADA, checkpoint, paths=["a"], preview=True)
    outcome = await project.history.restore(ADA, checkpoint)

    assert (folder_only.applied, outcome.applied) == (["a/x"], ["a/x", "b/y", "c/z"])
    assert project.snapshot() == monday
    assert (project.root / "same").stat().st_ctime_ns == untouched.st_ctime_ns
    await project.restart()
    (listed,) = await project.history.restores()
    assert (listed.id, listed.count, listed.undone) == (outcome.id, 3, False)
    assert clean(await project.history.undo_restore(listed.id, BOB))
    assert project.snapshot() == friday
    assert (await project.history.get_restore(outcome.id)).undone


async def test_a_turn_that_a_rewind_brought_back_can_be_undone_again(make_project):
    project = await make_project({"f": "1"})
    turn = await project.agent_writes("f", "2")
    checkpoint = await project.history.checkpoint("", ADA)
    await project.undo(turn)
    await project.history.restore(ADA, checkpoint)
    assert (await project.undo(turn)).applied == ["f"]


async def test_versions_follow_renames_and_restore_as_a_new_version(make_project):
    project = await make_project({"draft.md": "one"})
    await project.save("draft.md", "two")
    await project.run("mkdir docs; mv draft.md docs/final.md")
    await project.save("docs/final.md", "three", BOB)
    await project.save("draft.md", "another file altogether")

    page = await project.history.versions("docs/final.md", limit=3)
    rest = await project.history.versions("docs/final.md", before=page.next)
    found = page.versions + rest.versions
    assert [await project.content(v.id) for v in found] == [b"three", b"two", b"two", b"one"]
    assert [v.parent for v in found] == [v.id for v in found[1:]] + [None]
    assert (found[1].renamed_from, rest.next) == ("draft.md", None)

    await project.history.restore(ADA, version=found[-1].id, paths=["docs/final.md"])
    assert project.read("docs/final.md") == "one"
    assert len(await project.versions("docs/final.md")) == 5


async def test_a_mass_deletion_raises_a_notice_with_one_action_to_mend_it(make_project):
    files = {f"data/set{n % 5}/{n}.csv": f"row {n}" for n in range(500)}
    project = await make_project(files | {"keep": "k"}, watch=True)
    before, turn = project.snapshot(), await project.begin()
    project.sh("rm -r data")

    def latest():
        return [notice["deletion"] for notice in project.heard("mass_deletion")[-1:]]

    await until(lambda: latest() and latest()[0]["count"] == 500)
    (notice,) = latest()
    assert (notice["folder"], notice["author"]["turn"]) == ("data", turn)
    await project.history.end_turn(turn)
    await project.restart(watch=True)
    assert [found.id for found in await project.history.mass_deletions()] == [notice["id"]]

    outcome = await project.history.recover(ADA, deletion=notice["id"])

    assert len(outcome.applied) == 500 and project.snapshot() == before
    assert await project.history.mass_deletions() == []
    assert latest()[0]["count"] == 0


async def test_a_move_raises_no_notice_and_a_notice_can_be_dismissed(make_project):
    project = await make_project({f"data/{n}": f"row {n}" if n % 2 else "" for n in range(200)})
    await project.run("mv data archive")
    assert (project.heard("mass_deletion"), await project.history.deleted()) == ([], [])
    await project.run("rm -r archive")
    (notice,) = await project.history.mass_deletions()
    await project.history.dismiss_deletion(notice.id)
    assert await project.history.mass_deletions() == []
    assert project.heard("mass_deletion")[-1]["deletion"]["count"] == 0


async def test_deleted_files_and_folders_are_listed_and_come_back(make_project):
    project = await make_project({"d/long ago": "0", "d/a": "12", "d/e/b": "345", "f": "6"})
    await project.run("rm 'd/long ago'")
    await project.run("rm f")
    await project.run("rm -r d")

    found = await project.history.deleted()
    assert [(d.path, d.type, d.files, d.size) for d in found] == [
        ("d", "folder", 2, 5),
        ("f", "file", 1, 1),
    ]
    assert (await project.history.recover(ADA, ["d"])).applied == ["d/a", "d/e/b"]
    assert paths(await project.history.deleted()) == ["f", "d/long ago"]
    with pytest.raises(Missing, match="deletion"):
        await project.content((await project.versions("f"))[0].id)


async def test_the_timeline_groups_work_and_filters_by_author(make_project):
    project = await make_project({"f": "0"})
    await project.save("a", "1")
    await project.save("b", "1")
    await project.save("c", "1", BOB)
    turn = await project.run("mkdir d; echo 1 > d/x; echo 1 > f")
    await project.run("true")
    project.write("outside", "1")
    await project.history.checkpoint("Before the deadline", BOB)
    await project.undo(turn)

    async def entries(**options):
        return [(e.kind, e.paths) for e in (await project.history.timeline(**options)).entries]

    assert await entries() == [
        ("restore", ["d/x", "f"]),
        ("checkpoint", []),
        ("unknown", ["outside"]),
        ("turn", ["d/x", "f"]),
        ("save", ["c"]),
        ("save", ["a", "b"]),
    ]
    assert await entries(author="user:bob") == [("checkpoint", []), ("save", ["c"])]
    assert await entries(author="agent") == await entries(author="session:s1")
    page = await project.history.timeline(limit=5)
    assert await entries(before=page.next) == [("save", ["a", "b"])]
    labels = [found.label for found in await project.history.checkpoints()]
    assert labels == ["Before the deadline", *["Before a turn of Codex"] * 2]


async def test_a_checkpoint_downloads_as_a_zip(make_project):
    data = os.urandom(2_500_000)
    files = {"d/data": data, "d/huge": data * 2, "d/run": "#!", "other": "o"}
    project = await make_project(files, max_file_size=3_000_000)
    project.sh("mkdir d/empty; ln -s data d/link; chmod 755 d/run")
    checkpoint = await project.history.checkpoint("", ADA)
    await project.run("rm -r d")

    pieces = [piece async for piece in await project.history.zip(checkpoint, "d")]

    archive = zipfile.ZipFile(io.BytesIO(b"".join(pieces)))
    *members, note = archive.namelist()
    assert members == ["d/", "d/data", "d/empty/", "d/link", "d/run"]
    assert archive.read("d/data") == data and len(pieces) > 1
    assert archive.getinfo("d/run").external_attr >> 16 == 0o100755
    assert b"d/huge: It is too large" in archive.read(note)


async def test_each_kind_of_file_gets_its_kind_of_diff(make_project):
    files = {"t.txt": "a\nb\n", "p.png": b"\x89PNG\0", "b.bin": b"\0", "m": "m", "big.txt": "x\n"}
    project = await make_project(files)
    first = await project.run("echo c >> t.txt; echo x >> p.png; echo x >> b.bin; ln -s m link")
    async with project.turn() as second:
        project.sh("echo d >> t.txt; chmod 755 m; mkdir empty")
        project.write("big.txt", "x\n" * 3_000_000)

    review = await project.history.review([first, second])
    diffs = {c.path: await project.history.turn_diff([first, second], c.path) for c in review}

    assert {path: type(diff).__name__ for path, diff in diffs.items()} == {
        "b.bin": "BinaryDiff",
        "big.txt": "BinaryDiff",
        "empty": "FolderDiff",
        "link": "LinkDiff",
        "m": "ModeDiff",
        "p.png": "ImageDiff",
        "t.txt": "TextDiff",
    }
    text = review[-1]
    assert (text.turns, text.added, text.removed) == ([first, second], 2, 0)
    assert await project.history.diff(text.before, text.after) == diffs["t.txt"]
    assert (await project.history.diff(None, text.after)).before_text == ""
    assert (diffs["p.png"].mime, diffs["link"].after_target) == ("image/png", "m")


async def test_deleted_repositories_come_back_whole(make_project):
    project = await make_project({"f": "1", "vendor/lib/g": "2"}, watch=True)
    project.sh(f"cd vendor/lib; {GIT} init -q; {COMMIT}; cd ../..; {GIT} init -q; {COMMIT}")
    before = project.snapshot()
    turn = await project.run("rm -rf .git vendor")

    assert sorted(await project.changes(turn)) == [".git", "vendor/lib/.git", "vendor/lib/g"]
    assert project.heard("mass_deletion")
    assert clean(await project.undo(turn))
    assert project.snapshot() == before
    assert project.sh("git fsck; git status --porcelain") == ""


async def test_a_checkpoint_in_the_middle_of_its_deletion_does_not_spoil_a_repository(make_project):
    project = await make_project({"f": "1"})
    project.sh(f"{GIT} init -q; {COMMIT}")
    before = project.snapshot()
    async with project.turn() as turn:
        project.sh("rm -rf .git/config .git/refs .git/objects/??")
        await project.history.checkpoint("", BOB)
        project.sh("rm -rf .git")
    await project.undo(turn)
    assert project.snapshot() == before


async def test_a_repository_that_is_moved_raises_no_alarm(make_project):
    project = await make_project({"lib/f": "1"}, watch=True)
    project.sh(f"cd lib; {GIT} init -q; {COMMIT}")
    await clock_passes(0.05)
    await project.history.checkpoint("", ADA)
    project.sh("mv lib vendor")
    await project.recorded("vendor/f", "1")
    assert await project.history.mass_deletions() == []


async def test_undo_and_restore_leave_git_alone_and_warn_that_head_moved(make_project):
    project = await make_project({"f": "1"})
    project.sh(f"{GIT} init -q; {COMMIT}; git pack-refs --all")
    quiet = await project.run("echo 2 > f; git status; git gc -q")
    assert (await project.undo(quiet)).warnings == []
    turn = await project.run(f"echo 3 > f; {COMMIT}")
    git = {path: entry for path, entry in project.snapshot().items() if path != "f"}

    assert list(await project.changes(turn)) == ["f"]
    checkpoint = (await project.history.end_turn(turn)).checkpoint
    preview = await project.history.restore(ADA, checkpoint, preview=True)
    assert "HEAD has moved" in preview.warnings[0]
    assert "HEAD has moved" in (await project.undo(turn)).warnings[0]
    assert project.snapshot() == git | {"f": project.snapshot()["f"]}


async def test_a_replaced_repository_says_why_it_cannot_come_back_yet(make_project):
    project = await make_project({"f": "1"})
    project.sh(f"{GIT} init -q; {COMMIT}")
    turn = await project.run(f"rm -rf .git; {GIT} init -q")
    assert "Move it away" in (await project.undo(turn)).conflicts[0].reason
    project.sh("mv .git ../new.git")
    assert (await project.undo(turn)).applied == [".git"]
    assert project.sh("git log --format=%s") == "work\n"


async def test_a_repository_that_is_too_large_says_so(make_project):
    project = await make_project({"f": os.urandom(50_000)}, max_file_size=20_000)
    project.sh(f"{GIT} init -q; {COMMIT}")
    outcome = await project.undo(await project.run("rm -rf .git"))
    assert paths(outcome.skipped) == [".git"] and "too large" in outcome.skipped[0].reason
    assert os.listdir(project.root) == ["f"]


@pytest.mark.parametrize("hard_links", [True, False])
async def test_a_file_that_comes_back_never_replaces_one_made_at_that_moment(
    make_project, monkeypatch, hard_links
):
    project = await make_project({"a": "old a", "b": "old b"})
    turn, link = await project.run("rm a b"), os.link
    project.write(writer.DRAFT, "left by a kill")

    def overtaken(draft, name, **how):
        if name == "a":
            project.write("a", "theirs")
        if not hard_links:
            raise PermissionError
        link(draft, name, **how)

    monkeypatch.setattr(os, "link", overtaken)
    outcome = await project.undo(turn)

    assert (outcome.applied, paths(outcome.failed)) == (["b"], ["a"])
    left = {path: entry[2] for path, entry in project.snapshot().items()}
    assert left == {"a": b"theirs", "b": b"old b"}
