"""A backup sends only what is new, is whole at every moment, and forgets what history does."""

import errno
import itertools
import random
import shutil
import time

import msgspec
import pytest

from jupyter_agents.core import state
from jupyter_agents.core.errors import Conflict, Unavailable
from jupyter_agents.core.records import iso
from jupyter_agents.packs import backup, lineage, places
from jupyter_agents.packs.reader import Reader
from jupyter_agents.packs.unrecorded import UnrecordedFiles
from tests.history.project import ADA, clean, snapshot, until
from tests.packs.packing import all_bytes, unpack

DATA = random.Random(2).randbytes(6 << 20)
SMALL = {"max_file_size": 1 << 20}
_numbers = itertools.count()


def restored(pack):
    base = pack.with_name(f"restored{next(_numbers)}")
    unpack(pack, base / "project", base / "state")
    return snapshot(base / "project")


class Failing(places.Folder):
    """Stops after some changes, as a kill or a lost connection does."""

    left = float("inf")

    def _write(self, name, data):
        self._count()
        super()._write(name, data)

    def _delete(self, name):
        self._count()
        super()._delete(name)

    def _count(self):
        self.left -= 1
        if self.left < 0:
            raise ConnectionResetError(104, "Connection reset by peer")


async def test_only_new_pieces_are_sent_and_none_is_ever_rewritten(projects, tmp_path):
    texts = {f"d{n % 9}/f{n}": DATA[n * 2000 : n * 2000 + 2000] for n in range(600)}
    project, pack = await projects(texts | {"large": DATA[::-1]}, **SMALL), tmp_path / "backup"
    packer = project.packer(pack)
    assert (await project.back_up(packer)).sent > len(DATA)
    before = {piece: piece.stat().st_ctime_ns for piece in (pack / "pieces").iterdir()}

    project.write("d0/f0", "edited")
    assert (await project.back_up(packer)).sent < 50_000
    assert (await project.back_up(packer)).sent == 0
    project.sh("mv large moved")
    assert (await project.back_up(project.packer(pack))).sent < 100_000  # as after a restart

    assert all(p.stat().st_ctime_ns == time for p, time in before.items() if p.exists())
    assert restored(pack) == project.snapshot()
    assert pack.stat().st_mode & 0o077 == 0


async def test_quick_runs_miss_no_change_to_either_store(projects, tmp_path):
    project, chance = await projects({f"f{n}": f"{n}\n" for n in range(300)}), random.Random(3)
    quick, turns = project.packer(tmp_path / "quick"), []
    await project.add_session("s1")
    for step in range(12):
        name = f"f{chance.randrange(300)}"
        turns.append(await project.run(chance.choice([f"echo {step} >> {name}", f"rm -f {name}"])))
        await project.history.keep([chance.choice(turns)], kept=chance.random() < 0.7)
        if chance.random() < 0.4:
            await project.undo(chance.choice(turns))
        await project.add_events("s1", chance.randrange(1, 600), {"type": "text", "text": name})
        await project.back_up(quick)
    await project.back_up(project.packer(tmp_path / "fresh"))

    def contents(pack):
        reader = places.at(str(pack))
        manifest = Reader(reader).open(reader.head().manifest)
        return manifest.history, manifest.sessions

    assert contents(tmp_path / "quick") == contents(tmp_path / "fresh")


async def test_a_run_that_is_cut_short_anywhere_leaves_a_whole_backup(projects, tmp_path):
    project, place = await projects({"a": "1", "b": "secret"}), Failing(tmp_path / "backup")
    await project.back_up(packer := project.packer(place))
    for changes in itertools.count():
        last = project.snapshot()
        project.write("a", f"secret {changes}")
        await project.history.purge("a", keep_current=True)
        place.left = changes
        try:
            await project.back_up(packer, thorough=True)
            break
        except Unavailable as refusal:
            assert "Connection reset" in str(refusal)
        assert restored(place.path) in (last, project.snapshot())
        killed = changes % 2  # or else only the connection was lost
        place.left, packer = float("inf"), project.packer(place) if killed else packer
        await project.back_up(packer)
        assert restored(place.path) == project.snapshot()
        assert all_bytes(place.path).count(b"secret ") == 1
    assert changes > 5


async def test_a_purge_reaches_the_backup_and_a_deleted_large_file_lasts_until_one(
    projects, tmp_path
):
    files = {"a": "kept", ".env": "SECRET-1", "large": b"SECRET-2" + DATA}
    project, pack = await projects(files, **SMALL), tmp_path / "backup"
    await project.back_up(packer := project.packer(pack))
    project.sh("rm large .env")
    await project.back_up(project.packer(pack))
    copy = await projects(pack=pack, **SMALL)
    assert clean(await copy.history.recover(ADA, ["large", ".env"]))
    assert (copy.root / "large").read_bytes() == files["large"]

    for path in (".env", "large"):
        await project.history.purge(path)
    await project.back_up(packer, thorough=True)

    assert b"SECRET" not in all_bytes(pack)
    assert restored(pack) == project.snapshot()


async def test_damage_on_either_side_is_mended_or_named(projects, tmp_path):
    project, pack = await projects({"a": "first", "b": "second"}), tmp_path / "backup"
    await project.back_up(packer := project.packer(pack))
    for piece in (pack / "pieces").iterdir():
        piece.write_bytes(b"")
    await project.history.for_pack(
        lambda source: (
            source.db.execute("UPDATE chunks SET data = x'00' WHERE instr(data, 'first')") and None
        )
    )

    packed = await project.back_up(packer, thorough=True)

    assert packed.warnings == ["a is damaged in history. Run `jupyter agents check`."]
    assert restored(pack) == project.snapshot()


async def test_a_failing_disk_takes_nothing_out_of_the_backup(projects, tmp_path, monkeypatch):
    files = {"large": DATA[: 2 << 20], ".git/HEAD": "x", ".git/objects/large": DATA[-2 << 20 :]}
    project, pack = await projects(files, **SMALL), tmp_path / "backup"
    await project.back_up(project.packer(pack))
    whole = restored(pack)

    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(UnrecordedFiles, "_open", fail)
    packed = await project.back_up(project.packer(pack))

    assert "large cannot be read: Input/output error." in packed.warnings
    assert restored(pack) == whole and whole.keys() >= files.keys()


async def test_no_name_in_the_project_makes_the_backup_unreadable(projects, tmp_path):
    project = await projects({"a": "work", ".GIT/hooks/pre-commit": "x"})
    await project.back_up(project.packer(tmp_path / "backup"))

    assert sorted(restored(tmp_path / "backup")) == [".GIT", "a"]


async def test_a_store_that_is_behind_the_backup_leaves_it_alone(projects, tmp_path):
    """A home folder that is put back from last week's tape has the same owner."""
    project, pack = await projects({"a": "last week"}), tmp_path / "backup"
    await project.back_up(project.packer(pack))
    await project.close()
    shutil.copytree(project.base, tape := tmp_path / "tape")
    await project.open()
    project.write("a", "yesterday")
    await project.back_up(project.packer(pack))
    await project.close()
    shutil.rmtree(project.base)
    shutil.copytree(tape, project.base)
    await project.open()

    with pytest.raises(Conflict, match="holds a later backup"):
        await project.back_up(project.packer(pack))
    assert restored(pack)["a"][-1] == b"yesterday"


async def test_a_run_gives_way_to_a_writer_that_finished_meanwhile(projects, tmp_path):
    class Overtaken(places.Folder):
        def _write(self, name, data):
            super()._write(name, data)
            if waiting:
                waiting.pop().run()

    project, pack, waiting = await projects({"a": "1"}), tmp_path / "backup", []
    await project.back_up(slow := project.packer(Overtaken(pack)))
    project.write("a", "2")
    waiting.append(project.packer(pack))

    with pytest.raises(Conflict, match="Something else wrote"):
        await project.back_up(slow)
    assert restored(pack) == project.snapshot()


async def test_a_backup_outlives_the_loss_of_what_it_is_for(projects, tmp_path):
    project, pack = await projects({"a": "work"}), tmp_path / "backup"
    await project.back_up(packer := project.packer(pack))
    whole = project.snapshot()
    shutil.rmtree(project.root)
    with pytest.raises(Unavailable, match="is gone"):
        await project.back_up(packer)
    afresh = await projects()
    with pytest.raises(Conflict, match="unpack` gets that back"):
        await afresh.back_up(afresh.packer(pack))
    with pytest.raises(Conflict, match="holds a backup"):
        await afresh.pack(pack)

    heir = await projects(pack=pack)

    assert heir.snapshot() == whole
    assert (await heir.back_up(heir.packer(pack))).warnings == []


async def test_a_trial_of_a_backup_does_not_take_it_over_while_the_project_exists(
    projects, tmp_path
):
    project, pack = await projects({"a": "work"}), tmp_path / "backup"
    await project.back_up(project.packer(pack))
    unpack(pack, project.base / "first", project.state_dir)
    head = places.at(str(pack)).head()
    first = state.holding(project.state_dir, project.base / "first").folder
    head = msgspec.structs.replace(head, owner=lineage.owner(first, 0))

    def is_heir(name):
        unpack(pack, project.base / name, project.state_dir)
        return lineage.is_heir(state.holding(project.state_dir, project.base / name).folder, head)

    assert not is_heir("trial")
    shutil.rmtree(project.base / "first")
    assert is_heir("first")


async def test_it_runs_daily_and_again_after_a_fault(projects, tmp_path, monkeypatch):
    for name in ("DAY", "GATHER", "FIRST_RETRY"):
        monkeypatch.setattr(backup, name, 0.02)
    project, seen = await projects({"a": "1"}), []
    (tmp_path / "disk").write_text("not mounted")
    settings = backup.BackupSettings(f"{tmp_path}/disk/{{project}}")
    keeper = backup.Backup(project.stores, settings, seen.append, list)
    await until(lambda: any("cannot be" in (status.fault or "") for status in seen))

    (tmp_path / "disk").unlink()
    project.write("a", "2")
    written = iso(time.time())
    await until(lambda: len({s.time for s in seen if s.time and s.time > written}) > 1)
    await keeper.stop()

    assert keeper.status.fault is None
    assert restored(tmp_path / "disk/project") == project.snapshot()
