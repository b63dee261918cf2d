"""What an agent destroys inside a repository is listed, and comes back beside later commits."""

import pytest

from tests.history.project import ADA, GIT, clean

STATE = "git fsck --no-dangling; git for-each-ref; git stash list; git status --porcelain"


def commit(name):
    return f"echo {name} > {name}; {GIT} add {name}; {GIT} commit -qm {name}"


@pytest.fixture(params=["loose", "packed"])
async def project(make_project, request):
    project = await make_project()
    project.sh(f"{GIT} init -q; {commit('one')}; git checkout -qb idea; {commit('idea')}")
    project.sh(f"git checkout -q main; {commit('two')}; {GIT} tag -am v1 v1 HEAD~1")
    project.sh(f"echo a > one; {GIT} stash -q; echo b > one; {GIT} stash -q")
    project.sh("git gc -q" if request.param == "packed" else "true")
    return project


PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
HARMS = {
    "rm -rf .git/objects/*": "stored objects",
    f"git branch -qD idea; git stash clear; {PRUNE}": "the branch idea, 2 stashes, stored objects",
    "git reset -q --hard HEAD~1": "commits of the branch main",
    f"git reset -q --hard HEAD~1; git tag -d v1; git stash drop -q 1; {PRUNE}": "the tag v1",
    f"{GIT} commit -q --amend -m other": "commits of the branch main",
    "rm .git/config .git/index": ".git/config",
    "rm -rf .git/objects .git/HEAD": ".git/HEAD, stored objects",
    "rm -rf .git/refs": "Git lost",
    "echo junk | tee .git/HEAD .git/index > .git/config": ".git/HEAD, .git/config, .git/index",
}


@pytest.mark.parametrize("harm", HARMS)
async def test_what_git_lost_is_listed_and_undone(project, harm):
    before = project.sh(STATE)
    turn = await project.run(harm)

    change = (await project.history.end_turn(turn)).changes[0]
    assert (change.path, change.type) == (".git", "repository") and HARMS[harm] in change.note
    outcome = await project.undo(turn)

    assert clean(outcome) and ".git" in outcome.applied
    assert project.sh(STATE) == before
    assert (await project.undo(turn)).complete


async def test_a_redo_takes_the_branch_away_again(project):
    turn = await project.run("git branch -qD idea; git stash clear; git reset -q --hard HEAD~1")
    after = project.sh(STATE)
    outcome = await project.undo(turn)
    project.sh("git pack-refs --all")
    assert clean(await project.history.undo_restore(outcome.id, ADA))
    assert project.sh(STATE) == after


async def test_later_commits_and_stashes_stay(project):
    turn = await project.run(
        f"git branch -qD idea; git stash clear; git reset -q --hard @~; {PRUNE}"
    )
    project.sh(f"{commit('later')}; echo c > one; {GIT} stash -q")

    outcome = await project.undo(turn)

    assert "main-recovered" in outcome.actions[0].note
    logs = [
        project.sh(f"git log --format=%s {name} --") for name in ("main", "main-recovered", "idea")
    ]
    assert logs == ["later\none\n", "two\none\n", "idea\none\n"]
    assert project.sh("git fsck; for n in 0 1 2; do git show stash@{$n}:one; done").endswith(
        "c\nb\na\n"
    )


async def test_what_a_person_has_staged_since_stays_staged(project):
    turn = await project.run("git reset -q --hard HEAD~1")
    project.sh("echo mine > mine; git add mine")
    assert clean(await project.undo(turn))
    assert project.sh("git status --porcelain; git log -1 --format=%s") == "A  mine\ntwo\n"


async def test_a_restore_brings_back_what_was_lost_and_drops_no_commit(project):
    checkpoint = await project.history.checkpoint("", ADA)
    await project.run(f"git branch -qD idea; {PRUNE}")
    project.sh(commit("later"))
    outcome = await project.history.restore(ADA, checkpoint, paths=[".git"])
    assert outcome.applied == [".git"]
    assert project.sh("git log -1 --format=%s idea --; git log -1 --format=%s") == "idea\nlater\n"


async def test_ordinary_use_of_git_loses_nothing(project):
    turn = await project.run(
        f"{commit('three')}; git gc -q; git checkout -qb new; {commit('four')}"
    )
    assert sorted(await project.changes(turn)) == ["four", "three"]


async def test_a_repository_that_git_has_locked_is_left_for_another_try(project):
    turn = await project.run("git branch -qD idea")
    project.sh("mkdir -p .git/refs/heads; touch .git/refs/heads/idea.lock")
    assert not (await project.undo(turn)).complete
    project.sh("rm .git/refs/heads/idea.lock")
    assert clean(await project.undo(turn)) and "idea" in project.sh("git branch")


async def test_commits_with_sha256_ids_are_followed(make_project):
    project = await make_project()
    project.sh(f"{GIT} init -q --object-format=sha256; {commit('one')}; git gc -q")
    assert list(await project.changes(await project.run(f"{commit('two')}; git gc -q"))) == ["two"]
    assert clean(await project.undo(await project.run(f"git reset -q --hard @~; {PRUNE}")))
    assert project.sh(f"{STATE} -z; git log --format=%s").endswith("two\none\n")


async def test_a_branch_whose_name_is_blocked_comes_back_under_another(project):
    turn = await project.run("git branch -qD idea; git branch idea/more")
    assert clean(await project.undo(turn))
    assert project.sh("git log -1 --format=%s idea/more") == "two\n"
    assert project.sh("git log -1 --format=%s idea-recovered") == "idea\n"
