"""Notebooks to test with, and an agent's view of the tools."""

import itertools
import json
import uuid

import httpx
import nbformat

from jupyter_agents.agents.mcp_servers.own_tools import SERVER
from jupyter_agents.testing import Call
from tests.support.waiting import until

PYTHON = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PLOT = f"display({{'image/png': '{PNG}', 'text/plain': '<Figure>'}}, raw=True)"

_http = httpx.Client(timeout=60, trust_env=False, headers={"Connection": "close"})


def document(*sources, minor=5, metadata=PYTHON, outputs=()):
    """Code cells, with the ids a, b, c… where the format has ids."""
    cells = [
        {
            "cell_type": "code",
            "execution_count": None,
            **({"id": chr(97 + n) if n < 26 else f"cell{n}"} if minor >= 5 else {}),
            "metadata": {},
            "outputs": list(outputs),
            "source": source.splitlines(keepends=True),
        }
        for n, source in enumerate(sources)
    ]
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": minor}


def write(file, *sources, **options):
    file.write_text(json.dumps(document(*sources, **options), indent=1) + "\n")
    return file


def cells(file):
    """The saved cells, once the file has been found valid."""
    saved = json.loads(file.read_text("utf-8-sig"))
    assert not list(nbformat.validator.iter_validate(saved))
    return saved["cells"]


def sources(file):
    return ["".join(cell["source"]) for cell in cells(file)]


def printed(file, place):
    return "".join("".join(output.get("text", "")) for output in cells(file)[place]["outputs"])


def run_as_person(server, code, path=None):
    """What the code prints, in that notebook's kernel or else the server's only one."""
    sessions = server.api.http.get("api/sessions").json()
    (session,) = [each for each in sessions if path in (None, each["path"])]
    id, kernel = uuid.uuid4().hex, session["kernel"]["id"]
    channel = server.api.socket(f"api/kernels/{kernel}/channels?session_id={id}").connection
    header = {"msg_id": id, "msg_type": "execute_request", "session": id, "version": "5.3"}
    request = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
    channel.send(json.dumps({**request, "content": {"code": code, "silent": False}}))
    printed = ""
    while True:
        message = json.loads(channel.recv())
        content = message["content"] if message["parent_header"].get("msg_id") == id else {}
        assert "traceback" not in content, content
        printed += content.get("text", "")
        if content.get("execution_state") == "idle":
            channel.close()
            return printed


def use(tool, **arguments):
    """A step for the scripted model."""
    return Call(tool, arguments, SERVER)


class Hands:
    """Calls the tools with a runtime's own token, during a turn that the fake agent holds open."""

    def __init__(self, server, folder, permissions="auto", first="pass", **more):
        """The agent runs the code `first` as each turn begins."""
        self._first = first
        cwd = "" if folder == server.root else folder.name
        self.chat = server.api.start("fake", cwd=cwd, **more)
        self.chat.configure(permissions=permissions)
        self._flags = (server.folder / f"{self.chat.id}-{n}" for n in itertools.count())
        self._ids = itertools.count()
        self.begin()
        self.server = json.loads(until(self._said))[0]
        env = {variable["name"]: variable["value"] for variable in self.server["env"]}
        self.url, self.headers = env["MCP_URL"], {"Authorization": env["MCP_AUTHORIZATION"]}

    def _said(self):
        return self._told.exists() and self._told.read_text()

    def begin(self):
        self._flag, self._told = next(self._flags), next(self._flags)
        self.turn = self.chat.prompt(
            f"{self._first}\n"
            f"with open({str(self._told)!r}, 'w') as file: file.write(json.dumps(servers))\n"
            f"wait_for({str(self._flag)!r})"
        )
        until(self._said)

    def end(self):
        self._flag.touch()
        return self.chat.finish(self.turn)

    def post(self, **options):
        return _http.post(self.url, headers=self.headers, **options)

    def result(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": next(self._ids), "method": "tools/call", "params": params}
        return json.loads(self.post(content=json.dumps(body)).text.rpartition("\ndata: ")[2])[
            "result"
        ]

    def __call__(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result["isError"], result
        return result["content"][0]["text"]

    def refused(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result["isError"], result
        return result["content"][0]["text"]
