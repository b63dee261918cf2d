"""Real receivers of notifications on loopback: a webhook, and a mail server."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until

SECRET = "s3cret-Token-0123456789"


class _Running:
    daemon_threads = True

    def __enter__(self):
        self.got, self.closing = [], threading.Event()
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Receiver(_Running, ThreadingHTTPServer):
    """`/slow` never answers, `/broken` fails, `/busy` fails once, and `/moved` redirects."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Webhook)

    def url(self, name="hook"):
        return f"json://127.0.0.1:{self.port}/{name}/{SECRET}"

    def messages(self, name="hook"):
        return [message for message in self.got if message["path"].startswith(f"/{name}")]

    def wait_for(self, words, name="hook"):
        return until(lambda: [m for m in self.messages(name) if words in m["message"]])[0]


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.got.append({**body, "path": self.path, "headers": dict(self.headers)})
        name = self.path.split("/")[1]
        if name == "slow":
            self.server.closing.wait()
            return
        busy = 503 if len(self.server.messages("busy")) == 1 else 200
        self.send_response({"broken": 500, "busy": busy, "moved": 307}.get(name, 200))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps({"error": self.path}).encode())

    def log_message(self, *_):
        pass


class Mailbox(_Running, socketserver.ThreadingTCPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Smtp)

    def url(self):
        return f"mailto://127.0.0.1:{self.port}?from=lab@example.org&to=ada@example.org"


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 Ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 Go on\r\n")
                letter = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.got.append(email.message_from_bytes(letter, policy=email.policy.SMTP))
            self.wfile.write(b"221 Bye\r\n" if line.upper().startswith(b"QUIT") else b"250 OK\r\n")
