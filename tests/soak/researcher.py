"""A person who undoes variables, rewinds, tries several ways and schedules during a soak.

A fault may cut a story short at any step. What the server did acknowledge must hold all the same.
"""

import contextlib
import itertools
import json
import uuid
from collections import Counter
from datetime import timedelta
from email.utils import parsedate_to_datetime

from tests.soak.people import CUT_OFF, see_to
from tests.support import notebooks
from tests.support.client import ENDED
from tests.support.waiting import until

NOTEBOOK, PAPER = "study.ipynb", "paper.md"
WAITING_SCHEDULES = 5
# A prompt for the fake agent, which calls one of our tools.
CALL = """import urllib.request as web
headers = {{each["name"]: each["value"] for each in servers[0]["headers"]}}
web.urlopen(web.Request(servers[0]["url"], {body!r}, headers)).read()"""


class CutShort(Exception):
    pass


class Researcher:
    """They add lines at the top of the paper, and their agents at its end."""

    def __init__(self, server, over):
        self._server, self._over, self._api = server, over, server.api
        self._agent = server.define_fake("helper", "http", permissions="auto")
        self.day, self.night = (server.api.start(self._agent) for _ in range(2))
        notebooks.write(server.root / NOTEBOOK)
        server.api.save(PAPER, "-\n" * 4)
        self.stories = [self.undo_a_variable, self.rewind, self.keep_an_attempt, self.schedule]
        self.told = Counter()  # the stories that reached their end
        self._lines, self._scheduled = [], []  # acknowledged
        self._words = (f"<{number}>" for number in itertools.count())

    def work(self, dice):
        while not self._over.wait(0.2):
            with contextlib.suppress(CutShort, *CUT_OFF):
                self.tell(dice.choice(self.stories))

    def tell(self, story):
        self._api = self._server.client("Cleo")
        with contextlib.closing(self._api.http):
            self._clear_the_desk()
            story()
        self.told[story.__name__] += 1

    def undo_a_variable(self):
        kernel, word = self._kernel(), next(self._words)
        self._run(kernel, f"fit = [{word!r}]")
        arguments = {"path": NOTEBOOK, "code": "fit.clear(); open('fit.txt', 'w').close()"}
        params = {"name": "run_code", "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        turn = self._turn(CALL.format(body=body.encode()))
        if self._run(kernel, f"mine = {word!r}; globals().get('fit')") != "[]":
            raise CutShort("The kernel was killed.")
        outcome = self._ask("post", f"{self.day.path}/turns/{turn['id']}/undo")
        now = self._run(kernel, "globals().get('mine'), globals().get('fit')")
        statuses = [each["status"] for each in outcome["variables"]]
        named = turn["unkept_kernels"] or statuses not in ([], ["applied"])
        if now.startswith("(None") or named:
            raise CutShort(f"The kernel or its snapshot was killed: {turn}, {outcome}")
        assert now == repr((word, [word])), f"Undo left {now}: {turn}, {outcome}"

    def rewind(self):
        word = next(self._words)
        turn = self._turn(_append(word))
        self._write_a_line()
        outcome = self._whole("post", f"{self.day.path}/turns/{turn['id']}/rewind")
        assert word not in self._paper(), f"The rewind left {word}: {turn}, {outcome}"
        outcome = self._whole("post", f"history/restores/{outcome['id']}/undo")
        assert self._paper().count(word) == 1, f"Undoing a rewind lost {word}: {outcome}"

    def keep_an_attempt(self):
        word = next(self._words)
        tried = self._ask("post", "attempts", text=_append(word), agents=[self._agent] * 2)
        for path in (f"sessions/{id}" for id in tried["sessions"]):
            self._finish(path, self._ask("get", f"{path}/turns")["turns"][0]["id"])
        assert word not in self._paper(), "An attempt changed the project."
        self._write_a_line()
        outcome = self._whole("post", f"attempts/{tried['id']}/keep", session=tried["sessions"][1])
        assert self._paper().count(word) == 1, f"Keep did not bring {word}: {outcome}"

    def schedule(self):
        """For a second from now by the server's clock, which may then jump."""
        if len(self.waiting()) >= WAITING_SCHEDULES:
            raise CutShort("Enough prompts wait.")
        now = parsedate_to_datetime(self._api.http.get("api/me").headers["Date"])
        at, text = (now + timedelta(seconds=2)).isoformat(), f"say({next(self._words)!r})"
        self._ask("post", "schedules", session=self.night.id, text=text, at=at)
        self._scheduled.append(text)

    def waiting(self):
        """The schedules that have yet to run. The others are deleted."""
        see_to(self._api, self.night.path)
        left = []
        for each in self._ask("get", "schedules")["schedules"]:
            if each["next"] or (each["last"] or {}).get("state") not in ENDED:
                left.append(each)
            else:
                self._ask("delete", f"schedules/{each['id']}")
        return left

    def go_home(self):
        self._api = self._server.api
        until(lambda: not self.waiting())
        self._clear_the_desk()
        for kernel in self._api.http.get("api/kernels").json():
            self._api.http.delete(f"api/kernels/{kernel['id']}")

    def check(self, server):
        self._paper(server)
        turns = server.api.get(f"{self.night.path}/turns")["turns"]
        runs = Counter(turn["prompt"] for turn in turns if turn["state"] != "cancelled")
        wrong = {text: runs[text] for text in self._scheduled if runs[text] != 1}
        assert not wrong, f"These scheduled prompts did not run just once: {wrong}"

    def _clear_the_desk(self):
        """Of what the last story left, however it ended."""
        self._paper()
        until(lambda: see_to(self._api, self.day.path))
        for session in self._ask("get", "sessions")["sessions"]:
            if session["attempt"]:
                self._api.request("delete", f"sessions/{session['id']}/copy")  # if it has one
                self._ask("delete", f"sessions/{session['id']}")

    def _paper(self, server=None):
        lines = ((server or self._server).root / PAPER).read_text().split()
        assert set(self._lines) <= set(lines), f"The paper has lost some of {self._lines}: {lines}"
        return lines

    def _write_a_line(self):
        text = "\n".join([word := next(self._words), *self._paper(), ""])
        model = {"type": "file", "format": "text", "content": text}
        _acknowledged(self._api.http.put(f"api/contents/{PAPER}", json=model))
        self._lines.append(word)

    def _ask(self, method, route, **body):
        options = {"json": body} if method == "post" else {}
        return _acknowledged(self._api.request(method, route, **options))

    def _whole(self, method, route, **body):
        """A restore that names no file as left out."""
        if not (outcome := self._ask(method, route, **body))["complete"]:
            raise CutShort(outcome)
        return outcome

    def _turn(self, text):
        id = self._ask("post", f"{self.day.path}/prompts", text=text)["turn"]
        return self._finish(self.day.path, id)

    def _finish(self, path, id):
        until(lambda: see_to(self._api, path))
        if (turn := self._ask("get", f"{path}/turns/{id}"))["state"] != "completed":
            raise CutShort(turn)
        return turn

    def _kernel(self):
        opened = {"path": NOTEBOOK, "type": "notebook", "kernel": {"name": "python3"}}
        return _acknowledged(self._api.http.post("api/sessions", json=opened))["kernel"]["id"]

    def _run(self, kernel, code):
        """The value that the code shows. On a full disk, IPython prints words of its own."""
        id, shown = uuid.uuid4().hex, ""
        header = {"msg_id": id, "msg_type": "execute_request", "session": id, "version": "5.3"}
        request = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        channel = self._api.socket(f"api/kernels/{kernel}/channels?session_id={id}")
        with contextlib.closing(channel):
            channel.send(**request, content={"code": code, "silent": False})
            while text := channel.connection.recv():
                message = json.loads(text)
                state = message["content"].get("execution_state")
                if state in ("restarting", "dead"):
                    break
                if message["parent_header"].get("msg_id") == id:
                    shown += message["content"].get("data", {}).get("text/plain", "")
                    if state == "idle":
                        return shown
        raise CutShort("The kernel was killed.")


def _append(word):
    return f"sh({f'echo {word!r} >> {PAPER}'!r})"


def _acknowledged(reply):
    if not reply.is_success:
        raise CutShort(reply.text)
    return reply.json() if reply.content else None
