"""Private copies come back from a backup, and a pack quotes no session that it leaves out."""

import os
import shutil
from pathlib import Path

from tests.history.project import numbered, snapshot
from tests.packs.packing import all_bytes, unpack
from tests.support.client import Chat
from tests.support.waiting import until


def test_unapplied_work_outlives_the_disk_and_a_fork_leaves_without_its_parent(
    new_server, tmp_path
):
    backup, pack = tmp_path / "backup", tmp_path / "pack"
    options = f"--JupyterAgents.backup_url={backup}", "--JupyterAgents.history_max_file_size=99999"
    server = new_server(*options)
    root = server.root
    (root / "fit.py").write_text(numbered(9))
    (root / "old").mkdir()
    (root / "old/x").write_text("x")
    (root / "data.bin").write_bytes(b"data" * (1 << 19))
    (root / "mine").write_text("1")
    server.define_fake()
    chat = server.start().api.start("fake", private=True)
    (root / "mine").write_text("2")
    turn = chat.run(
        "sh('sed -i 1s/line/theirs/ fit.py; rm -r old; mkdir -p new/empty; echo y > new/y; "
        "chmod +x new/y; ln -s fit.py link; mv data.bin moved.bin')"
    )
    assert turn["state"] == "completed"
    (root / "fit.py").write_text(numbered(9) + "mine\n")

    parent = server.api.start("fake")
    parent.run("say('hush-hush')")
    first, fork = (server.api.post(f"{parent.path}/fork") for _ in range(2))
    assert fork["title"] == first["title"].replace("(fork)", "(fork 2)")
    server.api.post("pack", destination=str(pack), sessions=[fork["id"], chat.id])
    packed = all_bytes(pack)
    assert b"hush" not in packed and b"Forked from another session" in packed
    server.api.post("pack", destination=str(pack), sessions=[fork["id"], parent.id])
    assert fork["title"].encode() in all_bytes(pack)

    def copy():
        return server.api.request("get", f"{chat.path}/copy").json()

    def listed(summary):
        return [(change["path"], change["kind"]) for change in summary["changes"]]

    def backed_up():
        until(lambda: not server.api.get("status")["backup"]["running"])
        status = server.api.get("status")["backup"]
        assert (status["fault"], status["warning"]) == (None, None)

    before = listed(copy())
    server.api.post("backup")
    backed_up()
    server.stop()
    shutil.rmtree(root)
    shutil.rmtree(server.home / "data")
    assert server.cli("unpack", backup, root, cwd=tmp_path).returncode == 0
    chat = Chat(server.start().api, chat.id)

    until(lambda: "changes" in copy())
    assert listed(copy()) == before and len(before) == 7
    backed_up()  # The new server's first run has raced with the making of the copy.
    unpack(backup, tmp_path / "again", tmp_path / "state")
    assert list((tmp_path / "state").glob("*/environments/*/unpacked/root/new/y"))
    theirs = snapshot(Path(copy()["location"]) / "new")
    assert chat.do("copy/apply")["conflicts"] == []
    assert (root / "fit.py").read_text() == numbered(9).replace("line", "theirs", 1) + "mine\n"
    assert sorted(os.listdir(root)) == ["fit.py", "link", "mine", "moved.bin", "new"]
    assert snapshot(root / "new") == theirs and os.access(root / "new/y", os.X_OK)
    assert (root / "moved.bin").read_bytes() == b"data" * (1 << 19)
    assert (root / "mine").read_text() == "2"
