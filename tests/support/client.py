"""A person who uses the routes. Every reply is checked against openapi.yaml."""

import json

import httpx
import websocket

from tests.support import spec
from tests.support.waiting import until

ENDED = ("completed", "interrupted", "failed", "cancelled")
# A Hub's proxy closes a connection after five idle seconds, just when httpx still would reuse it.
LIMITS = httpx.Limits(keepalive_expiry=1)
# Nothing here speaks TLS, and each client would take long to load the certificates.
PLAIN = {"trust_env": False, "verify": False}


class Client:
    def __init__(self, url, token, name=None):
        self.url, self.token = url, token
        headers = {"Authorization": f"token {token}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=60, limits=LIMITS, **PLAIN)
        self.http.get("api/me").raise_for_status()
        if name:
            self.http.patch("api/me", json={"name": name, "display_name": name}).raise_for_status()

    def request(self, method, path, **options):
        response = self.http.request(method, f"api/agents/{path}", **options)
        spec.check_reply(method, "/" + path, response)
        return response

    def call(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.status_code < 400, response.text
        return response.json() if response.content else None

    def get(self, route, **query):
        return self.call("get", route, params=query)

    def post(self, route, **body):
        return self.call("post", route, json=body)

    def start(self, agent, **more):
        return Chat(self, self.post("sessions", agent=agent, **more)["id"])

    def join(self, chat):
        return Chat(self, chat.id)

    def save(self, path, text):
        """Save a file through Jupyter, as the editor does."""
        model = {"type": "file", "format": "text", "content": text}
        self.http.put(f"api/contents/{path}", json=model).raise_for_status()

    def socket(self, route="api/agents/ws"):
        cookie = "; ".join(f"{name}={value}" for name, value in self.http.cookies.items())
        return Socket(
            websocket.create_connection(
                "ws" + self.url.removeprefix("http") + route,
                header={"Authorization": f"token {self.token}"},
                cookie=cookie,
                timeout=40,
                skip_utf8_validation=True,  # It is done in pure Python.
            )
        )


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, **message):
        self.connection.send(json.dumps(message))

    def receive(self, matching=lambda message: True):
        while True:
            message = json.loads(self.connection.recv())
            spec.check_message(message)
            if matching(message):
                return message

    def close(self):
        self.connection.close()


class Chat:
    """One session, as one person sees it."""

    def __init__(self, client, id):
        self.client, self.id, self.path = client, id, f"sessions/{id}"

    def info(self):
        return self.client.get(self.path)

    def wait_for(self, *states):
        return until(lambda: (info := self.info())["state"] in states and info)

    def do(self, action, **body):
        return self.client.post(f"{self.path}/{action}", **body)

    def configure(self, **settings):
        return self.client.call("patch", self.path, json=settings)

    def prompt(self, text):
        return self.do("prompts", text=text)["turn"]

    def turn(self, id):
        return self.client.get(f"{self.path}/turns/{id}")

    def request(self):
        return until(lambda: self.info()["requests"])[0]

    def answer(self, request, kind="allow_once", **more):
        return self.do(f"requests/{request['request']}", option=_option(request, kind), **more)

    def finish(self, id, answer="allow_once"):
        """Wait for the turn to end, giving this answer to every request. None gives none."""

        def ended():
            for request in self.info()["requests"] if answer else []:
                route = f"{self.path}/requests/{request['request']}"
                reply = self.client.request(
                    "post", route, json={"option": _option(request, answer)}
                )
                assert reply.status_code in (200, 409), reply.text  # It may have been withdrawn.
            return (turn := self.turn(id))["state"] in ENDED and turn

        return until(ended)

    def run(self, text, answer="allow_once"):
        return self.finish(self.prompt(text), answer)

    def undo(self, turn, **body):
        return self.do(f"turns/{turn['id']}/undo", **body)

    def events(self, type=None):
        events, more = [], True
        while more:
            page = self.client.get(f"{self.path}/events", after=len(events))
            events, more = events + page["events"], page["more"]
        return [event for event in events if type in (None, event["type"])]

    def tools(self):
        """Each tool call as it now stands."""
        return list({event["call"]: event for event in self.events("tool")}.values())


def _option(request, kind):
    return next(option["id"] for option in request["options"] if option["kind"] == kind)


def changes(turn):
    return {change["path"]: change["kind"] for change in turn["changes"]}
