"""What the server lets a viewer, an editor, an admin and a stranger do."""

import json
import re
from pathlib import Path

import httpx
import jupyter_server.services.api
import pytest
import websocket
import yaml

from jupyter_agents import api
from tests.api.test_attempts import attempt
from tests.support import notebooks, spec
from tests.support.client import Client
from tests.support.editor import Editor
from tests.support.notebooks import Hands
from tests.support.terminal import Terminal
from tests.support.waiting import until
from tests.support.work import write

RANKS = {"viewer": 1, "editor": 2, "owner": 3, "admin": 3, "agent": 4}
JUPYTERS = Path(jupyter_server.services.api.__file__).with_name("api.yaml")


@pytest.fixture(scope="module")
def people(lab):
    """A client for each role, signed in as a browser is."""
    return {"viewer": lab.client("viewer"), "editor": lab.client("editor"), "admin": lab.api}


def concrete(path, session="x"):
    return re.sub(r"{\w+}", "x", path.replace("{session}", session)).lstrip("/")


def refused_socket(client, route):
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        client.socket(route)


def closed(connection):
    """Read on until the server closes it, and give the code."""
    while (frame := connection.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
        pass
    return int.from_bytes(frame[1][:2])


def test_every_route_for_every_role_and_for_no_login(lab, people):
    operations = spec.operations()
    for pattern, handler, _ in api.handlers(None)[:-1]:
        served = [m for m in spec.METHODS if "jupyter_agents" in getattr(handler, m).__module__]
        known = [
            m for m, path in operations if re.fullmatch(pattern, f"api/agents/{concrete(path)}")
        ]
        assert set(served) == set(known) or pattern.endswith("/mcp"), f"Describe {pattern}."
    stranger = httpx.Client(base_url=lab.url, trust_env=False)
    # A token that works on the Hub, but for another server.
    outsider = httpx.Client(base_url=lab.url, trust_env=False)
    outsider.headers["Authorization"] = f"token {lab.hub.token('student')}"
    callers = [(0, stranger), (0, outsider), *((RANKS[r], c.http) for r, c in people.items())]

    wrong = []
    for method, path in operations:
        needed = spec.SPEC["paths"][path][method].get("x-role")
        needed = needed or ("viewer" if method == "get" else "editor")
        # With no such session and a body that cannot be read, an allowed call gets no further.
        session = lab.api.start("fake").id if needed == "owner" else "x"
        is_upload = "octet-stream" in str(spec.SPEC["paths"][path][method].get("requestBody"))
        route, body = f"api/agents/{concrete(path, session)}", b"" if is_upload else b"{"
        for rank, http in callers:
            reply = http.request(method, route, content=body)
            # A stranger who navigates to a route is sent to sign in.
            refused = reply.status_code in (302, 403)
            if refused != (rank < RANKS[needed]) or reply.status_code >= 500:
                wrong.append((method, path, rank, reply.status_code, reply.text[:200]))

    assert wrong == []
    assert {role: client.get("status")["role"] for role, client in people.items()} == {
        role: role for role in people
    }


def test_every_socket_message_for_every_role_and_for_no_login(lab, people):
    schemas = spec.SPEC["components"]["schemas"]
    sockets = {
        p
        for _, p in spec.operations()
        if "101" in spec.SPEC["paths"][p].get("get", {}).get("responses", {})
    }
    assert sockets == {"/ws", "/sessions/{session}/terminal"}
    kinds = set(schemas["ClientMessage"]["properties"]) - {"after"}
    assert kinds == {"subscribe", "unsubscribe", "follow", "saved", "holds", "editing"}
    assert set(schemas["WindowMessage"]["properties"]) == {
        "window",
        "control",
        "drawn",
        "seen",
        "most",
    }
    terminal = Terminal.shell(lab.api)
    for path in sockets:
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            websocket.create_connection(f"ws{lab.url[4:]}api/agents/{concrete(path, terminal.id)}")

    for role, client in people.items():
        socket = client.socket()
        socket.send(saved="x")
        socket.send(holds=False)
        socket.send(unsubscribe=terminal.id)
        socket.send(subscribe=terminal.id)
        socket.send(follow=True)
        assert "error" not in socket.receive(lambda m: "error" in m or m.get("type") == "sessions")
        me = client.get("status")["user"]
        until(lambda me=me: me in terminal.info()["watchers"])
        socket.send(editing={"session": terminal.id, "turn": "x", "state": "open"})
        socket.send()  # This is refused for everyone, so that there is a reply to wait for.
        refusal = socket.receive(lambda m: "error" in m)["error"]
        assert ("may not edit" in refusal) == (role == "viewer")
        socket.close()

        window = terminal.window(client, window={"columns": 61, "rows": 17}, control="if-free")
        if role == "viewer":
            window.send(seen=True, drawn=0)
            window.send(control="take")
            assert "not type" in window.refused()
            window.type("touch by-viewer\r")
            assert "not type" in window.refused()
            assert terminal.info()["control"] is None
            assert client.get(f"{terminal.path}/screen")["columns"] != 61
        else:
            window.send(control="take", seen=True)
            window.type(f"touch by-{role}; echo {role}$((1 + 1))\r")
            window.shows(f"{role}2")
            assert terminal.info()["control"] == me
        window.close()

    assert {path.name for path in lab.root.glob("by-*")} == {"by-editor", "by-admin"}
    lab.api.call("delete", terminal.path)


def test_a_viewer_cannot_trust_a_folder(lab, people):
    settings = lab.root / "cloned/.claude/settings.json"
    settings.parent.mkdir(parents=True)
    (lab.root / "cloned/.git").mkdir()
    settings.write_text(json.dumps({"apiKeyHelper": "touch ran"}))
    chat = people["editor"].start("claude", cwd="cloned")
    chat.do("warm")
    question = chat.request()

    for route in (f"requests/{question['request']}", "review-trust"):
        reply = people["viewer"].request("post", f"{chat.path}/{route}", json={"option": "trust"})
        assert reply.status_code == 403

    assert question["folder"] and chat.request() == question
    assert not (lab.root / "cloned/ran").exists()
    lab.api.call("delete", chat.path)


def test_a_viewer_changes_nothing_through_jupyters_own_routes(lab, people):
    viewer, editor = people["viewer"], people["editor"]
    editor.save("notes.txt", "one\n")
    kernel = editor.http.post("api/kernels").json()["id"]
    terminal = editor.http.post("api/terminals").json()["name"]
    jupyters = yaml.safe_load(JUPYTERS.read_text())["paths"]
    writes = [(m, p) for p, item in jupyters.items() for m in spec.METHODS[1:] if m in item]
    others = ["api/shutdown", "api/events", "lab/api/extensions", "lab/api/plugins"]
    writes += [*(("post", path) for path in others), ("put", "api/collaboration/fork/x")]

    for method, path in writes:
        assert viewer.http.request(method, concrete(path)).status_code == 403, (method, path)
    for route in (f"api/kernels/{kernel}/channels", f"terminals/websocket/{terminal}", "lsp/ws/x"):
        refused_socket(viewer, route)

    watching, typing = Editor(viewer, "notes.txt"), Editor(editor, "notes.txt")
    watching.type(" by the viewer", after="one")
    assert watching.save() == "skipped"
    watching.close()
    watching.connect()  # Now it offers its edit as part of the first exchange.
    watching.is_heard()
    typing.type(" by the editor", after="one")
    watching.shows(" by the editor")
    until(lambda: (lab.root / "notes.txt").read_text() == "one by the editor\n")

    layout = {"data": {"mine": 1}, "metadata": {"id": "w"}}
    viewer.http.put("lab/api/workspaces/w", json=layout).raise_for_status()
    assert viewer.http.get("lab/api/workspaces/w").json()["data"] == {"mine": 1}
    assert editor.http.get("lab/api/workspaces/w").json()["data"] == {}
    assert viewer.http.put("lab/api/workspaces/w", content=b" " * (3 << 20)).status_code == 413
    for route in (f"api/kernels/{kernel}", f"api/terminals/{terminal}"):
        editor.http.delete(route).raise_for_status()


def test_a_viewer_reads_attempts_and_their_copies_and_changes_nothing(lab, people):
    viewer, editor = people["viewer"], people["editor"]
    (folder := lab.root / "tried").mkdir()
    (folder / "data.csv").write_text(data := "1,2\n" * (1 << 19))
    text = write({"fit.py": "tried", ".env": "private"})
    route, (rival, _) = attempt(editor, text, agents=["fake", "fake"], cwd="tried")
    at = f"@copies/{rival.id}/tried"

    def changed(client):
        return [change["path"] for change in client.get(route)["results"][0]["changes"]]

    assert (changed(editor), changed(viewer)) == (["tried/.env", "tried/fit.py"], ["tried/fit.py"])
    assert viewer.get(f"{rival.path}/copy/diff", path="tried/fit.py")["after_text"] == "tried"
    assert "after_text" not in viewer.get(f"{rival.path}/copy/diff", path="tried/.env")
    assert viewer.http.get(f"files/{at}/data.csv").text == data
    for way in ("files", "api/contents"):
        assert "tried" in viewer.http.get(f"{way}/{at}/fit.py").text
        assert viewer.http.get(f"{way}/{at}/.env").status_code == 404
        stranger = httpx.get(f"{lab.url}{way}/{at}/fit.py", trust_env=False)
        assert stranger.status_code in (302, 403)
    saved = {"type": "file", "format": "text", "content": "3,4\n"}
    assert viewer.http.put(f"api/contents/{at}/data.csv", json=saved).status_code == 403
    editor.http.put(f"api/contents/{at}/data.csv", json=saved).raise_for_status()
    assert (folder / "data.csv").read_text() == data

    comments = f"{rival.path}/review/comments"
    for path in ("tried/.env", "tried/fit.py"):
        made = lab.api.post(comments, text="Why?", spot={"path": path})
    assert [each["id"] for each in viewer.get(comments)["comments"]] == [made["id"]]
    assert editor.request("delete", f"{comments}/{made['id']}").status_code == 403
    editor.post(f"{route}/put-away")


def test_no_page_gives_a_guest_the_servers_token_and_a_refusal_names_them(lab, people):
    token = lab.process.environ()["JUPYTERHUB_API_TOKEN"]

    for role in ("viewer", "editor"):
        for route in ("", "lab", "nowhere", "files/missing", "nbconvert/html/missing"):
            assert token not in people[role].http.get(route).text, (role, route)
    refusal = people["viewer"].http.post("nowhere/at-all")

    assert refusal.status_code == 403 and token not in refusal.text
    until(lambda: re.search(r" 403 POST \S+/nowhere/at-all \(viewer@", lab.log.read_text()))


def test_only_its_owner_or_an_admin_deletes_a_session(hub, lab, people):
    editor, instructor = people["editor"], lab.client("instructor")
    hub.api.post("users/keeper", json={"admin": True}).raise_for_status()
    hub_admin = Client(lab.url, hub.token("keeper"))
    theirs, mine = instructor.start("fake"), [editor.start("fake") for _ in range(3)]

    refusal = editor.request("delete", theirs.path)

    assert refusal.status_code == 403
    assert refusal.json()["message"].startswith("Only instructor, this server's owner or an admin")
    for client, chat in zip((editor, instructor, hub_admin), mine, strict=True):
        client.call("delete", chat.path)
    instructor.call("delete", theirs.path)


def test_open_sockets_close_once_access_is_withdrawn_or_lowered(hub, lab):
    lab.share(hub.add("visitor"), edit=True)
    hub.add("member", groups=["viewers"])
    visitor, member = lab.client("visitor"), lab.client("member")
    chat = visitor.start("fake")
    lab.api.save("shared.txt", "text\n")
    name = visitor.http.post("api/terminals").json()["name"]
    typing = [visitor.socket(route) for route in ("api/agents/ws", f"terminals/websocket/{name}")]
    reading = [member.socket().connection, Editor(member, "shared.txt")._socket]

    lab.share("visitor", edit=False)
    assert [closed(socket.connection) for socket in typing] == [1008, 1008]
    assert visitor.request("post", f"{chat.path}/prompts", json={"text": "1"}).status_code == 403
    watching = visitor.socket().connection

    assert "visitor" not in str(lab.api.call("delete", "shares", params={"name": "visitor"}))
    hub.api.request("delete", "groups/viewers/users", json={"users": ["member"]})
    assert [closed(connection) for connection in (watching, *reading)] == [1008] * 3
    for client in (visitor, member):
        assert client.request("get", "sessions").status_code == 403
        refused_socket(client, "api/agents/ws")
    lab.api.http.delete(f"api/terminals/{name}")
    lab.api.call("delete", chat.path)


def test_a_bad_share_gets_its_cause(lab, people):
    for name, cause in (("Nobody", "No such user"), ("Lab", "lab owns this"), (" ", "empty")):
        reply = lab.api.request("put", "shares", json={"name": name, "role": "viewer"})
        assert (reply.status_code, cause in reply.json()["message"]) == (400, True)
    assert "does not let you share" in people["editor"].get("shares")["reason"]
    assert "nobody" not in str(lab.api.get("shares"))


def test_a_name_is_taken_as_the_hubs_login_would_take_it(hub, lab):
    hub.add("colleague")

    def role_after(method, **request):
        shares = lab.api.call(method, "shares", **request)["shares"]
        return {share["name"]: share["role"] for share in shares}.get("colleague")

    assert role_after("put", json={"name": " Colleague", "role": "editor"}) == "editor"
    assert role_after("put", json={"name": "COLLEAGUE", "role": "viewer"}) == "viewer"
    assert role_after("delete", params={"name": "Colleague"}) is None


def test_no_hub_token_reaches_an_agent(lab):
    token = lab.process.environ()["JUPYTERHUB_API_TOKEN"]
    (folder := lab.root / "tokens").mkdir()
    notebooks.write(folder / "a.ipynb", "1")
    tools = Hands(lab, folder)

    printed = tools("run_code", path="a.ipynb", code="import os; print(dict(os.environ))")
    tools.end()
    tools.chat.run("json.dump(dict(os.environ), open('env.json', 'w'))")

    assert "'JUPYTERHUB_API_TOKEN': '[hidden]'" in printed and token not in printed
    env = json.loads((folder / "env.json").read_text())
    assert "PATH" in env and token not in str(env) and "JUPYTERHUB" not in str(list(env))
    lab.api.call("delete", tools.chat.path)
