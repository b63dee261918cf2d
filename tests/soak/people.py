"""What people do during a soak, and what the server has promised them."""

import contextlib
import itertools
import json
import random
import socket
import threading

import httpx
import websocket

from jupyter_agents.testing import Run, Say
from tests.support.client import ENDED
from tests.support.terminal import SHELL

CUT_OFF = (httpx.TransportError, websocket.WebSocketException, OSError)


def see_to(client, path):
    """Refuse the session's requests, and resume its queue. Returns whether it has nothing to do."""
    session = client.request("get", path).json()
    for request in session.get("requests", []):  # Nobody goes on unprotected.
        refusal = next(o["id"] for o in request["options"] if o["kind"].startswith("reject"))
        client.request("post", f"{path}/requests/{request['request']}", json={"option": refusal})
    if any(queued["held"] for queued in session.get("queue", [])):
        client.request("post", f"{path}/resume", json={})
    return session.get("queue") == [] and session["running"] is None


class Work:
    """Three sessions, each of which overwrites a file of its own in every turn."""

    def __init__(self, server, journal):
        self.server, self.journal = server, journal  # The journal is not on the disk that fills.
        server.define("trusted", driver="codex", permissions="auto")
        self.chats = {
            "codex": server.api.start("trusted"),
            "acp": server.api.start(server.define_fake("fake", "resumable")),
            "terminal": server.api.start("command", command=SHELL),
        }
        self.prompts = {name: {} for name in self.chats}  # acknowledged, by turn
        self.shown = {name: [] for name in self.chats}
        self.checkpoints = []  # with a person's file and what it held
        self.over = threading.Event()
        self._sockets = {}
        self._numbers = itertools.count()

    def jobs(self, seed):
        self.over.clear()
        people = [(self._person, name, random.Random(f"{seed} {name}")) for name in ("Ada", "Bob")]
        return [*people, *((self._watch, name) for name in self.chats)]

    def drop_sockets(self):
        for connection in list(self._sockets.values()):
            with contextlib.suppress(AttributeError, OSError):
                connection.sock.shutdown(socket.SHUT_RDWR)

    def _watch(self, name):
        shown, id = self.shown[name], self.chats[name].id
        while not self.over.wait(0.1):
            with contextlib.suppress(*CUT_OFF), contextlib.ExitStack() as stack:
                connection = self._sockets[name] = self.server.api.socket().connection
                stack.callback(connection.shutdown)
                connection.send(json.dumps({"subscribe": id, "after": len(shown)}))
                while not self.over.is_set() and (message := connection.recv()):
                    shown += json.loads(message).get("events", [])

    def _person(self, name, dice):
        client = None
        actions = {self._prompt: 8, self._save: 3, self._undo: 1}
        actions |= {self._rewind: 0.5, self._interrupt: 0.3}
        while not self.over.wait(dice.uniform(0.05, 0.4)):
            with contextlib.suppress(*CUT_OFF):
                client = client or self.server.client(name)
                (action,) = dice.choices(list(actions), list(actions.values()))
                action(client, name, dice.choice(list(self.chats)))
        if client:
            client.http.close()

    def _prompt(self, client, person, name):
        path = self.chats[name].path
        see_to(client, path)
        if len(client.request("get", path).json().get("queue", ())) > 1:
            return
        word = f"{name}-{next(self._numbers)}"
        text = f"echo {word} > {name}.txt && echo {word} >> {self.journal}"
        if name == "codex":
            text = self.server.model.script(f"Write {word}.", Say("On it. " * 20), Run(text))
        elif name == "acp":
            text = f"[say(f'{{n}} ') for n in range(200)]; sh({text!r}); say('Done.')"
        reply = client.request("post", f"{path}/prompts", json={"text": text})
        if reply.status_code == 202:
            self.prompts[name][reply.json()["turn"]] = text

    def _save(self, client, person, name):
        path, text = f"{person}.md", f"Draft {next(self._numbers)}\n"
        model = {"type": "file", "format": "text", "content": text}
        if client.http.put(f"api/contents/{path}", json=model).is_success:
            reply = client.request("post", "history/checkpoints", json={"label": text.strip()})
            if reply.status_code == 201:
                self.checkpoints.append((reply.json()["id"], path, text))

    def _undo(self, client, person, name):
        for id in list(self.prompts[name])[-3:-2]:
            path = f"{self.chats[name].path}/turns/{id}"
            if client.request("get", path).json().get("state") in ENDED:
                client.request("post", f"{path}/undo", json={"paths": [f"{name}.txt"]})

    def _rewind(self, client, person, name):
        for id in list(self.prompts[name])[-2:-1]:
            client.request("post", f"{self.chats[name].path}/turns/{id}/rewind", json={})

    def _interrupt(self, client, person, name):
        client.request("post", f"{self.chats[name].path}/interrupt", json={})
