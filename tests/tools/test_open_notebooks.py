"""The tools in a notebook that someone has open, and on a server that is set up otherwise."""

import pytest

from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.notebooks import Hands
from tests.support.waiting import until

HELD = (
    "import os, time\nprint('begun', flush=True)\nwhile not os.path.exists('go'): time.sleep(.01)"
)


@pytest.mark.parametrize(("minor", "opened_at"), [(4, "a"), (5, "a"), (5, "latest/a")])
def test_a_person_types_on_while_the_agent_edits_and_runs(server, folder, minor, opened_at):
    (folder / "latest").symlink_to(".")
    file = notebooks.write(folder / "a.ipynb", "mine = 1", "old", minor=minor)
    tools = Hands(server, folder)
    ada = Editor(server.client("Ada"), f"{folder.name}/{opened_at}.ipynb")
    ada.switch_autosave_off()
    ada.type("23", after="mine = 1")
    until(lambda: "mine = 123" in tools("read_notebook", path="a.ipynb"))

    said = tools("insert_cells", path="a.ipynb", after=1, cells=[{"source": HELD}])
    tools("run_cells", path="a.ipynb", cells=[said.split("id=")[1].rstrip(".")], wait=0)
    tools("move_cell", path="a.ipynb", cell=3, after=0)

    until(lambda: ada.sources[2:] == [HELD] and ada.cells[2]["outputs"])
    assert ada.document.ycells[2]["execution_state"] == "running"
    assert ada.cells[2]["metadata"] == {"trusted": True}
    ada.type("4", after="mine = 123")
    (folder / "go").touch()
    assert tools("wait_for_cells", path="a.ipynb").endswith("ran.\nbegun")
    until(lambda: ada.cells and ada.document.ycells[2]["execution_state"] == "idle")
    ada.is_heard()
    assert ada.save() == "success"
    assert notebooks.sources(file) == ada.sources == ["old", "mine = 1234", HELD]
    assert notebooks.printed(file, 2) == "begun\n"

    tools.chat.undo(tools.end())

    assert notebooks.sources(file) == ["mine = 1234", "old"]
    ada.close()


def test_an_agent_corrects_by_shell_what_it_wrote_by_tool(server, folder):
    file = notebooks.write(folder / "a.ipynb", "rate = 1", "mine = 1")
    tools = Hands(server, folder)
    ada = Editor(server.client("Ada"), f"{folder.name}/a.ipynb")
    ada.type("0", after="mine = 1")
    until(lambda: "mine = 10" in file.read_text())

    tools("edit_cell", path="a.ipynb", cell=1, source="rate = estimate(everything)")
    ada.shows("estimate")
    file.write_text(file.read_text().replace("estimate(everything)", "2"))

    until(lambda: ada.sources == ["rate = 2", "mine = 10"])
    assert ada.trouble is None
    tools.end()
    ada.close()


def test_with_jupytext_and_without_collaboration_a_pair_stays_in_step(new_server):
    server = new_server("--ServerApp.jpserver_extensions=jupyter_server_ydoc=False", jupytext=True)
    server.define_fake()
    (folder := server.root / "book").mkdir()
    paired = notebooks.PYTHON | {"jupytext": {"formats": "ipynb,py:percent"}}
    content = notebooks.document("rate = 1", "print(rate)", metadata=paired)
    content["cells"] = [cell | {"source": "".join(cell["source"])} for cell in content["cells"]]
    model = {"type": "notebook", "format": "json", "content": content}
    server.start().api.http.put("api/contents/book/a.ipynb", json=model).raise_for_status()
    tools = Hands(server, folder)

    tools("edit_cell", path="a.ipynb", cell=1, source="rate = 42")
    tools("run_cells", path="a.ipynb")

    assert "# %%\nrate = 42\n" in (folder / "a.py").read_text()
    assert notebooks.printed(folder / "a.ipynb", 1) == "42\n"
    assert server.api.http.get("api/contents/book/a.ipynb").status_code == 200
    assert {change["certainty"] for change in tools.end()["changes"]} == {"exact"}
