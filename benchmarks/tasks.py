"""Times cancelling a task: `python -m benchmarks.tasks`."""

import time

from benchmarks.figures import report
from benchmarks.servers import scratch
from jupyter_agents.testing import Run
from tests.support.jobs import pid_of, waiting_command
from tests.support.server import Server
from tests.support.tasks import cancel, start_task
from tests.support.waiting import alive

ROUNDS = 3


def seconds_to_end(server, agent, name, stubborn):
    """From the request until its answer, by when the agent's running command has gone."""
    command = waiting_command(server.root, name)
    prompt = server.model.script(name, Run(f"trap '' TERM; {command}" if stubborn else command))
    chat = server.api.start("fake")
    task = start_task(chat, prompt, agent=agent)
    chat.answer(chat.request())
    job = pid_of(server.root, name)
    began = time.perf_counter()
    cancel(chat, task)
    taken = time.perf_counter() - began
    assert not alive(job)
    server.api.call("delete", chat.path)
    return taken


def measure(server):
    for agent in ("codex", "claude"):
        for stubborn in (False, True):
            times = []
            for number in range(ROUNDS):
                name = f"job_{agent}_{stubborn}_{number}"
                times.append(seconds_to_end(server, agent, name, stubborn))
            command = f"a command that {'ignores' if stubborn else 'obeys'} SIGTERM"
            report(f"Cancelling {agent} and {command}, at worst", max(times), "s", most=2)


if __name__ == "__main__":
    with scratch() as (folder, model):
        server = Server(folder, model)
        server.define_fake()
        with server:
            measure(server)
