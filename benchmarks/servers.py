"""The servers that the benchmarks set side by side."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from jupyter_agents.testing import ScriptedModel
from tests.support.server import QUICK_OPTIONS, QUICK_START, Server

PEERS = Path(__file__).parents[1] / ".venv/peers"


class Ours(Server):
    """JupyterLab as users start it."""

    def __init__(self, folder, model, *options):
        super().__init__(folder, model, *options, lab=True)
        for name in QUICK_START:
            del self.env[name]
        self.options = [option for option in self.options if option not in QUICK_OPTIONS]


class Stock(Ours):
    """The same with both of our extensions switched off."""

    def __init__(self, folder, model, *options):
        off = "--ServerApp.jpserver_extensions=jupyter_agents=False"
        super().__init__(folder, model, off, *options)
        self.switch_off("jupyter-agents", "jupyterlab-jupytext")

    def wait_for_history(self):
        pass


@contextmanager
def scratch():
    """What servers are made from: an empty folder and a scripted model."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        yield Path(folder), model


def processor_time(pid: int, ended_children: bool = False) -> float:
    """Seconds so far. Unlike the clock, it is little affected by other work on the machine."""
    return sum(psutil.Process(pid).cpu_times()[: 4 if ended_children else 2])


def peer_python(name: str, *requirements: str) -> str:
    """The interpreter of a peer's own environment, which is made the first time."""
    python, uv = PEERS / name / "bin/python", Path(sys.executable).with_name("uv")
    if not python.exists():
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, PEERS / name], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, *requirements], check=True)
    return str(python)
