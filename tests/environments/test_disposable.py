"""A private copy: what it would lose, and the ways to keep that."""

import os
import re
from pathlib import Path

from tests.support import notebooks
from tests.support.isolation import IsolatedHands, shell
from tests.support.waiting import until


def start(server, folder):
    chat = server.api.start("fake", cwd=folder.name, environment="disposable-sandbox")
    chat.wait_for("idle")
    return chat


def pending(chat, folder):
    listed = chat.client.get(f"{chat.path}/copy")["changes"]
    inside = {change["path"].removeprefix(f"{folder.name}/"): change for change in listed}
    return {path: c["branch"] or f"{c['kind']} {c['what']}" for path, c in inside.items()}


def test_a_copy_is_applied_as_one_merge_that_can_be_undone(server, folder):
    (notes := folder / "notes.txt").write_bytes(b"one\r\ntwo\r\nthree\r\nfour\r\n")
    (folder / "both.txt").write_text("old\n")
    (folder / "old").mkdir()
    (folder / "old/data.bin").write_bytes(b"\0\1")
    notebooks.write(book := folder / "a.ipynb", "x = 1", "y = 1")
    chat = start(server, folder)
    turn = chat.run(
        'sh("sed -i s/one/ONE/ notes.txt; sed -i s/x.=.1/x=2/ a.ipynb; echo agent >both.txt;'
        " rm -r old; mkdir -p new/empty node_modules/p; touch node_modules/p/i.js new/run;"
        ' chmod +x new/run; ln -s /etc/hostname link")'
    )
    changed = {c["path"].removeprefix(f"{folder.name}/"): c["certainty"] for c in turn["changes"]}
    assert [changed.get(path) for path in ("notes.txt", "a.ipynb", "new/run")] == ["exact"] * 3
    assert sorted(os.listdir(folder)) == ["a.ipynb", "both.txt", "notes.txt", "old"]
    listed = {
        **dict.fromkeys(("notes.txt", "a.ipynb", "both.txt"), "modified file"),
        **dict.fromkeys(("new/empty", "new/run", "link"), "added file"),
        "old/data.bin": "deleted file",
        "node_modules": "added uncovered",
    }
    assert pending(chat, folder) == listed
    undone = chat.do(f"turns/{turn['id']}/undo")
    assert pending(chat, folder) == {}
    server.api.post(f"history/restores/{undone['id']}/undo")
    assert pending(chat, folder) == listed
    refused = server.api.request("delete", chat.path)
    assert refused.status_code == 409 and "8 changes" in refused.json()["message"]

    notes.write_bytes(b"one\r\ntwo\r\nthree\r\nFOUR\r\n")
    notebooks.write(book, "x = 1", "y = 2")
    (folder / "both.txt").write_text("person\n")
    outcome = chat.do("copy/apply")
    assert [entry["path"] for entry in outcome["conflicts"]] == [f"{folder.name}/both.txt"]
    assert notes.read_bytes() == b"ONE\r\ntwo\r\nthree\r\nFOUR\r\n"
    assert notebooks.sources(book) == ["x=2", "y = 2"]
    assert os.access(folder / "new/run", os.X_OK) and (folder / "new/empty").is_dir()
    assert os.readlink(folder / "link") == "/etc/hostname" and not (folder / "old").exists()
    assert pending(chat, folder).keys() == {"both.txt", "node_modules"}

    server.api.post(f"history/restores/{outcome['id']}/undo")
    assert notes.read_bytes() == b"one\r\ntwo\r\nthree\r\nFOUR\r\n"
    assert sorted(os.listdir(folder)) == ["a.ipynb", "both.txt", "notes.txt", "old"]
    assert pending(chat, folder) == listed

    assert chat.do("copy/apply", overwrite=[f"{folder.name}/both.txt"])["conflicts"] == []
    assert (folder / "both.txt").read_text() == "agent\n"
    chat.do("rebuild")
    shell(chat, "sed -i s/ONE/One/ notes.txt")
    assert chat.do("copy/apply")["applied"] == [f"{folder.name}/notes.txt"]
    assert notes.read_bytes() == b"One\r\ntwo\r\nthree\r\nFOUR\r\n"


def test_a_copy_goes_on_a_branch_is_forked_and_is_outlived_by_its_transcript(server, folder, git):
    (folder / ".gitignore").write_text("*.log\n")
    (hook := folder / ".git/hooks/reference-transaction").write_text("#!/bin/sh\ntouch hooked\n")
    hook.chmod(0o755)
    chat = start(server, folder)
    shell(
        chat,
        "rm .git/hooks/ref*; echo 1 >first; git add first;"
        " git -c user.name=A -c user.email=a@example.org commit -m Mine;"
        " echo 2 >'second é'; echo 3 >run.log; rm notes.txt",
    )
    assert pending(chat, folder)[".git"] == "modified commits"
    fork = server.api.post(f"{chat.path}/fork")
    before = git("status", "--short", "--branch")

    for name, status in (("main", 409), ("two words", 400), ("--force", 400), ("", 400)):
        reply = server.api.request("post", f"{chat.path}/copy/branch", json={"name": name})
        assert reply.status_code == status, reply.text
    made = chat.do("copy/branch", name="agent/try", message="Try it")
    assert made["skipped"] == [{"path": f"{folder.name}/run.log", "reason": "Git ignores it."}]
    assert git("log", "--format=%s", "agent/try").splitlines() == ["Try it", "Mine", "Begin"]
    assert git("ls-tree", "-z", "--name-only", "agent/try") == "first\0second é\0"
    assert git("status", "--short", "--branch") == before
    assert server.api.get(f"{chat.path}/copy")["unsaved"] == 1

    hook.unlink()
    git("branch", "--delete", "--force", "agent/try")
    assert server.api.get(f"{chat.path}/copy")["unsaved"] == 5
    shell(
        chat,
        "git branch behind HEAD~; echo 2 >first;"
        " git -c user.name=A -c user.email=a@example.org stash",
    )
    skipped = [entry["path"] for entry in chat.do("copy/branch", name="agent/again")["skipped"]]
    assert skipped == [f"{folder.name}/.git/refs/stash", f"{folder.name}/run.log"]
    assert pending(chat, folder)[".git"] == "modified commits"

    server.api.call("delete", f"{chat.path}/copy")
    assert server.api.request("get", f"{chat.path}/copy").status_code == 404
    assert "Mine" in "".join(event["text"] for event in chat.events("text"))
    assert shell(chat, "ls") == "notes.txt"
    assert server.api.get(f"sessions/{fork['id']}/copy")["unsaved"] == 5


def test_discard_loses_only_what_was_seen_though_a_job_has_written_since(server, folder):
    chat = start(server, folder)
    route = f"{chat.path}/copy"
    assert not server.api.get(route)["changing"]
    job = "echo first >model.bin; sleep 600"
    chat.run(f"subprocess.Popen(['sh', '-c', {job!r}], stdin=-3, stdout=-3, stderr=-3)")
    model = Path(server.api.get(route)["location"], "model.bin")
    until(lambda: model.exists() and model.read_text())
    seen = server.api.get(route)
    assert seen["changing"]

    model.write_text("second\n")  # The list of changes reads as before.
    refused = server.api.request("delete", route, params={"seen": seen["fingerprint"]})
    assert refused.status_code == 409 and model.read_text().startswith("second\n")

    seen = server.api.get(route)
    assert not seen["changing"]
    server.api.request("delete", route, params={"seen": seen["fingerprint"]}).raise_for_status()
    assert not model.exists()


def test_a_delegated_task_gets_a_copy_too_which_lasts_until_it_is_deleted(server, folder):
    tools = IsolatedHands(server, folder, environment="disposable-sandbox")
    said = tools("delegate", task="sh('touch result')")
    task = f"sessions/{re.search(r'id=([^,]+),', said)[1]}"
    until(lambda: (info := server.api.get(task))["has_copy"] and info["state"] == "stopped")

    copy = server.api.get(f"{task}/copy")
    assert copy["unsaved"] == 1 and not (folder / "result").exists()
    server.api.post(f"{task}/copy/apply")
    server.api.call("delete", task)
    assert (folder / "result").exists() and not os.path.exists(copy["location"])


def test_a_definition_never_leaves_an_agent_unisolated_in_silence(server, folder):
    chat = server.api.start(
        server.define_fake("loosened", environment="disposable-sandbox"), cwd=folder.name
    )
    chat.wait_for("idle")
    server.define_fake("loosened")
    chat.do("restart")

    shell(chat, "touch later")
    assert os.listdir(folder) == [] and pending(chat, folder) == {"later": "added file"}
    assert any("stays in `disposable-sandbox`" in e["text"] for e in chat.events("notice"))

    forgotten = server.api.start(server.define_fake("loosened", container={"image": "python"}))
    forgotten.wait_for("idle")
    assert any("is not isolated" in e["text"] for e in forgotten.events("notice"))
