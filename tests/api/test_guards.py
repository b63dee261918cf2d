"""Who may do what, and what bad requests get."""

import json
import re

import httpx
import pytest
import websocket

from jupyter_agents import api
from tests.support import spec

READ_ONLY = """
from jupyter_server.auth import Authorizer

class ReadOnly(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        return action == "read" or resource != "agents"

c.ServerApp.authorizer_class = ReadOnly
"""


def concrete(path):
    return re.sub(r"{\w+}", "x", path).lstrip("/")


def test_the_routes_are_those_of_openapi_yaml():
    *routes, _ = api.handlers(None)
    served = {
        (method, pattern)
        for pattern, handler, _ in routes
        for method in spec.METHODS
        if getattr(handler, method).__module__.startswith("jupyter_agents")
    }
    described = {
        (method, next(p for p, _, _ in routes if re.fullmatch(p, f"api/agents/{concrete(path)}")))
        for method, path in spec.operations()
    }
    only_refuse = {("get", "api/agents/mcp"), ("delete", "api/agents/mcp")}
    assert served - only_refuse == described


def test_two_servers_under_prefixes_each_want_their_own_login(new_server):
    servers = [new_server(base_url=f"/user/{name}/").start() for name in ("a", "b%40c")]

    for server in servers:
        chat = server.api.start(server.define_fake())
        socket = server.api.socket()
        socket.send(subscribe=chat.id, after=0)
        assert chat.run("say('hello')")["reply"] == "hello"
        assert socket.receive()["session"] == chat.id
    with httpx.Client(base_url=server.url + "api/agents/", trust_env=False) as stranger:
        for method, path in spec.operations():
            assert stranger.request(method, concrete(path)).status_code == 403, (method, path)
    cookie = "; ".join(f"{name}={value}" for name, value in server.api.http.cookies.items())
    for options in ({}, {"cookie": cookie, "origin": "http://another-site.example"}):
        with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
            websocket.create_connection(f"ws{server.url[4:]}api/agents/ws", **options)


def test_the_authorizer_and_allowed_agents_are_obeyed(new_server):
    server = new_server("--JupyterAgents.allowed_agents=codex").start()
    assert server.api.request("post", "sessions", json={"agent": "claude"}).status_code == 403
    launchable = [
        d["name"] for d in server.api.get("definitions")["definitions"] if d["launchable"]
    ]
    assert launchable == ["codex"]
    server.stop()
    (server.home / ".jupyter/jupyter_server_config.py").write_text(READ_ONLY)

    server.start()

    for method, path in spec.operations():
        if path not in ("/ws", "/mcp"):
            status = server.api.request(method, concrete(path)).status_code
            owners_alone = path == "/conversations"
            assert (status == 403) == (method != "get" or owners_alone), (method, path)


def test_bad_requests_get_their_cause_and_change_nothing(server, folder):
    (folder / "way-out").symlink_to(server.home)
    chat = server.api.start("fake", cwd=folder.name)
    turn = chat.run("sh('echo x > a.txt')")
    checkpoint = server.api.post("history/checkpoints")["id"]
    here, of_turn = chat.path, f"{chat.path}/turns/{turn['id']}"
    before = (chat.info(), chat.events(), server.api.get("history/checkpoints"))
    cases = [
        ("post sessions", b"{", 400, "body is not right"),
        ("post sessions", b"\xff", 400, "body is not right"),
        ("post sessions", b'{"x":' + b"[" * 100_000, 400, "body is not right"),
        ("post sessions", [], 400, "must be a table of keys and values, not a list"),
        ("post sessions", {}, 400, "`agent`"),
        ("post sessions", {"agent": "../nobody"}, 404, "no agent named"),
        ("post sessions", {"agent": "fake", "cwd": "../home"}, 400, "outside the project"),
        ("post sessions", {"agent": "fake", "cwd": "/etc"}, 400, "outside the project"),
        ("post sessions", {"agent": "fake", "cwd": f"{folder.name}/way-out"}, 400, "outside"),
        ("post sessions", {"agent": "fake", "cwd": "nowhere"}, 400, "no folder"),
        ("post sessions", {"agent": "fake", "cwd": "n" * 300}, 400, "no folder"),
        ("post sessions", {"agent": "fake", "cwd": "a\0b"}, 400, "not a usable path"),
        ("post sessions", {"agent": "fake", "environment": "moon"}, 400, "no environment"),
        ("post sessions", {"agent": "fake", "title": "t" * 201}, 400, "`title` is too long"),
        ("get sessions/none", None, 404, "no session"),
        ("get sessions/%ff", None, 400, ""),
        ("get nothing/here", None, 404, "no route"),
        (f"put {here}", None, 405, ""),
        (f"patch {here}", {"permissions": "all", "title": "New"}, 400, "permissions"),
        (f"patch {here}", {"title": " "}, 400, "empty"),
        (f"post {here}/stop", b"nonsense", 400, "body is not right"),
        (f"post {here}/prompts", {"text": " \n"}, 400, "empty"),
        (f"post {here}/prompts", {"text": 5}, 400, "text"),
        (f"post {here}/prompts", {"text": "\ud83d"}, 400, "body is not right"),
        (f"post {here}/prompts", {"text": "é" * (1 << 19) + "x"}, 413, "1 MiB"),
        (f"post {here}/prompts", {"text": "x" * (9 << 20)}, 413, "8 MiB"),
        (f"get {here}/events?after=-1", None, 400, "after"),
        (f"get {here}/events?after={10**30}", None, 400, "after"),
        (f"get {here}/events?after=1&before=5", None, 400, "either"),
        (f"get {here}/turns/none", None, 404, "no turn"),
        (f"get {here}/output?call=none", None, 404, "tool call"),
        (f"post {here}/requests/none", {"option": "yes"}, 404, "no request"),
        (f"post {here}/turns/none/undo", {}, 404, "no turn"),
        (f"patch {of_turn}", {"text": "Too late"}, 409, "no longer queued"),
        (f"post {of_turn}/undo", {"paths": ["../x"]}, 400, "outside the project"),
        (f"post {of_turn}/undo", {"paths": "a.txt"}, 400, "paths"),
        (f"post {of_turn}/undo", {"preveiw": True}, 400, "preveiw"),
        (f"get {of_turn}/diff", None, 400, "path"),
        ("get history/versions?path=/etc/passwd", None, 400, "outside the project"),
        ("get history/versions/none/content", None, 404, "version"),
        ("post history/restores", {}, 400, "checkpoint or a version"),
        ("post history/restores", {"checkpoint": "none"}, 404, "checkpoint"),
        ("post history/restores", {"checkpoint": checkpoint, "paths": ["../x"]}, 400, "outside"),
        ("post history/restores", {"checkpoint": checkpoint, "path": "a.txt"}, 400, "path"),
        ("post history/restores/none/undo", {}, 404, "restore"),
    ]

    for call, body, status, cause in cases:
        method, route = call.split()
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        reply = server.api.request(method, route, content=content)
        assert (reply.status_code, cause in reply.json()["message"]) == (status, True), (
            call,
            reply.text,
        )

    assert (chat.info(), chat.events(), server.api.get("history/checkpoints")) == before
    assert len(server.api.get("sessions")["sessions"]) == 1
    assert (folder / "a.txt").exists()


def test_bad_socket_messages_get_an_error_and_the_socket_goes_on(server):
    chat, socket = server.api.start("fake"), server.api.socket()

    for bad in ("{", "[]", "{}", '{"subscribe": 5}', '{"subscribe": "x", "after": -1}'):
        socket.connection.send(bad)
        assert socket.receive()["error"]
    socket.send(subscribe="none")
    assert socket.receive() == {"error": "There is no session 'none'.", "subscribe": "none"}
    socket.send(subscribe=chat.id)
    chat.prompt("say('hello')")
    assert socket.receive()["events"][0]["seq"] == 1
    socket.close()
