"""A terminal session as one person uses it, through the routes and through a window."""

import json

import websocket
from pyghostty import Terminal as Emulator

from tests.support import spec
from tests.support.client import ENDED, Chat
from tests.support.waiting import until

SHELL = ["env", "PS1=ready> ", "HISTFILE=", "bash", "--norc", "--noprofile"]


class Terminal(Chat):
    @classmethod
    def start(cls, client, command=None, agent="command", **more):
        return cls(client, client.start(agent, command=command, **more).id)

    @classmethod
    def shell(cls, client, **more):
        terminal = cls.start(client, SHELL, **more)
        terminal.shows("ready>")
        return terminal

    def type(self, keys):
        return self.do("input", data=keys)

    def screen(self):
        return "\n".join(self.client.get(f"{self.path}/screen")["lines"]).rstrip()

    def shows(self, text):
        try:
            until(lambda: text in self.screen())
        except AssertionError:
            raise AssertionError(f"No {text!r} in:\n{self.screen()}\n{self.info()}") from None

    def text(self):
        return self.client.request("get", f"{self.path}/text").text

    def turns(self):
        return self.client.get(f"{self.path}/turns")["turns"]

    def ended(self, number):
        """The session's turn with this number, counted from 1, once it has ended."""
        return until(lambda: [t for t in self.turns()[number - 1 :] if t["state"] in ENDED])[0]

    def window(self, client=None, **first):
        return Window((client or self.client).socket(f"api/agents/{self.path}/terminal"), first)


class Window:
    """It draws what it is sent in an emulator of its own, but only while it is being waited on."""

    def __init__(self, socket, first):
        self.connection, self.send = socket.connection, socket.send
        self.emulator = self.state = self.refusal = None
        self.received = 0
        if first:
            self.send(**first)
        self.until(lambda: self.state and self.emulator)

    def type(self, keys):
        self.connection.send_binary(keys.encode())

    def shows(self, text):
        self.until(lambda: text in self.emulator.text())

    def until(self, condition):
        pings = 0
        while not condition():
            kind, data = self.connection.recv_data(control_frame=True)
            # The server pings every 30 seconds.
            pings += kind == websocket.ABNF.OPCODE_PING
            assert kind != websocket.ABNF.OPCODE_CLOSE and pings < 3, self.emulator.text()
            if kind == websocket.ABNF.OPCODE_PING:
                continue
            if kind == websocket.ABNF.OPCODE_BINARY:
                self.received += len(data)
                self.emulator.feed(data)
                self.send(drawn=len(data))
                continue
            spec.check_message(message := json.loads(data), "TerminalMessage")
            if message["type"] == "screen":
                self.emulator = Emulator(message["columns"], message["rows"])
            elif message["type"] == "state":
                self.state = message
            else:
                self.refusal = message["message"]

    def refused(self):
        self.refusal = None
        self.until(lambda: self.refusal)
        return self.refusal

    def close(self):
        self.connection.close()
