"""History shows no file that Jupyter hides, and protects it all the same."""

import io
import zipfile

from tests.support.client import changes
from tests.support.viewers import VIEWERS

HIDDEN = (".env", ".config/key.txt", "notes.txt~")


def test_hidden_files_are_undone_but_never_shown(server, folder):
    api, socket = server.api, server.api.socket()
    (folder / ".config").mkdir()
    for name in (*HIDDEN, "shown.txt"):
        (folder / name).write_text(f"the old {'words' if name == 'shown.txt' else 'secret'}\n")
    checkpoint = api.post("history/checkpoints")["id"]
    socket.send(follow=True)
    socket.receive(lambda message: message.get("type") == "sessions")
    chat = api.start("fake", cwd=folder.name)

    turn = chat.run("sh('echo new secret > .env; rm -r .config notes.txt~; echo new > shown.txt')")

    paths = [f"{folder.name}/{name}" for name in HIDDEN]
    assert set(paths) < set(changes(turn))
    shown = []
    while f"{folder.name}/shown.txt" not in shown:
        shown += socket.receive(lambda message: message.get("type") == "files")["paths"]
    shown += [api.get(f"history/{r}") for r in ("timeline", "deleted", "disk", "unprotected")]
    shown += [api.get("files", query=f"{folder.name}/"), api.get(f"{chat.path}/last-edit")]
    zipped = api.request(
        "get", f"history/checkpoints/{checkpoint}/zip", params={"folder": folder.name}
    )
    assert zipfile.ZipFile(io.BytesIO(zipped.content)).namelist()[1:] == [
        f"{folder.name}/shown.txt"
    ]
    assert "old secret" not in api.request("get", f"{chat.path}/hand-in").text
    for change in (change for change in turn["changes"] if change["path"] in paths):
        path, version = change["path"], change["before"]
        assert path not in str(shown)
        for route in (f"turns/{turn['id']}/diff", "review/diff"):
            diff = str(api.get(f"{chat.path}/{route}", path=path))
            assert "Jupyter hides this file" in diff and "secret" not in diff
        for reply in (
            api.request("get", "history/versions", params={"path": f"./{path}"}),
            api.request("get", "markers", params={"path": path}),
            api.request("get", f"history/versions/{version}/content"),
            api.request("get", "history/diff", params={"before": version}),
            api.request("post", "history/restores", json={"version": version, "paths": ["a"]}),
        ):
            assert (reply.status_code, "Jupyter hides" in reply.text) == (403, True), reply.url

    (folder / ".env").write_text("a later secret\n")
    assert [conflict["path"] for conflict in chat.undo(turn)["conflicts"]] == paths[:1]
    conflict = api.get(f"{chat.path}/review/conflict", path=paths[0])
    assert "secret" not in str(conflict)
    settled = {"turns": [turn["id"]], "path": paths[0], "version": conflict["version"]}
    chat.do("review/conflict", **settled, take="undone")
    assert {(folder / name).read_text() for name in HIDDEN} == {"the old secret\n"}


def test_history_shows_dot_files_where_jupyter_does(new_server):
    server = new_server("--ContentsManager.allow_hidden=True")
    (server.root / ".env").write_text("shown\n")

    (version,) = server.start().api.get("history/versions", path=".env")["versions"]

    assert server.api.request("get", f"history/versions/{version['id']}/content").text == "shown\n"


def test_a_viewer_is_not_told_which_hidden_files_a_turn_changed(new_server):
    server = new_server()
    (server.home / ".jupyter/jupyter_server_config.py").write_text(VIEWERS)
    (server.root / ".private").write_text("moved\n")
    api = server.start().api
    chat = api.start(server.define_fake())
    turn = chat.run("sh('mv .priv* shown.txt; echo new > $(echo .pri)vate-too')")
    assert set(changes(turn)) == {".private", ".private-too", "shown.txt"}
    assert ".private" in chat.undo(turn)["applied"]

    for route in ("turns", f"turns/{turn['id']}", "events", "review", "export", "hand-in"):
        for format in ("json", "markdown"):
            said = api.request(
                "get", f"{chat.path}/{route}", params={"viewer": 1, "format": format}
            )
            assert "shown.txt" in said.text and ".private" not in said.text, route
    socket = api.socket()
    socket.send(subscribe=chat.id, after=0)
    sent = str(socket.receive(lambda message: "events" in message))
    assert "shown.txt" in sent and ".private" not in sent
