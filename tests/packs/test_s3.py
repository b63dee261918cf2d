"""A backup on a real S3 server, through a lost connection, a purge and the loss of everything."""

import random
import shutil

from tests.history.project import snapshot
from tests.packs.packing import all_bytes
from tests.support.client import Chat
from tests.support.s3 import BUCKET, run_client, seaweedfs
from tests.support.waiting import until

URL = f"s3://{BUCKET}/ada/project"


def test_everything_comes_back_from_s3(new_server, tmp_path):
    with seaweedfs(tmp_path / "s3") as (line, env):
        options = f"--JupyterAgents.backup_url={URL}", "--JupyterAgents.history_max_file_size=99999"
        server = new_server(*options, env=env)
        (server.root / "data.bin").write_bytes(random.Random(0).randbytes(1 << 20))
        (server.root / "notes.md").write_text("one\n")
        (server.root / ".env").write_text("KEY=to-be-purged")
        server.define_fake()

        def backup():
            return server.api.get("status")["backup"]

        def backed_up():
            def is_whole():
                if (now := backup())["fault"] and not now["running"]:
                    server.api.post("backup")  # S3 answers some time before it can store.
                return not (now["running"] or now["fault"]) and now

            return until(is_whole, timeout=120)

        server.start()
        first, whole = backed_up(), snapshot(server.root)

        line.allowance = 200_000
        (server.root / "more.bin").write_bytes(random.Random(1).randbytes(1 << 20))
        chat = server.api.start("fake")
        turn = chat.run("sh('echo two >> notes.md; rm .env'); say('Done.')")
        assert "cannot be" in until(lambda: backup()["fault"])
        assert backup()["time"] == first["time"]
        server.kill()
        line.allowance = float("inf")
        assert server.cli("unpack", URL, tmp_path / "trial").returncode == 0
        assert snapshot(tmp_path / "trial") == whole

        events = Chat(server.start().api, chat.id).events()
        server.api.post("history/purge", path=".env")
        backed_up()
        whole = snapshot(server.root)
        server.stop()
        shutil.rmtree(server.root)
        shutil.rmtree(server.home / "data")
        unpacked = server.cli("unpack", URL, server.root, cwd=tmp_path)

        assert unpacked.returncode == 0, unpacked.stderr
        assert snapshot(server.root) == whole
        chat = Chat(server.start().api, chat.id)
        assert chat.events()[: len(events)] == events
        assert chat.undo(turn, paths=["notes.md"])["complete"]
        assert (server.root / "notes.md").read_text() == "one\n"
        backed_up()  # The project that was unpacked goes on with the same backup.
        server.stop()
        assert run_client(env, tmp_path, f"get({URL!r}, 'raw', recursive=True)")
        held = all_bytes(tmp_path / "raw")
        assert b"notes.md" in held and b"to-be-purged" not in held
