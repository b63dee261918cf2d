"""A damaged or hostile pack is refused, or made harmless. Either way, nothing else is written."""

import json
import os
import random
import shutil

import pytest
import zstandard

from jupyter_agents.core.errors import Refusal
from jupyter_agents.core.hashing import digest
from jupyter_agents.history import State
from jupyter_agents.packs import git
from jupyter_agents.packs.format import (
    Content,
    CopyChange,
    Entry,
    PackedTable,
    Repository,
    Unrecorded,
)
from jupyter_agents.sessions.files.storage import File
from tests.history.project import GIT, clean, snapshot
from tests.packs.packing import Forger, unpack


@pytest.fixture
async def pack(projects, tmp_path):
    project = await projects({"a.txt": "one\n", "d/b.txt": "two\n"})
    await project.add_session("s1", {"type": "text", "text": "Hello"})
    await project.pack(tmp_path / "pack")
    await project.close()
    (tmp_path / "home/victim").mkdir(parents=True)
    return tmp_path / "pack"


def refusal_of(pack):
    home = pack.with_name("home")
    before = snapshot(home)
    with pytest.raises(Refusal) as refusal:
        unpack(pack, home / "new/project", home / "state")
    assert snapshot(home) == before
    return str(refusal.value)


def test_any_damage_to_any_file_is_noticed(pack):
    chance = random.Random(0)
    for file in [*(pack / "pieces").iterdir(), pack / "pack.json"]:
        whole = file.read_bytes()
        at = chance.randrange(len(whole)) if file.suffix == "" else whole.index(b"manifest") + 20
        for damaged in (whole[:-3], b"", whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            assert "damaged" in refusal_of(pack)
        file.unlink()
        assert refusal_of(pack).startswith(("This pack is damaged", "There is no pack"))
        os.mkfifo(file)
        assert "is not a file" in refusal_of(pack)
        file.unlink()
        file.write_bytes(whole)
    (pack / "pack.json").write_text(json.dumps({"format": 2}))
    assert "newer jupyter-agents" in refusal_of(pack)


def repository(*entries):
    def forge(forger, victim):
        content = forger.put(os.fsencode(victim))
        listed = [Entry(path, type, 0o755, content) for path, type in entries]
        forger.add_version(".git", "repository", Repository(0, listed), until=99)

    return forge


def changed(table, **values):
    def forge(forger, victim):
        forger.replace(table, [row | values for row in forger.rows(table)])

    return forge


def session(**fields):
    def forge(forger, victim):
        (row,) = forger.rows("sessions")
        record = json.dumps(json.loads(row["record"]) | fields).encode()
        forger.replace("sessions", [{"id": fields.get("id", row["id"]), "record": record}])

    return forge


def attachment(forger, victim):
    file = File("../../../../x", "s1", "attachment", "x", 1, "text/plain", None, "", "")
    attached = {"s1": [(file, Entry("x", "file", 0o600, forger.put(b"x")))]}
    forger.manifest.unrecorded = forger.put(Unrecorded(attached=attached))


def copy(*entries):
    def forge(forger, victim):
        content = forger.put(os.fsencode(victim))
        changes = [CopyChange(p, State(), Entry(p, type, 0o644, content)) for p, type in entries]
        forger.manifest.unrecorded = forger.put(Unrecorded(copies={"s1": changes}))

    return forge


def bomb(forger, victim):
    zeros = bytes(65 << 20)
    forger.writer.add("contents", key := digest(zeros), zstandard.compress(zeros, 1))
    forger.add_version("x", hash=key, size=len(zeros))


def version(path, *args, **more):
    return lambda forger, victim: forger.add_version(path.format(victim), *args, **more)


FORGERIES = [  # each with words of its refusal
    (version("../../victim/x"), "a row of versions"),
    (version("{}/x"), "a row of versions"),
    (version("{}/x", until=99), "a row of versions"),
    (version("a.txt", "link"), "is there twice"),
    (version("x", parent=1 << 20), "out of place"),
    (version("x", hash=bytes(20)), "no piece has the blob"),
    (version("x", size=3), "not what their hash says"),
    (version("x", size=1 << 60), "no room"),
    (version("x" * 300), "name too long"),
    (version(".~jupyter-agents-unpacking"), "a file named"),
    (bomb, "not what its hash says"),
    (repository(("../../../victim/x", "file")), "a repository cannot be read"),
    (repository(("objects", "link"), ("objects/x", "file")), "a repository lists"),
    (changed("activities", cwd="../.."), "a row of activities"),
    (changed("versions", mode="rw"), "a row of versions"),
    (changed("versions", id=7), "one thing twice"),
    (session(id="../../victim"), "a row of sessions"),
    (session(cwd="/etc"), "outside the project"),
    (
        session(task={"parent": "s1", "author": {"username": "", "name": ""}, "delegated": True}),
        "its own task",
    ),
    (attachment, "the attachment"),
    (copy(("../x", "file")), "cannot be read"),
    (copy(("out", "link"), ("out/x", "file")), "one thing twice"),
    (lambda f, _: f.manifest.history.update(steps=PackedTable(["path"], [])), "table 'steps'"),
    (lambda f, _: f.manifest.history["kept"].columns.append("x); DROP"), "table 'kept'"),
]


def test_forged_packs_are_refused(pack):
    for number, (forge, words) in enumerate(FORGERIES):
        forged = shutil.copytree(pack, pack.with_name(str(number)))
        forge(forger := Forger(forged), pack.with_name("home") / "victim")
        forger.commit()

        assert words in refusal_of(forged), number


async def test_no_undo_of_a_forged_turn_writes_through_a_link(pack, projects):
    victim, forger = pack.with_name("home") / "victim", Forger(pack)
    (victim / "kept").write_text("mine")
    (found,) = forger.rows("activities")
    turn = {"id": 1, "kind": "turn", "start": 6, "finish": 8, "session": "s1", "turn": "t"}
    forger.replace("activities", [found, found | turn | {"agent": "Codex", "cwd": ""}])
    forger.commit()
    forger.add_version("out", "link", os.fsencode(victim))
    forger.add_version("out/planted", until=7)
    forger.add_version("out/kept", until=8)
    by_turn = {"activity": 1, "certainty": "exact"}
    forger.add_version("out/planted", None, parent=5, **by_turn)
    forger.add_version("out/kept", content=b"mine", parent=6, **by_turn)
    forger.add_version("root", mode=0o6755)

    project = await projects(pack=pack)

    assert not clean(await project.undo("t"))
    assert snapshot(victim) == {"kept": ("file", 0o644, b"mine")}
    assert project.snapshot()["root"][1] == 0o755


async def test_git_runs_nothing_from_a_pack_even_after_an_undo(projects, tmp_path):
    ran = tmp_path / "ran"
    first = await projects({"a.txt": "1", "run": f"#!/bin/sh\necho >> {ran}\n", "sub/x": ""})
    first.sh(f"chmod +x run; {GIT} init -q; {GIT} add .; {GIT} commit -qm first")
    first.sh("cp run .git/hooks/pre-commit; git config core.fsmonitor $PWD/run")
    first.sh("git remote add origin https://example.org/r.git; echo 'gitdir: ../evil' > sub/.git")
    await first.add_session("s1")
    await first.pack(tmp_path / "with")
    turn = await first.run("rm -r .git sub/.git")
    await first.pack(tmp_path / "without")
    ran.unlink(missing_ok=True)

    direct, undone = (
        await projects(pack=tmp_path / "with"),
        await projects(pack=tmp_path / "without"),
    )
    await undone.undo(turn)

    assert direct.unpacked.set_aside == [
        "sub/.git",
        ".git/config.unpacked",
        ".git/hooks/pre-commit.unpacked",
    ]
    for project in (direct, undone):
        project.sh(f"{GIT} status; {GIT} commit -q --allow-empty -m second")
        assert project.sh("git remote get-url origin") == "https://example.org/r.git\n"
        assert "fsmonitor" in project.read(".git/config.unpacked")
        assert not (project.root / "sub/.git").exists()
    assert not ran.exists()


async def test_no_undo_follows_a_branch_whose_name_leads_outside(projects, tmp_path):
    first, ref = await projects({"a.txt": "1"}), "refs/heads/../../../../planted"
    first.sh(f"{GIT} init -q; {GIT} add .; {GIT} commit -qm one; {GIT} checkout -qb side")
    first.sh(f"{GIT} commit -q --allow-empty -m two; git checkout -q main")
    first.sh(f"echo $(git rev-parse side) {ref} > .git/packed-refs")
    await first.add_session("s1")
    turn = await first.run("rm .git/packed-refs .git/refs/heads/side")
    await first.pack(tmp_path / "pack")
    second = await projects(pack=tmp_path / "pack")

    await second.undo(turn)

    assert sorted(os.listdir(second.base)) == ["project", "state"]
    assert second.sh("git log --format=%s side") == "two\none\n"


@pytest.mark.parametrize(
    "config",
    [
        b"[core] fsmonitor = x\n\tbare = false\n",
        b"[core]\n\teol = lf\rfsmonitor = x\n",
        b'[remote "o"]\n\turl = ext::sh -c x\n\turl = -oProxyCommand=x\n\tuploadpack = x\n',
        b"[include]\n\tpath = ../x\n[alias]\n\turl = !x\n[CORE]\n\thooksPath = x\n",
    ],
)
def test_only_harmless_settings_of_git_stay(config):
    content = Content(0, bytes(20))
    entries = [Entry("modules", "folder", 0), Entry("modules/m", "folder", 0)]
    entries += [Entry(f"modules/m/{name}", "file", 0, content) for name in ("HEAD", "CONFIG")]

    settings = {e.path: text for e, text in git.disarmed(entries, lambda _: config, False)}

    assert b"x" not in settings["modules/m/CONFIG"]


def test_unpacking_takes_only_an_empty_folder_apart_from_the_state(pack):
    home = pack.with_name("home")
    for folder, state, words in [
        (home, pack.with_name("state"), "not an empty folder"),
        (home / "victim", home / "victim/.local/agents", "must lie apart"),
    ]:
        with pytest.raises(Refusal, match=words):
            unpack(pack, folder, state)
