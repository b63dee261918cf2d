"""A small web site on loopback, which notes what it is asked for."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

FORM = """<title>Order</title><form method="post" action="/order">
<label>Name <input name="name"></label>
<label>Size <select name="size"><option>Small<option>Large</select></label>
<label><input type="checkbox" name="gift"> Gift</label> <button>Send</button></form>
<a href="/list.csv" download>Prices</a> <b onclick="document.title = confirm('Sure?')">Cancel</b>"""


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked, self.orders = [], []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        cookie = f"<p>Cookie: {self.headers.get('Cookie')}"
        self._reply("size,price\n" if self.path == "/list.csv" else FORM + cookie)

    def do_POST(self):
        order = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.server.orders.append(order)
        self._reply("<h1>Thank you for your order</h1>", "customer=known; Max-Age=3600")

    def _reply(self, page, cookie=None):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(page.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
