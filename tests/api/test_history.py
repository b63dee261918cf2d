"""History through the real server: authorship, recovery, restarts, limits and downloads."""

import io
import json
import os
import signal
import uuid
import zipfile

import httpx
import pytest

from tests.support.accounts import holders
from tests.support.client import changes
from tests.support.waiting import until
from tests.support.work import lines, write


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def started(new_server, *options, config=""):
    """`config` is Python that the server runs as it starts, to stage a fault."""
    server = new_server(*options)
    server.define_fake()
    (server.home / ".jupyter/jupyter_server_config.py").write_text(config)
    return server


def test_what_a_person_uploads_saves_and_computes_during_a_turn_outlives_its_undo(server, folder):
    ada, name = server.client("Ada"), folder.name
    (folder / "paper.txt").write_text(lines())
    kernel = ada.http.post("api/kernels", json={"path": name}).json()["id"]
    channel = ada.socket(f"api/kernels/{kernel}/channels")
    chat = ada.start("fake", cwd=name)
    turn = chat.prompt(write({"paper.txt": lines(l2="agent"), "agent.txt": "agent"}) + "\nask()")
    request = chat.request()
    until(lambda: len(ada.get(f"{chat.path}/review")["files"]) == 2)

    for chunk, piece in [(1, "AAEC"), (2, "AwQF"), (-1, "Bgc=")]:
        model = {"type": "file", "format": "base64", "content": piece, "chunk": chunk}
        ada.http.put(f"api/contents/{name}/upload.bin", json=model).raise_for_status()
    ada.save(f"{name}/paper.txt", lines(l2="agent", l9="person"))
    header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
    os.mkfifo(gate := server.folder / f"{name}-gate")
    code = f"open({str(gate)!r}).read()\nwith open('results.csv', 'w') as f: f.write('0.93')"
    cell = {"code": code, "silent": False}
    channel.send(header=header, parent_header={}, metadata={}, content=cell, channel="shell")
    until(lambda: ada.http.get(f"api/kernels/{kernel}").json()["execution_state"] == "busy")
    gate.write_text("")
    while json.loads(channel.connection.recv())["msg_type"] != "execute_reply":
        pass
    chat.answer(request)
    turn = chat.finish(turn)
    channel.close()
    ada.http.delete(f"api/kernels/{kernel}")

    preview = chat.undo(turn, preview=True)
    assert preview["applied"] == [f"{name}/agent.txt", f"{name}/paper.txt"]
    assert preview["skipped"] == []  # The agent was only waiting for its answer.
    assert chat.undo(turn)["applied"] == preview["applied"]
    assert contents(folder) == {
        "paper.txt": lines(l9="person").encode(),
        "upload.bin": bytes(range(8)),
        "results.csv": b"0.93",
    }
    author = ada.get("history/versions", path=f"{name}/upload.bin")["versions"][0]["author"]
    assert (author["name"], author["certainty"]) == ("Ada", "exact")


def test_what_a_jupyter_terminal_writes_during_a_turn_outlives_its_undo(server, folder, no_guard):
    chat = server.api.start("fake", cwd=folder.name)
    turn = chat.prompt("say('Working.'); wait_for('done')")
    until(lambda: chat.events("text"))
    name = server.api.http.post("api/terminals", json={"cwd": folder.name}).json()["name"]
    terminal = server.api.socket(f"terminals/websocket/{name}").connection

    terminal.send(json.dumps(["stdin", "sleep 1; echo mine > results.txt; touch done\n"]))
    turn = chat.finish(turn)
    terminal.close()
    server.api.http.delete(f"api/terminals/{name}")

    assert {change["certainty"] for change in turn["changes"]} == {"ambiguous"}
    assert chat.undo(turn)["applied"] == []
    assert (folder / "results.txt").read_text() == "mine\n"


def test_a_persons_rename_copy_and_deletion_are_theirs(server, folder):
    ada, name = server.client("Ada"), folder.name
    for file in ("old.txt", "gone.txt"):
        ada.save(f"{name}/{file}", file)
    chat = ada.start("fake", cwd=name)
    turn = chat.prompt("ask()")
    request = chat.request()

    ada.http.patch(f"api/contents/{name}/old.txt", json={"path": f"{name}/new.txt"})
    ada.http.post(f"api/contents/{name}", json={"copy_from": f"{name}/new.txt"})
    ada.http.delete(f"api/contents/{name}/gone.txt")
    chat.answer(request)

    assert changes(chat.finish(turn)) == {}
    assert sorted(contents(folder)) == ["new-Copy1.txt", "new.txt"]
    versions = ada.get("history/versions", path=f"{name}/new.txt")["versions"]
    assert [v["path"] for v in versions] == [f"{name}/new.txt", f"{name}/old.txt"]
    own = ada.get("history/timeline", author=f"user:{versions[0]['author']['username']}")
    assert {entry["kind"] for entry in own["entries"]} == {"save"}


def test_500_deleted_files_raise_a_notice_while_the_turn_runs(server, folder):
    (folder / "data").mkdir()
    for number in range(500):
        (folder / f"data/{number}.csv").write_text(str(number))
    before, news = contents(folder), server.api.socket()
    news.send(follow=True)
    chat = server.api.start("fake", cwd=folder.name)

    def notice(count):
        told = news.receive(lambda message: message.get("deletion", {}).get("count") == count)
        return told["deletion"]

    turn = chat.prompt("sh('rm -r data'); ask()")
    deletion = notice(500)
    assert (deletion["folder"], deletion["author"]["turn"]) == (f"{folder.name}/data", turn)
    chat.finish(turn)
    assert deletion["id"] in [
        each["id"] for each in server.api.get("history/deletions")["deletions"]
    ]

    server.api.post("history/recoveries", deletion=deletion["id"])

    assert contents(folder) == before
    assert notice(0)["id"] == deletion["id"]
    assert server.api.get(f"{chat.path}/review")["undos"][0]["count"] == 500
    news.close()


def test_a_deleted_git_folder_comes_back_whole(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    git = "git -c user.name=Ada -c user.email=ada@example.org -c maintenance.auto=false"
    chat.run(f"sh('git init -q && echo 1 > a && git add a && {git} commit -qm first')")
    before, path = contents(folder), f"{folder.name}/.git"
    assert changes(chat.run("sh('rm -rf .git')")) == {path: "deleted"}

    (deletion,) = (
        d for d in server.api.get("history/deletions")["deletions"] if d["folder"] == folder.name
    )
    assert (deletion["count"], deletion["repositories"]) == (1, 1)
    server.api.call("delete", f"history/deletions/{deletion['id']}")
    assert deletion not in server.api.get("history/deletions")["deletions"]
    deleted = server.api.get("history/deleted")["deleted"][0]
    assert (deleted["path"], deleted["type"]) == (path, "repository")
    assert server.api.post("history/recoveries", paths=[path], preview=True)["applied"] == [path]
    assert not (folder / ".git").exists()
    server.api.post("history/recoveries", paths=[path])

    assert contents(folder) == before
    assert chat.run("sh('git fsck --strict')")["state"] == "completed"


def test_a_purged_key_is_gone_from_the_store(server, folder):
    path, key = f"{folder.name}/keys.env", uuid.uuid4().hex
    chat = server.api.start("fake", cwd=folder.name)
    (folder / "keys.env").write_text(f"KEY={key}\n")
    chat.run(write({"keys.env": "KEY=\n"}))
    leaked = server.api.get("history/versions", path=path)["versions"][-1]["id"]

    def stored():
        return holders(server.home / "data/agents", key)

    assert stored()
    assert server.api.post("history/purge", path=path, keep_current=True)["versions"] == 1

    assert not stored()
    assert server.api.request("get", f"history/versions/{leaked}/content").status_code >= 400
    assert len(server.api.get("history/versions", path=path)["versions"]) == 1
    assert (folder / "keys.env").read_text() == "KEY=\n"
    assert server.api.post("history/check")["ok"]


def test_versions_and_zips_go_out_only_as_attachments(server, folder):
    page = "<script>alert(1)</script>"
    server.api.save(f'{folder.name}/a"é.html', page)
    checkpoint = server.api.post("history/checkpoints", label="Sent")["id"]
    (version,) = server.api.get("history/versions", path=f'{folder.name}/a"é.html')["versions"]

    content = server.api.request("get", f"history/versions/{version['id']}/content")
    archive = server.api.request(
        "get", f"history/checkpoints/{checkpoint}/zip", params={"folder": folder.name}
    )

    for reply in (content, archive):
        assert reply.headers["Content-Disposition"].startswith("attachment;")
        assert reply.headers["Content-Type"] == "application/octet-stream"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    zipped = zipfile.ZipFile(io.BytesIO(archive.content))
    files = [zipped.read(entry).decode() for entry in zipped.infolist() if not entry.is_dir()]
    assert (content.text, files) == (page, [page])
    assert server.api.get("history/diff", after=version["id"])["after_text"] == page


@pytest.mark.parametrize(
    ("method", "route", "given", "status"),
    [
        ("get", "diff", {}, 400),
        ("get", "diff", {"after": "9" * 30}, 404),
        ("get", "timeline", {"author": "nobody"}, 400),
        ("get", "deleted", {"limit": 0}, 400),
        ("get", "versions", {"path": "../outside"}, 400),
        ("get", "checkpoints/none/zip", {}, 404),
        ("post", "purge", {"path": ""}, 400),
        ("post", "purge", {"path": "."}, 400),
        ("post", "recoveries", {}, 400),
        ("post", "recoveries", {"deletion": "none"}, 404),
        ("post", "restores/none/finish", {}, 404),
        ("delete", "deletions/none", {}, 404),
    ],
)
def test_a_bad_request_is_refused(server, method, route, given, status):
    where = "json" if method == "post" else "params"
    assert server.api.request(method, f"history/{route}", **{where: given}).status_code == status


def test_a_wrong_restore_is_undone_after_a_restart_and_a_large_file_is_never_deleted(new_server):
    server = started(new_server, "--JupyterAgents.history_max_file_size=1000").start()
    server.api.save("paper.txt", "draft")
    wrong = server.api.post("history/checkpoints", label="Early")["id"]
    (server.root / "large.bin").write_bytes(bytes(5000))
    chat = server.api.start(server.define_fake(guard=False))
    turn = chat.run(write({"paper.txt": "final", "figure.txt": "new", "large.bin": bytes(6000)}))
    assert [entry["path"] for entry in turn["unprotected"]] == ["large.bin"]
    assert server.api.get("history/unprotected")["unprotected"] == turn["unprotected"]
    good = contents(server.root)

    assert [s["path"] for s in chat.undo(turn, preview=True)["skipped"]] == ["large.bin"]
    server.api.post("history/restores", checkpoint=wrong)
    assert contents(server.root) == {"paper.txt": b"draft", "large.bin": bytes(6000)}
    assert chat.events("undo")[0]["applied"] == ["figure.txt", "paper.txt"]
    server.stop()
    server.start()
    (restore,) = server.api.get("history/restores")["restores"]
    server.api.post(f"history/restores/{restore['id']}/undo")

    assert contents(server.root) == good
    assert server.api.join(chat).events("redo")[0]["restore"] == restore["id"]
    assert server.api.get("history/disk")["largest"][0]["path"] == "paper.txt"


KILLED_AT_THE_SIXTH_FILE = """
import os, signal, sys

def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("5.txt") and os.path.exists("fatal"):
        os.remove("fatal")
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
"""


def test_a_restore_that_a_kill_cut_short_is_finished(new_server):
    server = started(new_server, config=KILLED_AT_THE_SIXTH_FILE).start()
    names = [f"{number}.txt" for number in range(10)]
    for name in names:
        (server.root / name).write_text("then")
    checkpoint = server.api.post("history/checkpoints")["id"]
    for name in names:
        (server.root / name).write_text("now")
    (server.folder / "fatal").touch()

    with pytest.raises(httpx.TransportError):
        server.api.post("history/restores", checkpoint=checkpoint)
    assert server.process.wait() == -signal.SIGKILL
    server.start()

    assert set(contents(server.root).values()) == {b"then", b"now"}
    assert server.api.get("history/status")["unfinished_restores"] == 1
    (restore,) = server.api.get("history/restores")["restores"]
    assert not restore["finished"]
    spared = next(name for name, data in contents(server.root).items() if data == b"now")
    server.api.post(f"history/restores/{restore['id']}/finish", without=[spared])
    assert contents(server.root) == dict.fromkeys(names, b"then") | {spared: b"now"}
    assert server.api.get("history/status")["unfinished_restores"] == 0


FULL_WHILE_A_FILE_SAYS_SO = """
import os, shutil

def disk_usage(path, real=shutil.disk_usage):
    return real(path)._replace(free=0) if os.path.exists("full") else real(path)

shutil.disk_usage = disk_usage
"""


def test_on_a_full_disk_jupyter_starts_and_history_resumes_by_itself(new_server):
    server = started(new_server, config=FULL_WHILE_A_FILE_SAYS_SO)
    (server.folder / "full").touch()
    (server.root / "data.csv").write_text("1")
    server.start()

    status = server.api.get("history/status")
    assert (status["state"], "full" in status["reason"]) == ("paused", True)
    server.api.save("paper.txt", "saved all the same")
    turn = server.api.start("fake").run("sh('rm data.csv')")
    assert (turn["state"], "full" in turn["error"]) == ("failed", True)

    (server.folder / "full").unlink()

    until(lambda: server.api.get("history/status")["state"] == "ready")
    for path in ("paper.txt", "data.csv"):
        assert server.api.get("history/versions", path=path)["versions"][0]["deleted"] is False


def test_a_file_that_was_opened_through_a_linked_folder_has_its_history(server, folder):
    (folder / "v2").mkdir()
    (folder / "latest").symlink_to("v2")
    api, path = server.api, f"{folder.name}/latest/fit.py"
    for text in ("one\n", "two\n"):
        api.save(f"{folder.name}/v2/fit.py", text)
        api.post("history/checkpoints")

    first = api.get("history/versions", path=path)["versions"][-1]

    assert len(api.get("history/blame", path=path)["spans"]) == 1
    assert api.post("history/restores", version=first["id"], paths=[path])["complete"]
    assert (folder / "v2/fit.py").read_text() == "one\n" and (folder / "latest").is_symlink()
    api.post("history/purge", path=path)
    assert not api.request("get", f"history/versions/{first['id']}/content").is_success


def test_a_folder_that_was_reached_through_a_link_has_its_history(server, folder):
    (folder / "v2/plots").mkdir(parents=True)
    (folder / "latest").symlink_to("v2")
    api, path, file = server.api, f"{folder.name}/latest/plots", folder / "v2/plots/a.svg"
    api.save(f"{folder.name}/v2/plots/a.svg", "one")
    checkpoint = api.post("history/checkpoints")["id"]
    file.unlink()

    recovered = api.post("history/recoveries", paths=[f"{path}/a.svg"])
    assert recovered["complete"] and file.read_text() == "one"
    assert api.get("history/timeline", folder=path)["entries"][0]["id"] == recovered["id"]
    packed = api.request("get", f"history/checkpoints/{checkpoint}/zip", params={"folder": path})
    assert b"a.svg" in packed.content
    file.write_text("two")
    assert api.post("history/restores", checkpoint=checkpoint, paths=[path])["complete"]
    assert file.read_text() == "one" and (folder / "latest").is_symlink()
