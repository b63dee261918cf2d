"""Times cancelling a task, beside stopping a plain session: `python -m benchmarks.tasks`."""

import statistics
import tempfile
import time
from pathlib import Path

from jupyter_agents.testing import Run, ScriptedModel
from tests.support.jobs import pid_of, waiting_command
from tests.support.server import Server
from tests.support.tasks import cancel, start_task
from tests.support.waiting import alive

ROUNDS = 3


def seconds_to_end(server, agent, name, as_task, stubborn):
    """From the request until its answer, by when the agent's running command has gone."""
    command = waiting_command(server.root, name)
    prompt = server.model.script(name, Run(f"trap '' TERM; {command}" if stubborn else command))
    chat = server.api.start("fake" if as_task else agent)
    task = start_task(chat, prompt, agent=agent) if as_task else chat.prompt(prompt)
    chat.answer(chat.request())
    job = pid_of(server.root, name)
    began = time.perf_counter()
    cancel(chat, task) if as_task else chat.do("stop")
    taken = time.perf_counter() - began
    assert not alive(job)
    server.api.call("delete", chat.path)
    return taken


def measure(server):
    for agent in ("codex", "claude"):
        for stubborn in (False, True):
            times = {True: [], False: []}
            for number in range(ROUNDS):
                for as_task, taken in times.items():
                    name = f"job_{agent}_{stubborn}_{as_task}_{number}"
                    taken.append(seconds_to_end(server, agent, name, as_task, stubborn))
            ours, peer = map(statistics.median, times.values())
            print(
                f"{agent}, a command that {'ignores' if stubborn else 'obeys'} SIGTERM: "
                f"cancel {ours:.2f} s (worst {max(times[True]):.2f}); Stop {peer:.2f} s; "
                f"ratio {ours / peer:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        server = Server(Path(folder), model)
        server.define_fake()
        try:
            measure(server.start())
        finally:
            server.stop()
