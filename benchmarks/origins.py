"""Times what recording a person's runs adds to a cell: `python -m benchmarks.origins`."""

import json
import statistics
import tempfile
import time
import uuid
from pathlib import Path

import psutil

from benchmarks.figures import report
from jupyter_agents.testing import ScriptedModel
from tests.support import notebooks
from tests.support.server import Server

CELLS = 500
CELL = "import json\n" + "".join(f"v{n} = len(json.dumps([total, {n}]))\n" for n in range(20))


class Person:
    """Runs cells through the kernel's WebSocket, as a tab does."""

    def __init__(self, server):
        server.define_fake()
        notebooks.write(server.start().root / "a.ipynb")
        self.api, self._id = server.api, uuid.uuid4().hex
        self.api.start("fake")
        self._process = psutil.Process(server.process.pid)
        session = {"path": "a.ipynb", "type": "notebook", "kernel": {"name": "python3"}}
        kernel = self.api.http.post("api/sessions", json=session).json()["kernel"]["id"]
        route = f"api/kernels/{kernel}/channels?session_id={self._id}"
        self._channel = self.api.socket(route).connection
        self.run("total = 0")

    def processor_time(self):
        """Milliseconds that the server has taken, with its threads."""
        return 1000 * sum(self._process.cpu_times()[:2])

    def run(self, code):
        """Milliseconds until the kernel is idle again."""
        id, began = uuid.uuid4().hex, time.perf_counter()
        header = {"msg_id": id, "msg_type": "execute_request", "session": self._id}
        request = {"header": header | {"version": "5.3"}, "parent_header": {}, "metadata": {}}
        content = {"code": code, "silent": False}
        self._channel.send(json.dumps({**request, "channel": "shell", "content": content}))
        while True:
            message = json.loads(self._channel.recv())
            idle = message["content"].get("execution_state") == "idle"
            if idle and message["parent_header"].get("msg_id") == id:
                return 1000 * (time.perf_counter() - began)


def measure(ours, plain):
    times = {ours: [], plain: []}
    before = {person: person.processor_time() for person in times}
    for number in range(CELLS):
        for person, taken in times.items():
            taken.append(person.run(f"{CELL}total += {number}"))
    used = [(person.processor_time() - before[person]) / CELLS for person in times]
    medians = [statistics.median(taken) for taken in times.values()]
    for work, (one, other) in (("A person's cell", medians), ("The server's CPU for it", used)):
        report(work, one, "ms", "not recorded", other, most=2)
    ours.run("open('total.txt', 'w').write(str(total))")
    began = time.perf_counter()
    runs = ours.api.get("history/origin", path="total.txt")["runs"]
    assert len(runs) == CELLS + 2, len(runs)
    report("Trace a file that depends on 500 runs of 22 lines", time.perf_counter() - began, "s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        ours = Server(Path(scratch, "ours"), model)
        plain = Server(Path(scratch, "plain"), model, "--JupyterAgents.record_peoples_runs=False")
        try:
            measure(Person(ours), Person(plain))
        finally:
            ours.stop(), plain.stop()
