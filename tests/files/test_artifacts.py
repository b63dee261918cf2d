"""Files that agents hand back."""

import os
from pathlib import Path

from jupyter_agents.testing import Say, Write
from tests.support.files import artifacts, content, route, send, upload
from tests.support.notebooks import Hands, use
from tests.support.waiting import until

IN_OUTBOX = "os.chdir(os.environ['JUPYTER_AGENTS_OUTBOX'])\n"


def outbox_of(chat):
    return Path(chat.run("say(os.environ['JUPYTER_AGENTS_OUTBOX'])")["reply"])


def names(files):
    return [file["name"] for file in files]


def test_an_agent_publishes_and_writes_to_its_outbox_unasked(server, folder, agent, script, model):
    chat = server.api.start(agent, cwd=folder.name)
    outbox = Path(upload(chat, "x", b"")["location"]).parents[2] / "outbox"
    (folder / "fit.csv").write_text("k,v\n")
    steps = use("publish_file", path="fit.csv", caption="The fit"), Write(f"{outbox}/n.md", "Hi\n")

    turn = chat.run(script(*steps, Say("There.")), answer=None)

    assert (turn["state"], turn["changes"]) == ("completed", [])
    assert "To hand people a chart, table or report, save it in the project" in str(model.requests)
    assert "figures and results belong in the project, not in the outbox" in str(model.requests[-1])
    shown = [[(f["name"], f["caption"]) for f in e["files"]] for e in chat.events("artifacts")]
    assert shown == [[("fit.csv", "The fit")], [("n.md", None)]]
    (folder / "fit.csv").unlink()
    assert [content(chat, file) for file in artifacts(chat)] == [b"k,v\n", b"Hi\n"]


def test_the_outbox_gives_plain_files_once_and_names_what_it_leaves(server, folder, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    chat = server.api.start("fake", cwd=folder.name)
    outbox = outbox_of(chat)
    (outbox / "plots").mkdir()
    (outbox / "plots/é <b>.txt").write_text("one")
    (outbox / os.fsdecode(b"latin-\xe9.txt")).write_text("two")
    (outbox / ".swap").write_text("hidden")
    (outbox / "link.txt").symlink_to(tmp_path / "secret.txt")
    (outbox / "linked").symlink_to(tmp_path)
    os.mkfifo(outbox / "pipe")
    with (outbox / "huge.bin").open("wb") as huge:
        huge.truncate((100 << 20) + 1)

    chat.run("pass")
    chat.run("pass")
    (outbox / "plots/é <b>.txt").write_text("three")
    assert chat.run("1 / 0")["state"] == "failed"

    assert [(file["name"], content(chat, file)) for file in artifacts(chat)] == [
        ("latin-_.txt", b"two"),
        ("é <b>.txt", b"one"),
        ("é <b>.txt", b"three"),
    ]
    [notice] = chat.events("notice")
    causes = ["over 100 MiB", "It is a link", "It is a link", "not a plain file"]
    lines = zip(causes, notice["text"].splitlines(), strict=True)
    assert all(cause in line for cause, line in lines), notice


def test_publishing_stays_inside_the_project(server, folder):
    tools = Hands(server, folder, "read-only")
    (folder / "report.txt").write_text("Report")
    (folder / "latest.txt").symlink_to("report.txt")
    (folder / "out").symlink_to(server.home)

    for path in (str(server.log), "../../server.log", "out/.codex/config.toml"):
        assert "outside the project" in tools.refused("publish_file", path=path)
    assert "No such file" in tools.refused("publish_file", path="nothing.png")
    assert "not a plain file" in tools.refused("publish_file", path=".")
    assert "not a usable path" in tools.refused("publish_file", path="a\0b")
    tools("publish_file", path="latest.txt")
    tools("publish_file", path="report.txt")

    assert names(artifacts(tools.chat)) == ["report.txt"]


def test_saving_never_overwrites_unasked_and_is_in_history(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.run(IN_OUTBOX + "sh('echo new > r.txt')")
    [file] = artifacts(chat)
    (folder / "mine.txt").write_text("mine\n")
    (folder / "out").symlink_to(server.home)
    ada, mine = server.client("Ada"), f"{folder.name}/mine.txt"

    def save(path, **more):
        return ada.request("post", route(file, "save"), json={"path": path, **more})

    assert save(mine).status_code == 409
    for path in ("../r.txt", "/r.txt", "", folder.name, f"{folder.name}/out/r", f"{mine}/r"):
        assert save(path, overwrite=True).status_code == 400, path
    for path in (".git/hooks/pre-commit", "n" * 300):
        assert save(path).status_code == 400, path
    assert (folder / "mine.txt").read_text() == "mine\n"
    assert save(f"{folder.name}/résultats/r 1.txt").status_code == 201
    assert save(mine, overwrite=True).json() == {"path": mine}

    assert (
        (folder / "résultats/r 1.txt").read_text() == (folder / "mine.txt").read_text() == "new\n"
    )
    assert sorted(os.listdir(folder)) == ["mine.txt", "out", "résultats"]
    new, old = until(
        lambda: len(found := ada.get("history/versions", path=mine)["versions"]) == 2 and found
    )
    assert (new["author"]["kind"], new["author"]["name"]) == ("person", "Ada")
    assert ada.request("get", f"history/versions/{old['id']}/content").text == "mine\n"


def test_files_outlive_a_killed_server_follow_a_fork_and_go_with_their_session(new_server):
    server = new_server().start()
    chat = server.api.start(server.define_fake())
    given, outbox = upload(chat, "in.txt", b"in")["file"], outbox_of(chat)
    send(chat, IN_OUTBOX + "sh('echo 1 > early.txt')", given)
    chat.prompt(IN_OUTBOX + "sh('echo 2 > late.txt; rm early.txt'); wait_for('never')")
    until(lambda: not (outbox / "early.txt").exists())

    server.kill()
    chat = server.start().api.join(chat)
    until(lambda: chat.events("turn")[-1]["state"] == "interrupted")
    fork = type(chat)(server.api, chat.do("fork")["id"])
    server.api.call("delete", chat.path)

    assert not outbox.parent.exists()
    files = server.api.get(f"{fork.path}/files")["files"]
    assert [content(fork, file) for file in files] == [b"in", b"1\n", b"2\n"]
    assert fork.events("artifacts")[0]["files"] == files[1:]
    assert f"{fork.id}/outbox" in fork.run("say(str(blocks))")["reply"]
    server.api.call("delete", fork.path)
    assert os.listdir(outbox.parents[1]) == os.listdir(server.root) == []
