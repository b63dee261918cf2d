"""Commands and cells that outlast their turn: they show, can be stopped, and wake the agent."""

import json
from functools import partial

import pytest

from jupyter_agents.testing import Call, Run, Say
from tests.support import notebooks
from tests.support.client import ENDED
from tests.support.jobs import pid_of
from tests.support.notebooks import use
from tests.support.server import KEY
from tests.support.tasks import ended, start_task
from tests.support.waiting import alive, until

TRAIN = """import os, sys, time
name = sys.argv[1] if len(sys.argv) == 2 else 'cell'
print('first line', flush=True)
open(f'{name}.pid', 'w').write(str(os.getpid()))
while not os.path.exists(f'{name}.go'):
    print('epoch', flush=True)
    time.sleep(0.3)
raise MemoryError('no room for ' + name)
"""
FLOOD = f"for n in range(50_000): print('epoch', n)\nprint({KEY!r}); time.sleep(99)"
WOKEN = "A job that you left running has ended"


def turns(chat):
    return chat.client.get(f"{chat.path}/turns")["turns"]


def jobs(chat, count):
    return until(lambda: len(found := chat.info()["jobs"]) == count and (found or True))


def printed(chat, job):
    return "".join(e["text"] for e in chat.events("tool_output") if e["call"] == job["call"])


def row(chat, job):
    return next(tool for tool in chat.tools() if tool["call"] == job["call"])


def woken(chat, count):
    """The session's turn with that number, once it has ended."""
    until(lambda: len(found := turns(chat)) == count and found[-1]["state"] in ENDED)
    chat.wait_for("idle")
    return turns(chat)[-1]


def start(server, folder, agent):
    (folder / "train.py").write_text(TRAIN)
    notebooks.write(folder / "a.ipynb", TRAIN)
    return server.api.start(agent, cwd=folder.name)


def test_a_command_shows_wakes_the_agent_once_and_has_a_stop_of_its_own(
    server, folder, agent, script, model
):
    chat = start(server, folder, agent)
    runs = [Run(f"python train.py {name}", background=True) for name in "ab"]
    chat.run(script(*runs, Say("Started.")))
    a, b = jobs(chat, 2)
    assert (a["title"], b["title"]) == ("python train.py a", "python train.py b")
    route = f"{chat.path}/jobs/output"
    shown = partial(server.api.get, route, call=a["call"])
    until(lambda: shown()["output"].startswith("first line\nepoch\n"))

    (folder / "a.go").touch()
    assert woken(chat, 2)["origin"] == {"codex": "job", "claude": "agent"}[agent]
    assert (row(chat, a)["status"], row(chat, a)["exit_code"]) == ("failed", 1)
    assert "no room for a" in json.dumps(model.requests[-1])

    assert chat.do("jobs/stop", call=b["call"])["jobs"] == []
    until(lambda: not alive(pid_of(folder, "b")))
    assert row(chat, b)["status"] == "interrupted"
    again = server.api.request("post", f"{chat.path}/jobs/stop", json={"call": b["call"]})
    assert again.status_code == 404
    chat.run(script(Say("I see.")))
    assert json.dumps(model.requests[-1]).count("stopped_by") == 1
    assert len(turns(chat)) == 3


@pytest.mark.parametrize("name", [None, "gpt-5.5"])  # from a script, and by a direct call
def test_a_job_of_codex_shows_what_it_printed_at_once(server, folder, script, name):
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(model=name)
    command = "echo first; until [ -e go ]; do sleep 0.05; done; echo second; sleep 99"
    patient = Call("exec_command", {"cmd": command, "yield_time_ms": 2000})
    chat.run(script(patient, Say("Started.")))
    (job,) = jobs(chat, 1)
    (folder / "go").touch()
    route = f"{chat.path}/jobs/output"
    until(lambda: server.api.get(route, call=job["call"])["output"] == "first\nsecond\n")
    chat.do("jobs/stop", call=job["call"])
    assert row(chat, job).get("output") in (None, "first\nsecond\n")


def test_a_cell_wakes_the_agent_unless_it_fetched_the_result(server, folder, agent, script, model):
    chat = start(server, folder, agent)
    before = (folder / "a.ipynb").read_bytes()
    add = use("insert_cells", path="a.ipynb", after=1, cells=[{"source": "fitted = True"}])
    first = chat.run(script(add, use("run_cells", path="a.ipynb", wait=0), Say("Started.")))
    (job,) = jobs(chat, 1)
    until(lambda: printed(chat, job).startswith("first line\nepoch\n"))
    model.script(WOKEN, Say("It ran out of memory."))

    (folder / "cell.go").touch()
    turn = woken(chat, 2)

    assert (turn["origin"], turn["reply"]) == ("job", "It ran out of memory.")
    told = json.dumps(model.requests[-1])
    assert told.count("MemoryError: no room for cell") == 1
    assert "changed by others" not in told
    assert (row(chat, job)["status"], chat.info()["jobs"]) == ("failed", [])
    undone = chat.undo(first)
    assert (undone["conflicts"], (folder / "a.ipynb").read_bytes()) == ([], before)

    run = use("run_code", path="a.ipynb", code="time.sleep(0.5)", wait=0)
    chat.run(script(run, use("wait_for_cells", path="a.ipynb")))
    assert (chat.wait_for("idle")["jobs"], len(turns(chat))) == ([], 3)

    # Stopping the session spares the cell, which has its own Stop and then wakes nobody.
    chat.run(script(use("run_code", path="a.ipynb", code=FLOOD, wait=0)))
    (job,) = chat.do("stop")["jobs"]
    route = f"{chat.path}/jobs/output"
    until(lambda: "epoch 49999\n" in server.api.get(route, call=job["call"])["output"])
    assert KEY not in server.api.get(route, call=job["call"])["output"]
    chat.do("jobs/stop", call=job["call"])
    jobs(chat, 0)
    assert (row(chat, job)["status"], chat.info()["state"]) == ("interrupted", "stopped")
    for session in server.api.http.get("api/sessions").json():
        server.api.http.delete(f"api/sessions/{session['id']}")


def test_a_process_that_a_command_leaves_behind_is_a_job_too(server, folder):
    chat = start(server, folder, "fake")
    command = "nohup python train.py a > a.log 2>&1 & nohup python train.py b > b.log 2>&1 &"
    call = {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "Train", "kind": "execute"}
    call |= {"status": "completed", "rawInput": {"command": command}}
    chat.run(
        f"sh({command!r})\nsubprocess.Popen(['sleep', '99'])  # the program's own helper\n"
        f"send(method='session/update', params={{'sessionId': SESSION, 'update': {call!r}}})"
    )
    a, b = sorted(jobs(chat, 2), key=lambda job: job["title"])
    assert (a["title"], b["title"]) == ("python train.py a", "python train.py b")
    until(lambda: printed(chat, a).startswith("first line\nepoch\n"))

    pid = pid_of(folder, "b")
    chat.do("jobs/stop", call=b["call"])
    assert not alive(pid)
    assert jobs(chat, 1) == [a]
    assert len(turns(chat)) == 1

    chat.do("take-over")
    (folder / "a.go").touch()
    jobs(chat, 0)
    reply = chat.run("say('\\n'.join(blocks))")["reply"]
    assert ('"state": "stopped"' in reply, "no room for a" in reply) == (True, True)
    assert [turn["origin"] for turn in turns(chat)] == ["prompt", "prompt"]


def test_a_finished_tasks_job_shows_in_its_parent_and_ends_with_its_stop(
    server, folder, agent, script
):
    chat = start(server, folder, agent)
    chat.configure(permissions="edit")
    runs = (
        Run("python train.py a", True),
        Run("setsid nohup python train.py b > b.log 2>&1 & sleep 1"),
    )
    task = start_task(chat, script(*runs, Say("Started.")))
    task.finish(until(lambda: turns(task))[0]["id"])
    assert ended(chat, task)["state"] == "completed"
    assert [(job["session"], job["title"]) for job in jobs(chat, 2)] == [
        (task.id, f"python train.py {name}") for name in "ab"
    ]

    (folder / "b.go").touch()
    assert woken(task, 2)["origin"] == "job"
    until(lambda: len([e for e in chat.events("task") if e["state"] == "completed"]) == 2)

    assert chat.do("stop")["jobs"] == []
    assert not alive(pid_of(folder, "a"))
