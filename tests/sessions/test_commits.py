"""Committing a session's changes, and only those, to repositories as untidy as real ones."""

import asyncio
import json
import subprocess
import sys

import pytest

from jupyter_agents.core.errors import Conflict, Invalid
from jupyter_agents.sessions.reports import project
from jupyter_agents.sessions.review import committing, undoing
from tests.history.project import ADA, BOB, numbered, until
from tests.sessions import in_process
from tests.support import notebooks

STRIP = """
import json, sys
notebook = json.load(sys.stdin)
for place, cell in enumerate(notebook["cells"]):
    cell.update(id=str(place), outputs=[])
print(json.dumps(notebook, indent=1))
"""


class Desk:
    """A person at a shell in the project, beside one session."""

    def __init__(self, sessions, session):
        self.sessions, self.session, self.root = sessions, session, sessions.services.root

    def sh(self, script):
        done = subprocess.run(["sh", "-ec", script], cwd=self.root, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def start(self, **files):
        for name, text in files.items():
            (self.root / name).write_bytes(text.encode())
        self.sh("git init -q; git add -A; git commit -qm Start --allow-empty")

    def hook(self, script, name="pre-commit"):
        (file := self.root / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    async def agent(self, script):
        turn = await in_process.run(self.session, f"sh({script!r})")
        assert turn["state"] == "completed", turn
        return turn

    async def commit(self, *turns, person=ADA, **order):
        ids = [turn["id"] for turn in turns] or None
        order = committing.Order(person, **order)
        return await committing.commit(self.sessions, self.session, ids, order)

    async def undo(self, turn, **choice):
        return await undoing.undo(self.session, [turn["id"]], ADA, **choice)

    def changed(self, against):
        """The lines that `git diff` adds and removes."""
        lines = self.sh(f"git diff -U0 {against}").splitlines()
        return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


@pytest.fixture
def home(tmp_path, monkeypatch):
    settings = "[user]\nname = Ada\nemail = ada@example.org\n[init]\ndefaultBranch = main\n"
    (tmp_path / ".gitconfig").write_text(f"{settings}[maintenance]\nauto = false\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_COUNT", "EMAIL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
async def desk(home, sessions):
    return Desk(sessions, await in_process.start(sessions))


def edit(number, word, file="a"):
    return f"sed -i 's/^line {number}$/{word}/' {file}"


async def test_only_the_hunks_that_stand_are_committed_and_the_rest_stays(desk):
    desk.start(a=numbered(30), b="b\n", old="old\n", **{".gitignore": "*.log\n"})
    desk.sh(f"{edit(1, 'staged')}; echo more >> b; git add a b; {edit(5, 'unstaged')}; touch mine")
    first = await desk.agent(
        f"{edit(10, 'one')}; {edit(15, 'rejected')}; rm old; echo x > 'ne w*'; chmod +x ne*; "
        "ln -s a link; echo x > run.log"
    )
    undone = await desk.agent(edit(20, "undone"))
    await desk.undo(undone)
    diff = await desk.sessions.services.history.turn_diff([first["id"]], "a")
    await desk.undo(first, parts={"a": [diff.hunks[1].id]})
    desk.sh(edit(25, "later"))
    before, repository = desk.sh("cat a"), desk.sh("find .git -type f | sort | xargs cksum")

    preview = await desk.commit(preview=True)
    assert desk.sh("find .git -type f | sort | xargs cksum") == repository
    done = await desk.commit(message="Fit it\n\n# Why\nBecause.\n\nSigned-off-by: Ada <a@b>")

    assert preview.paths == done.paths == ["a", "link", "ne w*", "old"] and not preview.commit
    assert [file.in_part for file in done.files] == [True, False, False, False]
    assert [(each.path, each.reason) for each in done.skipped] == [("run.log", "Git ignores it.")]
    assert desk.sh("git rev-parse main").strip() == done.commit
    assert desk.changed("@~ @ a") == ["-line 10", "+one"]
    assert desk.sh("git ls-tree --format='%(objectmode)' @ link ne*") == "120000\n100755\n"
    assert desk.changed("--cached") == ["-line 1", "+staged", "+more"]
    assert desk.changed("") == ["-line 5", "+unstaged", "-line 25", "+later"]
    assert desk.sh("cat a") == before and "?? mine" in desk.sh("git status --porcelain")
    assert desk.sh("git log -1 --format=%B").startswith("Fit it\n\n# Why\nBecause.\n\nSigned")
    assert desk.sh("git log -1 --format='%(trailers:only)'").split("\n")[:3] == [
        "Signed-off-by: Ada <a@b>",
        f"Agent: {desk.session.record.agent_title}",
        f"Agent-Session: {desk.session.id}",
    ]
    with pytest.raises(Conflict, match="nothing to commit"):
        await desk.commit()
    with pytest.raises(Invalid, match="empty"):
        await desk.commit(message=" ")


async def test_committing_again_adds_only_what_is_new(desk):
    desk.start(a=numbered(3))
    desk.sh("echo mine >> a")
    await desk.agent("echo first >> a")
    second = await desk.agent("sed -i s/first/second/ a")
    left = await desk.commit(second, preview=True)
    assert not left.paths and [each.path for each in left.conflicts] == ["a"]
    await desk.commit()
    desk.sh("git commit -q --amend -m Reworded")
    await desk.agent("echo third >> a")
    assert "second" not in (await desk.commit()).message
    assert desk.sh("git show @:a") == numbered(3) + "second\nthird\n"

    desk.sh("sed -i s/third/by-hand/ a; git commit -qam Mine")
    await desk.agent(f"{edit(0, 'zero')}; git commit -qam Own; sed -i s/by-hand/last/ a")
    await desk.commit()
    assert desk.changed("@~ @") == ["-by-hand", "+last"] and not desk.sh("git status --porcelain")


async def test_a_file_whose_changes_cannot_be_told_apart_is_left_out_or_taken_whole(desk):
    desk.start(a=numbered(5), b=numbered(5), c=numbered(9), d=numbered(9))
    desk.sh(f"{edit(1, 'mine')}; {edit(1, 'mine', 'c')}; {edit(1, 'mine', 'd')}; echo 1 > new")
    desk.sh(f"{edit(1, 'staged', 'b')}; git add b; git show @:b > b")
    await desk.agent(
        f"sed -i s/mine/theirs/ a d; {edit(1, 'theirs', 'b')}; echo 2 >> new; "
        f"mv c moved; {edit(7, 'theirs', 'moved')}"
    )
    await desk.agent("mv d e")
    done = await desk.commit()
    assert [each.path for each in done.conflicts] == ["a", "b", "e", "new"]
    assert done.paths == ["c", "moved"]
    assert desk.changed("@~:c @:moved") == ["-line 7", "+theirs"]
    with pytest.raises(Conflict, match=r"Nothing was committed\. a: "):
        await desk.commit()
    done = await desk.commit(whole=["a", "new", "typo"])
    assert (done.paths, [each.split()[0] for each in done.warnings]) == (["a", "new"], ["typo"])
    assert desk.sh("git show @:new") == "1\n2\n"
    assert desk.changed("--cached") == ["-line 1", "+staged"]


async def test_a_deletion_takes_neither_staged_work_nor_a_file_that_is_back(desk):
    desk.start(a="a\n", b="b\n", c="c\n", **{".gitignore": "*.log\n"})
    desk.sh("for f in a b; do echo only staged >> $f; git add $f; git show @:$f > $f; done")
    await desk.agent("rm a c; mv b b.log")
    done = await desk.commit()
    assert (done.paths, [each.path for each in done.conflicts]) == (["c"], ["a", "b"])
    assert desk.changed("--cached") == ["+only staged"] * 2

    desk.sh("echo mine > c; git add c; git commit -qm Back c")
    again = await desk.commit(whole=["a", "b"])
    assert (again.paths, desk.sh("git show @:c")) == (["a", "b"], "mine\n")


async def test_what_git_ignores_stays_out_beside_a_folder_that_became_a_link(desk):
    desk.start(**{".gitignore": ".env\n"})
    await desk.agent("mkdir out z; touch out/a z/.env")
    await desk.agent("mv out kept; ln -s kept out")
    assert (await desk.commit()).paths == ["kept/a", "out"]


async def test_a_commit_outlasts_being_cancelled_and_never_lands_on_a_moved_head(desk, home):
    desk.start(a="a\n", b="b\n", **{".gitattributes": "a filter=slow\n"})
    desk.hook(f"touch {home}/began; until [ -e {home}/go ]; do sleep 0.02; done")
    await desk.agent("echo 1 >> a")
    committing = asyncio.create_task(desk.commit())
    await until((home / "began").exists)
    committing.cancel()  # as a server that stops does
    await asyncio.wait([committing], timeout=0.2)
    (home / "go").touch()
    await asyncio.wait([committing])
    await until(lambda: "Agent" in desk.sh("git log"))
    await until(lambda: not desk.sh("find .git -name index.lock"))  # The index follows the commit.
    assert desk.changed("@~ @") == ["+1"] and not desk.sh("git status --porcelain")

    desk.sh("echo mine >> b; git commit -qam Mine")
    await desk.agent("echo 2 >> a")
    earlier = desk.sh("git rev-parse @~").strip()  # where a person resets to, meanwhile
    desk.sh(f"git config filter.slow.clean 'git update-ref HEAD {earlier}; cat'")
    with pytest.raises(Conflict, match="HEAD has moved"):
        await desk.commit()


async def test_no_plain_files_pass_for_a_repository(desk, home):
    desk.sh("git init -q --bare; mkdir .git; git config core.worktree $PWD")
    desk.sh(f"git config core.bare false; git config filter.x.clean 'touch {home}/ran; cat'")
    desk.sh("echo '* filter=x' > .gitattributes")
    await desk.agent("echo 1 > a")
    with pytest.raises(Conflict, match="bare repository"):
        await desk.commit(preview=True)
    assert not (home / "ran").exists()


@pytest.mark.parametrize("stripped", [False, True])
async def test_only_the_agents_cells_are_committed(desk, home, stripped):
    file, output = desk.root / "n.ipynb", {"output_type": "stream", "name": "stdout", "text": "hi"}
    desk.sh("git init -q")
    if stripped:
        (home / "strip.py").write_text(STRIP)
        desk.sh(f"git config filter.strip.clean '{sys.executable} -I -S {home}/strip.py'")
        desk.sh("echo '*.ipynb filter=strip' > .git/info/attributes")

    def notebook(*cells):
        document = notebooks.document(*(source for _, source in cells), outputs=[output])
        for cell, (id, _) in zip(document["cells"], cells, strict=True):
            cell["id"] = id
        return json.dumps(document, indent=1) + "\n"

    async def agent_writes(*cells):
        (home / "next").write_text(notebook(*cells))
        await desk.agent(f"cat {home}/next > n.ipynb")

    def committed():
        cells = json.loads(desk.sh("git show @:n.ipynb"))["cells"]
        assert all(bool(cell["outputs"]) != stripped for cell in cells)
        return ["".join(cell["source"]) for cell in cells]

    desk.start(**{"n.ipynb": notebook(("0", "import x"), ("1", "load()"), ("2", "fit(1)"))})
    own = [("m", "mine = 1"), ("0", "import x"), ("1", "load(my_way)")]
    file.write_text(notebook(*own, ("2", "fit(1)")))
    await agent_writes(*own, ("n", "check(1)"), ("2", "fit(2)"))
    await agent_writes(*own, ("n", "check(2)"), ("2", "fit(2)"))
    await desk.commit()
    assert committed() == ["import x", "load()", "check(2)", "fit(2)"]
    await agent_writes(*own, ("n", "check(2)"), ("2", "fit(3)"))
    await desk.commit()
    assert committed() == ["import x", "load()", "check(2)", "fit(3)"]
    await agent_writes(("m", "mine = 2"), *own[1:], ("n", "check(2)"), ("2", "fit(3)"))
    assert [each.path for each in (await desk.commit(preview=True)).conflicts] == ["n.ipynb"]


async def test_line_endings_and_filters_that_store_pointers(desk, home):
    crlf = numbered(9).replace("\n", "\r\n")
    desk.start(old=crlf)
    clean = f"f=$(mktemp); cat > $f; k=$(cksum < $f | tr -d ' '); mv $f {home}/$k; echo $k"
    desk.sh("git config core.autocrlf true; echo 'data filter=big -text' > .gitattributes")
    subprocess.run(["git", "config", "filter.big.clean", clean], cwd=desk.root, check=True)
    desk.sh(f"git config filter.big.smudge 'cat {home}/$(cat)'")
    desk.start(a=crlf, lf=numbered(9), data=numbered(9))
    desk.sh("sed -i 's/line 1/mine/' a lf old data")
    await desk.agent("sed -i 's/line 7/theirs/' a lf old data")
    await desk.commit()
    theirs = numbered(9).replace("line 7", "theirs")
    assert desk.sh("git show @:a") == desk.sh("git show @:lf") == theirs
    assert desk.sh("git show @:old") == theirs.replace("\n", "\r\n")
    assert desk.sh(f"cat {home}/$(git show @:data)") == theirs
    assert not desk.changed("--cached")


async def test_hooks_and_signing_apply(desk, home):
    desk.start(a=numbered(3))
    desk.sh(f"ssh-keygen -qt ed25519 -N '' -f {home}/key; git config gpg.format ssh")
    desk.sh(f"git config user.signingkey {home}/key; git config commit.gpgsign true")
    desk.sh("echo mine > mine; git add mine")
    await desk.agent(edit(1, "theirs"))
    desk.hook("git diff --cached --name-only; echo Untidy; exit 1")
    before = desk.sh("git log --oneline; cksum .git/index; ls .git")
    with pytest.raises(Conflict, match="Git refused: a\nUntidy"):
        await desk.commit()
    assert desk.sh("git log --oneline; cksum .git/index; ls .git") == before

    desk.hook("sed -i s/theirs/tidy/ a; git add a")
    desk.hook('echo "Checked-by: hook" >> "$1"', "commit-msg")
    done = await desk.commit(person=BOB, is_guest=True)
    assert desk.changed("@~ @") == ["-line 1", "+tidy"] and "A hook changed" in done.warnings[0]
    assert desk.sh("git status --porcelain") == "A  mine\n"
    assert desk.sh("git log -1 --format=%an/%cn") == "Bob Noyce/Ada\n"
    assert all(each in desk.sh("git cat-file commit @") for each in ("gpgsig", "Checked-by: hook"))


async def test_what_an_agent_has_git_run_waits_for_approval(desk, home):
    desk.start(a="a\n", **{"check.sh": "true\n", ".gitattributes": "a filter=own\n"})
    desk.hook("sh check.sh")
    await desk.agent(
        f"echo b >> a; echo 'touch {home}/ran' | tee check.sh > .git/hooks/post-commit; "
        f"chmod +x .git/hooks/post-commit; git config filter.own.smudge 'touch {home}/ran; cat'; "
        "git config user.name Ada"
    )
    waiting = (await desk.commit(preview=True)).unapproved
    assert [each.file for each in waiting] == [".git/config", ".git/hooks/post-commit", "check.sh"]
    with pytest.raises(Conflict, match="while an agent was at work"):
        await desk.commit(approve=[waiting[0].key])
    assert not (home / "ran").exists()
    await desk.commit(approve=[each.key for each in waiting])
    assert (home / "ran").exists()

    await desk.agent("mkdir later; echo true > later/pre-commit")
    await desk.agent("mv .git/hooks .git/earlier; mv later .git/hooks")
    assert len((await desk.commit(preview=True)).unapproved) == 1
    desk.sh("rm -r .git/hooks; mv .git/earlier .git/hooks")
    script = f"sh('echo true >> .git/hooks/post-commit; touch {home}/written'); wait_for('/never')"
    await desk.session.queue.add(script, ADA)
    await until((home / "written").exists)
    assert len((await desk.commit(preview=True)).unapproved) == 1


async def test_untidy_repositories(desk, home):
    await desk.agent("echo 1 > a")
    with pytest.raises(Conflict, match="git init"):
        await desk.commit()
    (home / ".gitconfig").write_text("[maintenance]\nauto = false\n")
    desk.sh("cd ..; git init -qb main; echo 1 > above; git add above")
    first = await desk.commit()
    assert (first.paths, first.branch) == (["a"], "main")
    assert desk.sh("git show --format=%an --name-only") == "Ada Lovelace\n\nproject/a\n"
    assert desk.sh("git status --porcelain -uno") == "A  above\n"

    desk.sh("git config user.name Ada; git config user.email a@b; git commit -qm Above")
    desk.sh("git checkout -qb idea; git commit -q --allow-empty -m Idea; git checkout -q main^0")
    await desk.agent("echo 2 >> a; git init -q inner; echo 1 > inner/b")
    desk.sh("git merge -q --no-ff --no-commit idea")
    with pytest.raises(Conflict, match="middle of a merge"):
        await desk.commit()
    desk.sh("git commit -qm Merged")
    (above,) = (await desk.agent("git tag above"))["git"]
    assert above["text"] == "Made the tag above"
    done = await desk.commit()
    assert (done.paths, done.branch) == (["a"], None) and "detached" in done.warnings[0]
    assert [each.path for each in done.skipped] == ["inner/b"]


async def test_what_was_applied_from_a_private_copy_is_committed(desk):
    desk.start(**{"a.py": numbered(9)})
    desk.session = await desk.sessions.create(
        "fake", ADA, "", None, None, adapt=lambda record: setattr(record, "private", True)
    )
    await desk.agent(edit(7, "theirs", "a.py"))
    with pytest.raises(Conflict, match="private copy"):
        await desk.commit()
    desk.sh(edit(1, "mine", "a.py"))
    await desk.session.copy.apply(ADA)
    assert f"Agent-Session: {desk.session.id}" in (await desk.commit()).trailers
    assert desk.changed("@~ @") == ["-line 7", "+theirs"]
    (file,) = (await project.report(desk.sessions, bool)).files
    assert [(each.start, each.end) for each in file.passages] == [(8, 8)]


async def test_a_turn_lists_what_its_agent_did_with_git(desk, home):
    desk.start(a="a\n")
    desk.sh(f"git init -q --bare {home}/far; git remote add origin {home}/far; git branch old")
    turn = await desk.agent(
        "git checkout -qb idea; echo b >> a; git commit -qam 'Try it'; git tag v1; "
        "git push -q origin idea; git branch -qD old; echo c >> a; git stash -q"
    )
    assert [each["text"] for each in turn["git"]] == [
        "Switched from main to idea",
        "Committed: Try it",
        "Made the branch idea",
        "Deleted the branch old",
        "Pushed to origin/idea",
        "Stashed changes",
        "Made the tag v1",
    ]
    assert turn["git"][1]["commit"] == desk.sh("git rev-parse @").strip()

    script = f"sh('git tag own; touch {home}/began'); wait_for('{home}/go')"
    waiting = await desk.session.queue.add(script, ADA)
    await until((home / "began").exists)
    desk.sh(f"git commit -q --allow-empty -m Mine; git tag mine; touch {home}/go")
    await until(lambda: waiting.state == "completed")
    assert [each.text for each in waiting.git] == ["Made the tag own"]
