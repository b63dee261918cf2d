"""Times snapshots of a 2 GB kernel beside pickling it: `python -m benchmarks.variables`."""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.figures import report
from jupyter_agents.testing import ScriptedModel
from tests.support import notebooks
from tests.support.server import Server

ROUNDS = 3
FILL = """
import numpy as np, pandas as pd
random = np.random.default_rng(0)
for number in range(19):
    globals()[f"array{number}"] = random.random(12_500_000)
df = pd.DataFrame(random.random((1_250_000, 10)))
"""
DILL = "dill.dump_module({file!r})"
CLOCK = "print(__import__('time').time())"


def timed(act):
    began = time.perf_counter()
    result = act()
    return 1000 * (time.perf_counter() - began), result


def prepared(server):
    server.define_fake()
    notebooks.write(server.start().root / "a.ipynb")
    tools = notebooks.Hands(server, server.root)
    run(tools, FILL)
    return tools


def run(tools, code):
    said = tools("run_code", path="a.ipynb", code=code, wait=600)
    assert said.startswith("## The code ran."), said
    return said.rpartition("\n")[2]


def first_run(tools):
    """Milliseconds until the code of a turn's first run begins, and until the run is answered."""
    tools.end(), tools.begin()
    asked = time.time()
    whole, began = timed(lambda: run(tools, CLOCK))
    return 1000 * (float(began) - asked), whole


def measure(ours, plain):
    delays, wholes, dumps, undos, ends = [], [], [], [], []
    for _ in range(ROUNDS):
        (begins, whole), (plain_begins, plain_whole) = first_run(ours), first_run(plain)
        delays.append(begins - plain_begins)
        wholes.append(whole - plain_whole)
        run(ours, "df.iloc[:, 0] = 0")
        taken, turn = timed(ours.end)
        ends.append(taken)
        taken, outcome = timed(lambda: ours.chat.undo(turn))  # noqa: B023
        assert [each["status"] for each in outcome["variables"]] == ["applied"], outcome
        undos.append(taken)
        ours.begin()
        with tempfile.TemporaryDirectory() as scratch:
            run(plain, "import dill")
            dumps.append(timed(lambda: run(plain, DILL.format(file=f"{scratch}/all.pkl")))[0])
    dill = "dill, the whole session", statistics.median(dumps)
    report("Delay of a turn's first run, 2 GB", statistics.median(delays), "ms", *dill, ratio=0.01)
    report("Delay of that run's answer", statistics.median(wholes), "ms", *dill)
    report("List the turn's variables", statistics.median(ends), "ms", *dill)
    report("Undo one 100 MB frame", statistics.median(undos), "ms", *dill, ratio=0.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        ours = Server(Path(scratch, "ours"), model)
        plain = Server(Path(scratch, "plain"), model, "--JupyterAgents.snapshot_memory=0")
        try:
            measure(prepared(ours), prepared(plain))
        finally:
            ours.stop(), plain.stop()
