"""What pruning may never take, what the budget counts, and undoing when there is no room."""

import os
import subprocess
import sys

import pytest

from tests.history.project import ADA, clean, paths, until
from tests.support.namespaces import apart


@pytest.mark.parametrize("harm", [[": > deleted", "rm deleted"], ["mv deleted bin", "rm bin"]])
async def test_the_only_copy_of_a_deleted_file_is_never_pruned_unasked(make_project, harm):
    project = await make_project(watch=True, budget=1_000_000)
    data, turns = [os.urandom(300_000) for _ in range(2)], []
    await project.save("named", data[0])
    checkpoint = await project.history.checkpoint("Submitted", ADA)
    await project.save("named", "small now")
    await project.save("deleted", data[1])
    async with project.turn() as turn:
        for script in harm:
            project.sh(script)
            await project.history.refresh()
    for _ in range(4):
        turns.append(await project.agent_writes("model", os.urandom(200_000)))
        await project.history.prune()

    await until(lambda: project.history.status().state == "degraded")
    assert "Erase what you do not need" in project.history.status().reason
    await project.undo(turn)
    await project.history.restore(ADA, checkpoint, paths=["named"])
    assert [(project.root / name).read_bytes() for name in ("named", "deleted")] == data


async def test_files_that_a_job_rotates_do_not_fill_the_budget_for_good(make_project):
    project = await make_project(budget=1_000_000)
    for number in range(12):
        project.sh("rm -f step*")
        project.write(f"step{number}", os.urandom(150_000))
        await project.history.refresh()
    await project.history.prune()
    assert project.history.status().bytes <= 1_000_000


async def test_the_budget_counts_what_the_store_holds(make_project):
    files = {f"{n}.csv": f"{n},0.5,yes\n" * 300_000 for n in range(5)}
    files |= dict.fromkeys([f"copy{n}.bin" for n in range(9)], os.urandom(200_000))
    project = await make_project(files, budget=2_000_000)
    assert await project.history.unprotected() == []
    assert project.history.status().bytes < 1_000_000


async def test_an_undo_keeps_a_large_file_whole_for_redo(make_project):
    project = await make_project({"grows": "small"}, max_file_size=1000, budget=1_000_000)
    turn = await project.agent_writes("grows", data := os.urandom(900_000))

    undone = await project.undo(turn)

    assert undone.complete and project.read("grows") == "small"
    assert (await project.history.disk_use()).kept.bytes == len(data)
    small, large = (await project.history.versions("grows")).versions[:2]
    diff = await project.history.diff(large.id, small.id)
    assert "kept whole" in diff.reason and (diff.before.stored, diff.after.stored) == (False, True)
    assert (await project.history.undo_restore(undone.id, ADA)).complete
    assert (project.root / "grows").read_bytes() == data


async def test_a_large_file_that_may_be_all_that_is_left_of_another_stays(make_project):
    project = await make_project({"data": os.urandom(2000)}, max_file_size=1000)
    (project.base / "theirs").write_bytes(os.urandom(2000))
    os.utime(project.base / "theirs", (0, 0))
    for script, left in [("gzip data", ["data", "data.gz"]), ("mv ../theirs .", ["theirs"])]:
        outcome = await project.undo(await project.run(script))
        assert (outcome.applied, paths(outcome.skipped)) == ([], left)


FILLED = """
import asyncio, os, pathlib, sys
from tests.history.project import Project

async def main(base):
    project = Project(base, keep_free=None)
    project.write("thesis", "years")
    project.write("log", "short")
    await project.start(watch=True)
    for junk in ("cat /dev/urandom > junk", "cat /dev/zero > log",
                 "mkdir j; n=0; while head -c 200000 /dev/urandom > j/$n; do n=$((n+1)); done"):
        turn = await project.begin()
        os.system(f"cd {project.root}; echo ruined > thesis; ({junk}) 2> /dev/null")
        listed = {c.path.split("/")[0] for c in (await project.history.end_turn(turn)).changes}
        outcome = await project.undo(turn)
        left = {path: entry[2] for path, entry in sorted(project.snapshot().items())}
        print(sorted(listed), outcome.complete, left)
        await project.history.prune()
    await project.history.stop()

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets anyone mount a small disk.")
def test_a_turn_that_filled_the_disk_is_listed_and_undone(tmp_path):
    command = apart([sys.executable, "-c", FILLED, str(tmp_path)], disk=(tmp_path, "32m"))
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == [
        f"{[junk, 'thesis']} True {{'log': b'short', 'thesis': b'years'}}"
        for junk in ("junk", "log", "j")
    ], done.stderr


@pytest.mark.parametrize("pages", [[0], [3, 4, 5, 6], [2, 40, 41], [-1, -2, -9]])
async def test_damaged_pages_cost_only_what_was_on_them(make_project, pages):
    files = {f"d/{n}": os.urandom(500) for n in range(300)}
    project = await make_project(files)
    checkpoint = await project.history.checkpoint("", ADA)
    await project.run("rm d/1??")
    await project.history.stop()
    with open(project.store / "history.db", "r+b") as file:
        for page in pages:
            file.seek(page * 4096, os.SEEK_END if page < 0 else os.SEEK_SET)
            file.write(b"\xa5" * 4096)

    await project.start()
    await project.history.check()

    assert "salvaged" in project.history.status().reason
    await project.history.recover(ADA, ["d"])
    if await project.history.checkpoints():
        await project.history.restore(ADA, checkpoint)
    now = {path: entry[2] for path, entry in project.snapshot().items() if entry[2]}
    assert now.items() <= files.items() and len(now) >= 240
    assert {path for path in files if len(path) < 5 or path[2] != "1"} <= now.keys()
    assert clean(await project.undo(await project.run("rm d/2")))
    (project.store / "damaged.db").unlink()
    await project.history.refresh()
    assert project.history.status().state == "ready"
