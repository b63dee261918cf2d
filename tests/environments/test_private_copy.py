"""A private copy in the plain project environment: its history, its files and its shared data."""

import errno
import os
from pathlib import Path

from tests.support import notebooks
from tests.support.isolation import shell

MIB = 1 << 20


def changes(chat):
    return {c["path"]: c["kind"] for c in chat.client.get(f"{chat.path}/copy")["changes"]}


def test_a_copy_is_a_workspace_that_people_can_open_and_take_single_files_from(new_server):
    server = new_server("--ContentsManager.preferred_dir=start")
    (server.root / "start").mkdir()
    server.define_fake()
    root = server.root
    (root / "fit.py").write_text("a\nb\nc\nd\n")
    (data := root / "data.csv").write_text("1,2\n" * MIB)
    notebooks.write(root / "a.ipynb", "x = 1")
    (disk := server.folder / "disk").mkdir()
    (disk / "raw.csv").write_text("raw")
    (root / "start/disk").symlink_to(disk)
    before = data.stat()
    http = server.start().api.http
    chat = server.api.start("fake", private=True)
    turn = chat.run("sh('sed -i s/a/A/ fit.py; wc -l <data.csv >count.txt')")
    at = server.api.get(chat.path)["files_at"]
    copy = Path(server.api.get(f"{chat.path}/copy")["location"])

    assert {c["path"]: c["certainty"] for c in turn["changes"]} == {
        "fit.py": "exact",
        "count.txt": "exact",
    }
    assert (copy / "count.txt").read_text() == f"{MIB}\n" and not (root / "count.txt").exists()
    assert (copy / "data.csv").is_symlink() and data.stat().st_ctime_ns == before.st_ctime_ns
    assert [file["path"] for file in server.api.get(f"{chat.path}/review")["files"]] == [
        "count.txt",
        "fit.py",
    ]
    diff = server.api.get(f"{chat.path}/copy/diff", path="fit.py")
    assert (diff["before_text"], diff["after_text"]) == ("a\nb\nc\nd\n", "A\nb\nc\nd\n")
    content = server.api.request("get", f"history/versions/{diff['after']['version']}/content")
    assert content.text == diff["after_text"]

    # Jupyter serves the copy, and a person's save to shared data stays in the copy.
    assert http.get(f"api/contents/{at}/fit.py").json()["content"] == "A\nb\nc\nd\n"
    assert http.get(f"api/contents/{at}/a.ipynb").json()["path"] == f"{at}/a.ipynb"
    assert http.get(f"files/{at}/count.txt").text == f"{MIB}\n"
    assert len(http.get(f"files/{at}/data.csv").text) == 4 * MIB
    saved = {"type": "file", "format": "text", "content": "3,4\n"}
    http.put(f"api/contents/{at}/data.csv", json=saved).raise_for_status()
    assert data.stat().st_size == 4 * MIB and (copy / "data.csv").read_text() == "3,4\n"
    assert http.patch(f"api/contents/{at}/fit.py", json={"path": "out.py"}).status_code == 403
    assert http.delete(f"api/contents/{at}").status_code == 403
    linked = f"api/contents/{at}/start/disk/raw.csv"
    assert [http.put(linked, json=saved).status_code, http.delete(linked).status_code] == [403] * 2
    assert http.get(linked).json()["content"] == "raw"
    assert changes(chat) == {"count.txt": "added", "data.csv": "modified", "fit.py": "modified"}
    [mine, *_] = server.api.get("history/versions", path=f"{at}/data.csv")["versions"]
    assert mine["author"]["kind"] == "person"

    # One file is merged, after a preview that changes nothing.
    (root / "fit.py").write_text("a\nb\nc\nD\n")
    preview = chat.do("copy/apply", paths=["fit.py"], preview=True)
    assert (preview["id"], [each["action"] for each in preview["actions"]]) == (None, ["merge"])
    assert (root / "fit.py").read_text() == "a\nb\nc\nD\n"
    assert chat.do("copy/apply", paths=["fit.py"])["applied"] == ["fit.py"]
    assert (root / "fit.py").read_text() == "A\nb\nc\nD\n"
    unknown = server.api.request("post", f"{chat.path}/copy/apply", json={"paths": ["a.ipynb"]})
    assert unknown.status_code == 404

    # The copy's history outlasts the server, and a fork shares the data too.
    server.stop()
    server.start()
    assert server.api.http.get(f"api/contents/{at}/count.txt").is_success
    chat.client = server.api
    fork = server.api.post(f"{chat.path}/fork")
    assert chat.do(f"turns/{turn['id']}/undo", paths=["count.txt"])["applied"] == ["count.txt"]
    assert changes(chat) == {"data.csv": "modified"}
    assert server.api.get(f"sessions/{fork['id']}/copy")["total"] == 2
    assert chat.do("copy/apply")["applied"] == ["data.csv"] and data.read_text() == "3,4\n"

    server.api.call("delete", f"{chat.path}/copy")
    assert server.api.http.get(f"api/contents/{at}/fit.py").status_code == 404
    assert server.api.request("post", f"{chat.path}/turns/{turn['id']}/undo").status_code == 404
    assert shell(chat, "cat fit.py") == "A\nb\nc\nD" and sorted(os.listdir(root)) == [
        "a.ipynb",
        "data.csv",
        "fit.py",
        "start",
    ]


FULL_DISK = """
import os
from jupyter_agents.core import stored

def write(*arguments, write=stored.write):
    if os.path.exists(full := os.path.expanduser("~/full")):
        with open(full) as file:
            raise OSError(code := int(file.read()), os.strerror(code))
    write(*arguments)

stored.write = write
"""


def test_a_disk_that_fills_during_a_request_is_named_and_an_apply_still_counts(new_server, git):
    server = new_server()
    server.define_fake()
    (server.home / ".jupyter/jupyter_server_config.py").write_text(FULL_DISK)
    git("init", cwd=server.root)
    git("commit", "--allow-empty", "--message=Begin", cwd=server.root)
    chat = server.start().api.start("fake", private=True)
    chat.run("sh('echo fitted > fit.txt')")
    (server.home / "full").write_text(str(errno.ENOSPC))

    outcome = chat.do("copy/apply")

    assert outcome["applied"] == ["fit.txt"] and "No space left" in outcome["warnings"][-1]
    assert (server.root / "fit.txt").read_text() == "fitted\n"
    for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        (server.home / "full").write_text(str(code))
        refusal = server.api.request("post", f"{chat.path}/copy/branch", json={"name": f"b{code}"})
        assert refusal.status_code == 409 and os.strerror(code) in refusal.json()["message"]
    (server.home / "full").unlink()
    assert chat.do("copy/apply")["conflicts"] == [] and changes(chat) == {}


def test_a_branch_leaves_out_a_submodules_files_and_still_what_git_ignores(server, folder, git):
    (folder / ".gitignore").write_text(".env\n")
    (folder / "link").symlink_to("lib")
    git("clone", "--quiet", ".", "lib")
    git("add", ".")
    git("commit", "--message=More")
    chat = server.api.start("fake", cwd=folder.name, private=True)
    chat.run("sh('rm link; mkdir link; touch .env lib/a.py link/b.py new.py')")

    skipped = chat.do("copy/branch", name="try")["skipped"]

    assert {each["path"].partition("/")[2] for each in skipped} == {".env", "lib/a.py", "link/b.py"}
    assert git("diff", "--name-status", "main", "try") == "D\tlink\nA\tnew.py"
