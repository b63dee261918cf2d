"""An instructor's policy file, and a gateway that issues keys as LiteLLM's does."""

import json
import secrets
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import _toml

ADMIN_KEY = "sk-admin-key-for-tests"


class Site:
    """`env` makes a server obey it. Definitions beside the policy are the site's."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "agents-policy.toml"
        self.env = {"JUPYTER_AGENTS_POLICY": str(self.file)}
        hour = datetime.now(UTC).hour
        self.timezone = f"Etc/GMT{hour - 12:+}"  # where midnight is far off
        # Where it is another day, and will be for an hour at least.
        self.elsewhen = "Etc/GMT+12" if hour < 11 else "Etc/GMT-14"
        (folder / "agents").mkdir(parents=True)
        self.set()

    def set(self, **rules):
        rules = {"timezone": self.timezone, **rules}
        lines = [f"{key} = {_toml(value)}\n" for key, value in rules.items()]
        self.write("".join(lines).encode())

    def write(self, content):
        (draft := self.folder / "draft").write_bytes(content)
        draft.replace(self.file)


class Gateway(ThreadingHTTPServer):
    """The three routes that deploy/gateway.py calls, with LiteLLM 1.114's status codes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.users, self.keys, self.down = {}, {}, False  # keys by alias
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, route, body):
        if self.down:
            return 503, {"error": "No database"}
        if route == "/user/new":
            if body["user_id"] in self.users:
                return 409, {"error": "User already exists"}
            self.users[body["user_id"]] = body
            return 200, body
        if route == "/key/delete":
            gone = [alias for alias in body["key_aliases"] if self.keys.pop(alias, None)]
            return (200, {"deleted_keys": gone}) if gone else (404, {"error": "No keys found"})
        if route != "/key/generate":
            return 404, {"detail": "Not Found"}
        if body["key_alias"] in self.keys:
            return 400, {"error": "Key with alias already exists"}
        self.keys[body["key_alias"]] = made = {**body, "key": f"sk-{secrets.token_hex(12)}"}
        return 200, made


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        admin = self.headers["Authorization"] == f"Bearer {ADMIN_KEY}"
        status, reply = self.server.answer(self.path, body) if admin else (401, {})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass
