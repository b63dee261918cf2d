"""The budget, thinning, purging, and a store that has been damaged."""

import os
import sqlite3

import pytest

from jupyter_agents.core.errors import Missing, Unavailable
from jupyter_agents.history.observe.pacing import Pacing
from tests.history.project import ADA, clean, paths, until


def on_disk(project):
    return sum(file.stat().st_size for file in project.store.iterdir())


async def test_months_of_use_keep_to_the_budget_and_lose_the_least_first(make_project):
    budget, last_words = 4_000_000, os.urandom(100_000)
    project = await make_project({"gone": last_words, "model": os.urandom(100_000)}, budget=budget)
    named, submitted = await project.history.checkpoint("Submitted", ADA), project.snapshot()
    await project.run("rm gone")
    turns = [await project.agent_writes("model", os.urandom(100_000)) for _ in range(70)]
    assert on_disk(project) > budget

    await project.history.prune()

    assert on_disk(project) <= budget
    assert (await project.history.disk_use()).largest[0].path == "model"
    assert clean(await project.undo(*turns[-20:], preview=True))
    forgotten = await project.undo(*turns[5:])
    assert (forgotten.applied, "pruned" in forgotten.skipped[0].reason) == ([], True)
    assert paths(await project.history.deleted()) == ["gone"]
    assert clean(await project.history.restore(ADA, named))
    assert project.snapshot() == submitted
    assert (await project.history.check()).ok


async def test_the_budget_is_held_unasked_and_the_last_turn_is_never_pruned(make_project):
    project = await make_project({"model": os.urandom(400_000)}, watch=True, budget=2_000_000)
    before = project.snapshot()
    async with project.turn() as turn:
        for _ in range(12):
            project.write("model", os.urandom(400_000))
            await project.history.refresh()
    await until(lambda: project.history.status().bytes <= 2_000_000)
    assert clean(await project.undo(turn)) and project.snapshot() == before


def test_a_log_written_ten_times_a_second_gets_a_version_a_minute():
    pacing, versions = Pacing(), 0
    for tick in range(36_000):
        pacing.hint(["train.log"], tick / 10)
        versions += len(pacing.take(tick / 10))
    assert 60 <= versions < 80
    pacing.hint(["train.log", "notes.md"], 3600)
    assert pacing.take(3600) == {"notes.md"}
    assert pacing.take(pacing.next_due()) == {"train.log"}


async def test_a_logs_versions_are_thinned_and_peoples_saves_are_not(make_project):
    project = await make_project()
    for step in range(80):
        with open(project.root / "train.log", "a") as log:
            log.write(f"step {step}\n")
        await project.save("notes.md", f"note {step}")
        await project.history.refresh()
        if step == 30:
            checkpoint, then = await project.history.checkpoint("", ADA), project.snapshot()

    await project.history.prune()

    assert len(await project.versions("train.log")) < 30
    assert len(await project.versions("notes.md")) == 80
    assert (await project.history.check()).ok
    await project.history.restore(ADA, checkpoint)
    assert project.snapshot() == then


async def test_saves_of_a_large_notebook_share_what_they_have_in_common(make_project):
    data = bytearray(os.urandom(2_000_000))
    project = await make_project({"big.ipynb": bytes(data)})
    for number in range(10):
        data[number * 150_000 : number * 150_000] = b"an edit"
        await project.save("big.ipynb", bytes(data))
    assert project.history.status().bytes < 2_800_000
    assert await project.content((await project.versions("big.ipynb"))[0].id) == data


async def test_a_purged_key_is_gone_from_the_disk(make_project):
    key = os.urandom(40)  # Random bytes are stored as they are, so they can be searched for.
    project = await make_project({"config": key, "other": "o"}, watch=True)
    turn = await project.run("mv config settings")
    await project.run("cp settings copy")
    await project.save("settings", key + os.urandom(200_000))
    version = (await project.versions("settings"))[0]

    def in_store():
        return any(key in file.read_bytes() for file in project.store.iterdir())

    assert (await project.history.purge("settings")).copies == ["copy"]
    assert in_store()
    await project.history.purge("copy")
    await project.restart(watch=True)

    assert not in_store()
    assert await project.versions("settings") == await project.versions("config") == []
    with pytest.raises(Missing, match="purged"):
        await project.content(version.id)
    assert paths(await project.history.unprotected()) == ["copy", "settings"]
    assert (await project.undo(turn)).applied == [] and not (project.root / "config").exists()
    await project.save("settings", "no key")
    await project.save("settings", "still none")
    await project.history.purge("settings", keep_current=True)
    assert len(await project.versions("settings")) == 1


async def damage(project, sql):
    await project.history.stop()
    db = sqlite3.connect(project.store / "history.db")
    assert db.execute(sql).rowcount
    db.commit()
    db.close()
    await project.start()


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM chunks WHERE id = 5",
        "UPDATE chunks SET data = zeroblob(100) WHERE id = 5",
        "UPDATE chunks SET data = (SELECT data FROM chunks WHERE id = 6) WHERE id = 5",
        "UPDATE chunks SET parts = x'00' WHERE parts IS NOT NULL",
    ],
)
async def test_a_damaged_version_is_named_and_never_written(make_project, sql):
    project = await make_project({"small": "s", "data": os.urandom(300_000)})
    turn = await project.run("echo new > small; echo new > data")
    await damage(project, sql)

    outcome = await project.undo(turn)

    assert (outcome.applied, paths(outcome.skipped)) == (["small"], ["data"])
    assert "damaged" in outcome.skipped[0].reason
    assert (sorted(project.snapshot()), project.read("data")) == (["data", "small"], "new\n")
    (found,) = (await project.history.check()).damaged
    with pytest.raises(Unavailable, match=r"data.*damaged"):
        await project.content(found.version)
    assert project.history.status().state == "ready"


async def test_a_deleted_file_whose_contents_are_not_its_own_stays_away(make_project):
    project = await make_project({"a": "one", "b": "two"})
    turn = await project.run("rm a b")
    await damage(project, "UPDATE chunks SET data = (SELECT data FROM chunks WHERE id = 1)")

    preview, outcome = await project.undo(turn, preview=True), await project.undo(turn)

    assert (outcome.applied, outcome.skipped) == (preview.applied, preview.skipped)
    assert "damaged" in outcome.skipped[0].reason and not outcome.failed
    left = {path: entry[2] for path, entry in project.snapshot().items()}
    assert left in ({"a": b"one"}, {"b": b"two"})


@pytest.mark.parametrize("mend", ["check", "undo"])
async def test_a_damaged_copy_of_a_present_file_is_stored_again(make_project, mend):
    project = await make_project()
    turn = await project.agent_writes("f", "the only copy")
    await damage(project, "UPDATE chunks SET data = x'00'")
    if mend == "check":
        assert (await project.history.check()).repaired == 1
    outcome = await project.undo(turn)
    await project.history.undo_restore(outcome.id, ADA)
    assert project.read("f") == "the only copy"
