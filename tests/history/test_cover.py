"""Nothing that an agent writes takes a person's files out of history."""

import sys

import pytest

from tests.history.project import ADA, clean

VENV = f"{sys.executable} -m venv --without-pip"


@pytest.mark.parametrize("marker", [f"{VENV} .", "touch CACHEDIR.TAG", "mkdir conda-meta"])
async def test_a_source_folder_stays_covered_when_a_marker_turns_up(make_project, marker):
    project = await make_project({"src/thesis.py": "years", "src/lib/util.py": "months"})
    turn = await project.run(f"cd src; {marker}; echo ruined | tee thesis.py > lib/util.py")
    await project.restart()
    await project.save("src/new/later.py", "later")

    assert {"src/thesis.py", "src/lib/util.py"} <= (await project.changes(turn)).keys()
    assert len(await project.versions("src/new/later.py")) == 1
    assert await project.versions("src/bin/activate") == []
    await project.undo(turn)
    assert (project.read("src/thesis.py"), project.read("src/lib/util.py")) == ("years", "months")


async def test_a_new_environment_is_left_out_but_not_what_is_put_beside_it(make_project):
    project = await make_project({"f": "1"}, watch=True)
    turn = await project.run(f"{VENV} env")
    assert await project.changes(turn) == {}

    project.write("env/thesis.py", "years")
    await project.undo(await project.run("rm env/thesis.py"))

    assert project.read("env/thesis.py") == "years"
    assert await project.versions("env/bin/activate") == []


async def covered(project, path):
    before = len(await project.versions(path))
    await project.save(path, f"version {before}")
    return len(await project.versions(path)) > before


async def test_an_agents_patterns_wait_for_a_persons_word(make_project):
    files = {"data/x": "precious", "keep.tmp": "1", ".agentsignore": "*.tmp\r\n!keep.tmp\r\n"}
    project = await make_project(files)
    async with project.turn() as turn:
        project.write(".agentsignore", "*.tmp\ndata/\n")
        await project.history.refresh()
        project.write("data/x", "ruined")
    assert "keeps this change" in (await project.history.review([turn]))[0].note
    outcome = await project.undo(turn)
    assert clean(outcome) and project.read("data/x") == "precious"

    await project.history.undo_restore(outcome.id, ADA)
    project.sh("echo mine/ >> .agentsignore")
    await project.restart()
    assert [await covered(project, path) for path in ("data/x", "keep.tmp", "mine/x")] == [
        True,
        True,
        False,
    ]
    await project.history.keep([turn])
    await project.history.refresh()
    assert not (await covered(project, "data/x") or await covered(project, "keep.tmp"))


async def test_a_pattern_written_as_the_server_died_waits_too(make_project):
    project = await make_project({"data/x": "precious"})
    await project.begin()
    await project.history.stop()
    project.write(".agentsignore", "data/\n")
    await project.start()
    assert await covered(project, "data/x")


async def test_patterns_in_a_file_that_the_ignore_file_links_to_wait_too(make_project):
    project = await make_project({".gitignore": "*.tmp\n", "data/x": "precious", "old.tmp": ""})
    project.sh("ln -s .gitignore .agentsignore")
    turn = await project.run("echo data/ >> .gitignore")
    assert await covered(project, "data/x") and not await covered(project, "old.tmp")
    await project.history.keep([turn])
    await project.history.refresh()
    assert not await covered(project, "data/x")
