"""What an agent's cell does to files has the guard's promise, and a person's cell is left alone."""

import pytest

from tests.support import notebooks
from tests.support.guarded import large, start_of
from tests.support.notebooks import Hands
from tests.support.waiting import until

AT = {"path": "a.ipynb"}
WORK = """
import concurrent.futures, multiprocessing, os, pathlib, shutil, sqlite3, subprocess
!rm big.h5
os.remove("other.h5")
shutil.rmtree("tree")
pathlib.Path("notes.txt").write_text("new")
with open("log.txt", "a") as log: log.write("more\\n")
open("draft", "w").close(); os.replace("draft", "moved.txt")
subprocess.run("echo new > ../../beside.txt; mv moved.txt shell.txt", shell=True, check=True)
assert os.system("touch system.txt; exit 3") == 3 << 8
concurrent.futures.ThreadPoolExecutor().submit(lambda: open("thread.txt", "w").close()).result()
worker = multiprocessing.Process(target=lambda: open("worker.txt", "w").close())
worker.start(); worker.join()
base = sqlite3.connect("c.db"); base.execute("create table t (x)"); base.close()
"""
LATE = """
open("late.txt", "w").write("x")
!touch job.txt
import sqlite3
sqlite3.connect("c.db").execute("create table t (x)").connection.close()
"""
FILTERED = "!grep -E '^(Seccomp_filters|TracerPid|NoNewPrivs)' /proc/self/status"


@pytest.fixture
def own(new_server):
    server = new_server(
        "--JupyterAgents.history_max_file_size=1000000", "--JupyterAgents.guard_max_copy=20000000"
    )
    server.define_fake()
    (folder := server.root / "work").mkdir()
    notebooks.write(folder / "a.ipynb")
    return server, folder


def by_name(turn):
    """Without the fake agent's own notes to the test, whose names have no dot."""
    named = {each["path"].rpartition("/")[2]: each for each in turn["changes"] + turn["outside"]}
    return {name: each for name, each in named.items() if "." in name}


def test_a_cells_writes_are_known_kept_and_undone(own, meanwhile):
    server, folder = own
    big = [large(folder / name, 30) for name in ("big.h5", "other.h5", "tree/deep.h5")]
    texts = [folder / "notes.txt", folder / "log.txt", server.root.parent / "beside.txt"]
    for file in texts:
        file.write_text("old\n")
    before = sorted(folder.rglob("*"))
    tools = Hands(server.start(), folder)
    chat = tools.chat

    assert tools("run_code", **AT, code=WORK) == "## The code ran."
    turn = tools.end()

    certainty = {name: each["certainty"] for name, each in by_name(turn).items()}
    assert certainty.pop("c.db") == "inferred"  # A C library wrote it.
    files = "big.h5 other.h5 deep.h5 notes.txt log.txt beside.txt shell.txt system.txt thread.txt"
    assert certainty == dict.fromkeys([*files.split(), "worker.txt"], "exact")
    outcome = chat.undo(turn)
    assert outcome["complete"], outcome
    assert sorted(folder.rglob("*")) == before and {file.read_text() for file in texts} == {"old\n"}
    assert {start_of(file) for file in big} == {b"precious"}

    # What cannot be kept is refused, or asked about.
    tools.begin()
    said = tools("run_code", **AT, code="open('big.h5', 'w')")
    assert "PermissionError" in said and start_of(big[0]) == b"precious"
    tools.end()
    chat.configure(permissions="ask")
    tools.begin()
    running = meanwhile(tools, "run_code", **AT, code="open('big.h5', 'w').close()")
    chat.answer(chat.request())
    loss = until(lambda: [r for r in chat.info()["requests"] if "big.h5" in r["title"]])[0]
    assert start_of(big[0]) == b"precious"
    chat.answer(loss)
    assert running.result() == "## The code ran." and start_of(big[0]) == b""

    # With no cell at work, the guard for cells ends with the agent, and not a minute later.
    def guards():
        return server.descendants(lambda process: "cells/host.py" in " ".join(process.cmdline()))

    assert guards()
    chat.do("stop")
    until(lambda: not guards(), timeout=50)


def test_a_late_cell_is_its_turns_and_a_persons_cell_is_not_guarded(tools, server, folder):
    notebooks.write(folder / "a.ipynb")
    late = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
    assert "TracerPid:\t0" not in tools("run_code", **AT, code=FILTERED)
    tools("run_code", **AT, code=late + LATE, wait=0)
    turn, chat = tools.end(), tools.chat
    (folder / "go").touch()

    until(lambda: len(chat.turn(turn["id"])["changes"]) == 3)
    until(lambda: chat.tools()[-1]["status"] == "completed")
    assert {name: each["certainty"] for name, each in by_name(chat.turn(turn["id"])).items()} == {
        "late.txt": "exact",
        "job.txt": "exact",
        "c.db": "inferred",
    }
    said = notebooks.run_as_person(server, f"open('mine.txt', 'w').close()\n{FILTERED}")
    with open("/proc/self/status") as status:
        assert set(said.splitlines()) <= set(status.read().splitlines()) and said
    assert chat.undo(turn)["complete"]
    assert (folder / "mine.txt").exists()

    def written_again():
        """On a busy machine, the first write is too close to the agent's cell to be told apart."""
        notebooks.run_as_person(server, "with open('mine.txt', 'a') as file: file.write('more')")
        server.api.post("history/checkpoints")
        mine = server.api.get("history/versions", path=f"{folder.name}/mine.txt")["versions"][0]
        return mine["author"]["kind"] != "unknown" and mine

    mine = until(written_again)
    assert (mine["author"]["kind"], mine["author"]["certainty"]) == ("person", "inferred")
    assert {file.name for file in folder.iterdir()} == {"a.ipynb", "go", "mine.txt"}
