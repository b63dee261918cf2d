"""How Was This Made?, with a real kernel: for agents' runs, people's runs and scripts."""

import json
import subprocess
import sys

import nbclient
import nbformat

from jupyter_agents.history.records import AskedTurn, Author, Input, Origin, RunView
from jupyter_agents.sessions.review import origins
from jupyter_agents.testing import Run
from tests.support import notebooks
from tests.support.notebooks import Hands, run_as_person
from tests.support.quick.held_ports import KernelManager
from tests.support.viewers import VIEWERS

AT = {"path": "a.ipynb"}
LOAD = """import csv, os, psutil
name = "".join(reversed("vsc.war"))
rows = [int(row[0]) for row in csv.reader(open(name))]"""
FIGURE = "open('figure.txt', 'w').write(f'{rows} {scale}')"
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def codes(origin):
    return [run["code"] for run in origin["runs"]]


def test_a_figure_is_traced_through_hidden_and_peoples_runs_and_made_again(server, folder, tools):
    here, api = folder.name, server.api
    (folder / "raw.csv").write_text("1\n2\n30\n")
    (folder / "scale.txt").write_text("2")
    tools("create_notebook", **AT, cells=[{"source": code} for code in (LOAD, "len(rows)", FIGURE)])
    tools("run_cells", **AT, cells=[1, 2])
    tools("run_code", **AT, code=(hidden := "rows = [n for n in rows if n < 10]; scale = 1"))
    tools("run_cells", **AT, cells=[3])

    origin = api.get("history/origin", path=f"{here}/figure.txt")
    assert codes(origin) == [LOAD, hidden, FIGURE]
    assert [run["hidden"] for run in origin["runs"]] == [False, True, False]
    assert (origin["author"]["turn"], origin["certainty"]) == (tools.turn, "exact")
    assert (origin["notebook"], origin["number"]) == (f"{here}/a.ipynb", 3)
    (raw,) = origin["inputs"]  # The code does not name it.
    assert (raw["path"], raw["known"], raw["changed"]) == (f"{here}/raw.csv", True, False)
    assert {"psutil", "python"} <= {package["name"] for package in origin["packages"]}
    output = api.get("history/origin", path=f"{here}/a.ipynb", cell=2)
    assert (codes(output), output["certainty"]) == ([LOAD, "len(rows)"], "inferred")
    assert api.get("history/origin", path=f"{here}/a.ipynb", cell=output["cell"]) == output
    first = tools.end()

    run_as_person(server, f"token = '{KEY}'\nscale = int(open('scale.txt').read())")
    run_as_person(server, "unrelated = 1")
    run_as_person(server, FIGURE)
    again = api.get("history/origin", path=f"{here}/figure.txt")
    assert (again["author"]["kind"], again["certainty"]) == ("person", "inferred")
    assert (again["turn"], again["prompt"]) == (first["id"], first["prompt"])
    assert [run["author"]["kind"] for run in again["runs"]] == ["agent"] * 2 + ["person"] * 2
    assert codes(again)[2].startswith("token = '[hidden]'")
    assert [each["known"] for each in again["inputs"]] == [True, False]
    earlier = api.get("history/origin", path=f"{here}/figure.txt", version=origin["version"])
    assert codes(earlier) == codes(origin)

    exported = api.post("history/origin/notebook", path=f"{here}/figure.txt")["path"]
    assert api.post("history/origin/notebook", path=f"{here}/figure.txt")["path"] != exported
    notebook = nbformat.read(server.root / exported, 4)
    nbformat.validate(notebook)
    assert [cell.source for cell in notebook.cells[1:]] == codes(again)
    tools.begin()
    (folder / "raw.csv").write_text("1\n2\n30\n4\n")
    said = tools("file_origin", path="figure.txt")
    assert "HIDDEN" in said and "seen being read, CHANGED since" in said
    tools.end()
    assert "scale = int" not in json.dumps(tools.chat.events()), "viewers read the chat"

    tools.begin()
    tools("run_code", **AT, code="rows = rows[:1]")
    undo = tools.chat.undo(tools.end())
    run_as_person(server, f"{FIGURE}  # undone")
    assert codes(api.get("history/origin", path=f"{here}/figure.txt"))[:-1] == codes(again)[:-1]
    api.post(f"history/restores/{undo['id']}/undo")
    run_as_person(server, FIGURE)
    assert codes(api.get("history/origin", path=f"{here}/figure.txt"))[-2] == "rows = rows[:1]"

    (folder / "raw.csv").write_text("1\n2\n30\n")
    (folder / "figure.txt").unlink()
    nbclient.NotebookClient(
        notebook, resources={"metadata": {"path": folder}}, kernel_manager_class=KernelManager
    ).execute()
    assert (folder / "figure.txt").read_text() == "[1, 2] 2"


def test_a_scripts_result_has_its_command_prompt_and_model(server, folder, script):
    (folder / "in.txt").write_text("3")
    (folder / "make.py").write_text("open('out.txt', 'w').write(open('in.txt').read() * 2)\n")
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto")
    lines = "touch log.txt\necho  done > log.txt"
    turn = chat.run(script(Run(f"{sys.executable} make.py"), Run(lines)))
    path = f"{folder.name}/out.txt"

    origin = server.api.get("history/origin", path=path)

    assert origin["command"].endswith(" make.py") and origin["runs"] == []
    assert (origin["prompt"], origin["model"]) == (turn["prompt"], turn["model"])
    assert [each["path"].rpartition("/")[2] for each in origin["inputs"]] == ["make.py", "in.txt"]
    exported = server.root / server.api.post("history/origin/notebook", path=path)["path"]
    assert notebooks.sources(exported)[1] == f"%%sh\n{origin['command']}"
    assert server.api.get("history/origin", path=f"{folder.name}/log.txt")["command"] == lines
    refused = server.api.request("post", "history/origin/notebook", json={"path": origin["script"]})
    assert refused.status_code == 409

    other = Hands(server, folder)  # Its transcript may be packed without the first session.
    assert " make.py" in other("file_origin", path="out.txt")
    other.end()
    assert " make.py" not in json.dumps(other.chat.events())


def test_a_commands_inputs_are_found_however_it_spells_them(server, folder):
    for name in ("in.txt", "my sub/in.txt", "data (1).csv", "l'été.csv", "v1/d.csv", "v2/d.csv"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    (folder / "data").symlink_to("v1")
    (folder / "helper.py").write_text("open('in.txt')")
    (folder / "make.py").write_text("\ufeffimport helper\r\nopen('made.txt', 'w').write('x')\r\n")
    (alias := server.home / folder.name).symlink_to(folder)
    commands = {
        "a.txt": ("sort -o a.txt 'data (1).csv' \"l'été.csv\"", "data (1).csv", "l'été.csv"),
        "b.txt": (r"cat data\ \(1\).csv data/d.csv >b.txt", "data (1).csv", "v1/d.csv"),
        "c.txt": (f"cat ~/{folder.name}/in.txt >c.txt", "in.txt"),
        "my sub/d.txt": ("cd 'my sub' && cat in.txt >d.txt", "my sub/in.txt"),
        "my sub/e.txt": ("cd 'my sub' && sort -o e.txt in.txt", "my sub/in.txt"),
        "made.txt": (f"{sys.executable} -m make", "make.py", "helper.py", "in.txt"),
    }
    chat = server.api.start("fake", cwd=folder.name)
    chat.run("\n".join(f"sh({command!r})" for command, *_ in commands.values()))
    chat.run("sh('ln -sfn v2 data')")

    for result, (_, *read) in commands.items():
        inputs = server.api.get("history/origin", path=f"{folder.name}/{result}")["inputs"]
        assert [each["path"].partition("/")[2] for each in inputs] == read
    alias.unlink()


def test_a_notebook_that_was_opened_through_a_link_has_one_kernel(server, folder, tools):
    (folder / "runs").mkdir()
    (folder / "latest").symlink_to("runs")
    for name in ("in.txt", "runs/in.txt"):
        (folder / name).write_text(name)
    notebooks.write(folder / "runs/a.ipynb", "mine")
    session = {"path": f"{folder.name}/latest/a.ipynb", "type": "notebook", "kernel": {}}
    server.api.http.post("api/sessions", json=session).raise_for_status()
    run_as_person(server, "%cd ..")
    run_as_person(server, "mine = open('in.txt').read() * 2")

    assert "in.txtin.txt" in tools("run_cells", path="latest/a.ipynb", cells=[1])

    origin = server.api.get("history/origin", path=f"{folder.name}/runs/a.ipynb", cell=1)
    assert [each["path"] for each in origin["inputs"]] == [f"{folder.name}/in.txt"]


def start_kernel(server):
    notebooks.write(server.root / "a.ipynb")
    session = {"path": "a.ipynb", "type": "notebook", "kernel": {"name": "python3"}}
    server.api.http.post("api/sessions", json=session).raise_for_status()


def stored(server):
    return b"".join(file.read_bytes() for file in server.folder.rglob("history.db*"))


def origin_command(server, *words):
    command = [sys.executable, "-m", "jupyter_agents.cli", "origin", *words]
    options = {"cwd": server.root, "env": server.env, "capture_output": True, "text": True}
    return subprocess.run(command, check=True, **options).stdout


def test_peoples_runs_are_stored_only_with_agents_and_the_setting(new_server):
    server = new_server()
    server.define_fake()
    (server.home / ".jupyter/jupyter_server_config.py").write_text(VIEWERS)
    (server.root / "in.txt").write_text("1")
    start_kernel(server.start())
    run_as_person(server, f"needle = '{KEY}'[:1] + open('in.txt').read()")
    run_as_person(server, "open('out.txt', 'w').write(needle)")
    assert server.api.get("history/origin", path="out.txt")["runs"] == []
    assert b"needle" not in stored(server)

    server.api.start("fake")
    for_viewers = server.api.get("history/origin", path="out.txt", viewer=1)
    assert (codes(for_viewers), for_viewers["notes"]) == ([""], ["Not shown to you: 1 more run."])
    assert b"needle" in stored(server) and KEY.encode() not in stored(server)
    server.stop()
    (server.root / "in.txt").write_text("22")
    said = origin_command(server, "out.txt")
    assert "needle = '[hidden]'" in said and "inferred from the code, CHANGED since" in said

    settings = "record_peoples_runs=False", "show_runs_to_viewers=True"
    server = new_server(*(f"--JupyterAgents.{each}" for each in settings), folder=server.folder)
    for_viewers = server.start().api.get("history/origin", path="out.txt", viewer=1)
    assert [code[:6] for code in codes(for_viewers)] == ["needle", "open('"]
    tools = Hands(server, server.root)
    tools("run_code", **AT, code="base = 1")
    run_as_person(server, "private = 2")
    tools("run_code", **AT, code="open('sum.txt', 'w').write(str(base + private))")
    origin = server.api.get("history/origin", path="sum.txt")
    assert (len(origin["runs"]), origin["notes"]) == (2, ["No run on record sets private."])
    assert server.api.post("history/purge", path="a.ipynb")["runs"] >= 4
    assert b"needle" not in stored(server)
    origin = server.api.get("history/origin", path="sum.txt")
    assert (origin["runs"], origin["command"], origin["turn"]) == ([], None, tools.turn)


def test_an_agent_in_a_sandbox_gets_nothing_that_only_other_sessions_hold():
    def run(code, session, hidden):
        author = Author("agent", "exact", session, "turn") if session else Author("person")
        return RunView(code, author, "", 0, "ok", 1, None, None, hidden, None, [])

    runs = [run("secret", "other", True), run("secret", None, False), run("shown", "other", False)]
    whole = Origin(
        *("a.txt", "1", "", runs[0].author, "exact", None),
        session="other",
        prompt="secret",
        command="secret",
        runs=runs,
        turns=[AskedTurn("other", "turn", "secret", None, None)],
        inputs=[Input("secret.csv", "2", True, True, False)],
    )

    shown = origins.as_shown(
        whole, str, origins.Sight(lambda path: ".csv" not in path, False, "own")
    )

    assert "secret" not in repr(shown) and [each.code for each in shown.runs] == ["", "shown"]
    assert shown.notes == ["Not shown to you: 1 more run.", "Not shown to you: 1 more input."]


def test_what_is_applied_from_a_private_copy_keeps_its_author(server, folder):
    (folder / "fit.py").write_text("a\nb\n")
    chat = server.api.start("fake", cwd=folder.name, private=True)
    turn = chat.run("sh('sed -i s/a/A/ fit.py'); sh('sort -o sorted.txt fit.py')")
    at = server.api.get(chat.path)["files_at"]
    path = f"{folder.name}/sorted.txt"
    assert server.api.get("history/origin", path=f"{at}/{path}")["turn"] == turn["id"]
    chat.do("copy/apply")

    spans = server.api.get("history/blame", path=f"{folder.name}/fit.py")["spans"]
    assert [span["turn"] for span in spans] == [turn["id"], None]
    origin = server.api.get("history/origin", path=path)
    assert (origin["command"], origin["turn"]) == ("sort -o sorted.txt fit.py", turn["id"])
    assert [each["changed"] for each in origin["inputs"]] == [False]
