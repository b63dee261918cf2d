"""A Hub service that starts a stopped server just before its next scheduled prompt.

Each server tells it one time, with its own token: `PUT {"server": NAME, "due": SECONDS or null}`.
It learns nothing else of a schedule. wake.py configures it.
"""

import asyncio
import contextlib
import json
import logging
import math
import os
import time
from pathlib import Path
from urllib.parse import quote, urlsplit

from tornado import httpclient, web

FILE = Path(os.environ["WAKE_FILE"])
LEAD = 120  # seconds that a server gets to start in
RETRY = 60  # seconds after the first start; each later wait is twice as long
TRIES = 5  # for one time, so that a broken server is not started for ever
AT_ONCE = 10

log = logging.getLogger("agents-wake")


async def ask_hub(method, path, token=None):
    """Gives the status, which is 599 if the Hub is out of reach, and the reply."""
    try:
        reply = await httpclient.AsyncHTTPClient().fetch(
            os.environ["JUPYTERHUB_API_URL"].rstrip("/") + path,
            method=method,
            body="" if method == "POST" else None,  # The server keeps its last options.
            headers={"Authorization": token or f"token {os.environ['JUPYTERHUB_API_TOKEN']}"},
            client_key=os.environ.get("JUPYTERHUB_SSL_KEYFILE"),
            client_cert=os.environ.get("JUPYTERHUB_SSL_CERTFILE"),
            ca_certs=os.environ.get("JUPYTERHUB_SSL_CLIENT_CA"),
            raise_error=False,
        )
    except (OSError, httpclient.HTTPClientError):
        return 599, None
    return reply.code, json.loads(reply.body) if reply.code == 200 else None


def route_of(key):
    user, _, server = (quote(part, safe="") for part in key.partition("/"))
    return f"/users/{user}/servers/{server}" if server else f"/users/{user}/server"


async def state_of(key):
    """`stopped`, `active` or `gone`, or None if the Hub does not say."""
    user, _, name = key.partition("/")
    status, found = await ask_hub("GET", f"/users/{quote(user, safe='')}?include_stopped_servers=1")
    if status != 200:
        return "gone" if status == 404 else None
    if name not in found["servers"] or not found["roles"]:  # A blocked user has no role.
        return "gone"
    return "stopped" if found["servers"][name]["stopped"] else "active"


class Alarms:
    """By `user/server`: when it is `due`, how many `tries` it has had, and when to try `again`."""

    def __init__(self):
        try:
            self.all = json.loads(FILE.read_text())
        except (FileNotFoundError, ValueError):
            self.all = {}  # Each running server says its time again within five minutes.
        self.starting = {}

    def set(self, key, due):
        if due == self.all.get(key, {}).get("due"):
            return
        if due is None:
            del self.all[key]
        else:
            self.all[key] = {"due": due, "tries": 0, "again": due - LEAD}
        self.save()

    def save(self):
        draft = FILE.with_suffix(".draft")
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(self.all, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(FILE)

    def look(self):
        """An alarm stays until its server replaces it, in case the server is culled meanwhile."""
        self.starting = {key: task for key, task in self.starting.items() if not task.done()}
        for key, alarm in sorted(self.all.items(), key=lambda item: item[1]["again"]):
            due = alarm["again"] <= time.time() and alarm["tries"] < TRIES
            if due and key not in self.starting and len(self.starting) < AT_ONCE:
                self.starting[key] = asyncio.create_task(self.wake(key, alarm))

    async def wake(self, key, alarm):
        alarm["again"] = time.time() + 10
        state = await state_of(key)
        if state == "gone":  # A start would make a deleted server anew.
            self.set(key, None)
        if state != "stopped":
            return
        status, _ = await ask_hub("POST", route_of(key))
        log.info("Starting %s for a scheduled prompt: status %s", key, status)
        if status not in (429, 599):  # A Hub that is busy or down is no fault of the server's.
            alarm["again"] = time.time() + RETRY * 2 ** alarm["tries"]
            alarm["tries"] += 1
            self.save()


class Handler(web.RequestHandler):
    def initialize(self, alarms):
        self.alarms = alarms

    def get(self):
        """The Hub looks whether the service is up."""

    async def put(self):
        token = self.request.headers.get("Authorization")
        status, caller = await ask_hub("GET", "/user", token) if token else (403, None)
        if status != 200 or caller["kind"] != "user":
            raise web.HTTPError(503 if status >= 500 else 403)
        # A server's own token has this scope. That of a page which someone visits does not.
        if f"users:activity!user={caller['name']}" not in caller["scopes"]:
            raise web.HTTPError(403)
        try:
            body = json.loads(self.request.body)
            key, due = caller["name"] + "/" + body["server"], body["due"]
            if due is not None and not math.isfinite(due):
                raise ValueError
        except (ValueError, TypeError, KeyError, OverflowError):
            raise web.HTTPError(400) from None
        if due is not None and await state_of(key) == "gone":
            raise web.HTTPError(404)
        self.alarms.set(key, due)
        self.set_status(204)


async def main():
    logging.basicConfig(level=logging.INFO, format="[%(name)s] %(message)s")
    logging.getLogger("tornado.access").setLevel(logging.WARNING)
    alarms, url = Alarms(), urlsplit(os.environ["JUPYTERHUB_SERVICE_URL"])
    app = web.Application([(".*", Handler, {"alarms": alarms})])
    app.listen(url.port, url.hostname, max_body_size=4096)
    while True:
        alarms.look()
        await asyncio.sleep(1)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):  # That is how the Hub stops a service.
        asyncio.run(main())
