"""A private copy has notebooks and kernels of its own, which leave the project's alone."""

import json

import psutil

from jupyter_agents.testing import Edit, Run
from tests.support import notebooks
from tests.support.guarded import large, start_of
from tests.support.notebooks import Hands, run_as_person, use
from tests.support.waiting import until

AT = {"path": "a.ipynb"}
PEOPLES = """
import numpy
class Model:
    def fit(self): return numbers.sum()
numbers, model, stream = numpy.arange(4), Model(), (n for n in range(3))
"""
# A C library opens the file, so only a traced kernel is stopped.
THROUGH_C = """
import ctypes, os
fd = ctypes.CDLL(None).open({!r}, os.O_WRONLY)
print(fd > 0 and os.write(fd, b"P"))
if fd > 0: os.close(fd)
"""


def jupyter_sessions(server):
    return {each["path"]: each for each in server.api.http.get("api/sessions").json()}


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def open_notebook(server, path):
    body = {"path": path, "name": "", "type": "notebook", "kernel": {"name": "python3"}}
    server.api.http.post("api/sessions", json=body).raise_for_status()


def test_a_copys_kernel_starts_from_the_live_one_and_stays_in_the_copy(server, folder):
    file = notebooks.write(folder / "a.ipynb", "numbers += 1; print(model.fit())")
    data = [large(folder / name, 2) for name in ("agent.bin", "person.bin")]
    saved, path = file.read_bytes(), f"{folder.name}/a.ipynb"
    open_notebook(server, path)
    run_as_person(server, PEOPLES)
    tools = Hands(server, folder, private=True)
    chat = tools.chat
    in_copy = f"@copies/{chat.id}/{path}"

    said = tools("run_cells", **AT)
    assert "ran.\n10\n" in said and "4 variables" in said and "`stream` could not come" in said
    assert tools("run_code", **AT, code=THROUGH_C.format(b"agent.bin")).endswith("\n1")
    said = tools("run_code", **AT, code=THROUGH_C.format(bytes(data[0])))
    assert "False" in said and f"/root/{folder.name}/agent.bin instead" in said
    assert "instead" in tools.refused("edit_cell", path=str(file), cell="a", source="")
    tools("insert_cells", **AT, cells=[{"source": "print(open('agent.bin').read(8))"}])
    tools("run_cells", **AT, cells=[2])
    tools("edit_cell", **AT, cell="a", source="pass")
    assert "Cell 2" not in tools("check_in_fresh_kernel", **AT)
    turn = tools.end()

    assert [each["name"] for each in turn["variables"] if each["kind"] == "modified"] == ["numbers"]
    changed = {each["path"].rpartition("/")[2]: each["certainty"] for each in turn["changes"]}
    assert changed == {"a.ipynb": "exact", "agent.bin": "exact"}
    look = "print(numbers.sum(), open('agent.bin').read(8))"
    assert run_as_person(server, look, path) == "6 precious\n"
    assert run_as_person(server, look, in_copy) == "10 Precious\n"
    assert (outcome := chat.undo(turn))["complete"], outcome
    assert run_as_person(server, look, in_copy) == "6 precious\n"

    tools.begin()
    tools("restart_kernel", **AT)
    assert chat.undo(tools.end())["complete"]
    assert run_as_person(server, "print(model.fit())", in_copy) == "6\n"
    assert run_as_person(server, THROUGH_C.format(b"person.bin"), in_copy) == "1\n"
    job = "import subprocess; print(os.getpid(), subprocess.Popen(['sleep', '99']).pid)"
    processes = [psutil.Process(int(pid)) for pid in run_as_person(server, job, in_copy).split()]
    assert run_as_person(server, THROUGH_C.format(bytes(data[1])), in_copy).count("False") == 1
    assert [start_of(each) for each in data] == [b"precious"] * 2 and file.read_bytes() == saved

    server.api.call("delete", f"sessions/{chat.id}/copy")
    assert list(jupyter_sessions(server)) == [path]
    until(lambda: all(map(has_ended, processes)))


def test_a_real_agent_is_kept_in_its_copy_and_told_the_way(server, folder, agent, script, model):
    notebooks.write(folder / "a.ipynb", "import os; print(os.path.getsize('data.bin'))")
    data, notes = large(folder / "data.bin", 2), folder / "notes.txt"
    notes.write_text("old\n")
    (shared := folder / "shared.txt").write_text("old\n" + " " * (1 << 20))
    chat = server.api.start(agent, cwd=folder.name, private=True)
    steps = Run("echo x >> data.bin"), use("run_cells", **AT), Edit(str(notes), "old", "new")
    turn = chat.run(script(*steps))
    shared.write_text("old\n")  # Claude Code edits only what it has read, and reads no large file.
    edit = chat.run(script(Edit("shared.txt", "old", "new")), answer=None)

    # Codex may have ended its first turn before it could be told.
    told = json.dumps(model.requests[-1])
    assert str((2 << 20) + 2) in told and f"/root/{folder.name}/notes.txt" in told
    assert {each["path"].rpartition("/")[2] for each in turn["changes"]} == {"a.ipynb", "data.bin"}
    assert (data.stat().st_size, notes.read_text()) == (2 << 20, "old\n")
    assert [each["certainty"] for each in edit["changes"]] == ["exact"]
    assert shared.read_text() == "old\n"
    unguard = chat.client.request("put", f"{chat.path}/guard", json={"enabled": False})
    assert unguard.status_code == 403
