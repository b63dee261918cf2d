"""What is stale and what is dear, and checking a notebook in a fresh kernel."""

import re

import pytest

from jupyter_agents.live.kernels.run_log import CellRun
from jupyter_agents.live.kernels.staleness import standings
from tests.support import notebooks
from tests.support.waiting import until

AT = {"path": "a.ipynb"}


@pytest.mark.parametrize(
    ("first", "second", "stale"),
    [
        ("x = 1", "y = x", True),
        ("x = 1", "x += 1", True),
        ("x = 1", "x = 2\nx", False),
        ("x = 1", "[x for x in range(3)]", False),
        ("x = 1", "def f(x): return x", False),
        ("x = 1", "def f(): return x", True),
        ("def f():\n x = 1", "x", False),
        ("x, (y, z) = 1, (2, 3)", "%matplotlib inline\nif True:\n    !ls\nz", True),
        ("%time x = 1", "x", True),
        ("df['a'] = 1", "df.plot()", True),
        ("df.dropna(inplace=True)", "df.plot()", True),
        ("df.dropna()", "df.plot()", False),
        ("losses = model.fit(x)", "model.score(x)", True),
        ("y = np.sort(x)", "np.pi", False),
        ("import os.path", "os.sep", True),
        ("x = 1", "x = = 1", False),
    ],
)
def test_a_cell_is_stale_if_it_read_what_an_edited_cell_wrote(first, second, stale):
    cells = notebooks.document(f"{first}\n# edited", second)["cells"]
    runs = {1: CellRun(first, 0), 2: CellRun(second, 0)}
    for count, cell in enumerate(cells, 1):
        cell["execution_count"] = count

    found = standings(cells, runs, python=True)

    assert (found[0].edited, found[1].edited) == (0, 0 if stale else None)


@pytest.mark.parametrize(("back_to", "edited"), [([], 0), ([1.5], None), ([1.5, 2.5], 0)])
def test_a_value_that_an_undo_or_a_redo_brings_back_is_as_stale_as_it_was(back_to, edited):
    cells = notebooks.document("x = 1", "x")["cells"]
    cells[1]["execution_count"] = 3
    runs = {n: CellRun(code, 0, heard=n) for n, code in enumerate(["x = 1", "x = 2", "x"], 1)}
    runs[2].restores = tuple((2.6 + n / 10, {"x": then}) for n, then in enumerate(back_to))

    assert standings(cells, runs, python=True)[1].edited == edited


def test_stale_outputs_are_marked_and_a_fresh_kernel_finds_what_differs(tools, server, folder):
    sources = [
        "import numpy, time; time.sleep(0.3); x = numpy.int64(1)",
        "y = x + 1",
        "print(y)",
        "open('made.txt', 'a').write('x'); print(open('data.txt').read(), object())",
    ]
    (folder / "data.txt").write_text("data")
    file, path = notebooks.write(folder / "a.ipynb", *sources), f"{folder.name}/a.ipynb"

    def stale():
        found = server.api.get("notebooks/stale", path=path)["cells"]
        return {each["cell"]: each["edited"] for each in found}

    tools("run_cells", **AT)
    tools("run_code", **AT, code="hidden = 5")
    assert float(re.search(r"\[1\] \(took (\S+) s\)", tools("read_notebook", **AT))[1]) >= 0.2
    assert "x: int64 = 1" in tools("list_variables", **AT) and stale() == {}

    tools("edit_cell", **AT, cell="a", source="x = 10")
    assert "(stale: it was edited since)" in tools("read_cells", **AT, cells=["a"])
    assert tools("read_notebook", **AT).count("(stale: cell 1, which it depends on, was") == 2
    until(lambda: stale() == {1: 1, 2: 1, 3: 1})
    tools("run_cells", **AT, cells=["a", "b"])
    assert stale() == {3: 1}

    tools("insert_cells", **AT, cells=[{"source": "hidden"}])
    saved = file.read_bytes()
    said = tools("check_in_fresh_kernel", **AT)
    assert said.startswith("## Cell 5 failed") and "name 'hidden' is not defined" in said
    assert said.endswith("## Cell 3's output differs.\nSaved:\n2\nFresh:\n11")
    assert file.read_bytes() == saved and (folder / "made.txt").read_text() == "x"
    assert tools("run_code", **AT, code="hidden").endswith("\n5")

    tools("edit_cell", **AT, cell=5, source="import signal; signal.pause()")
    before = len(server.descendants(lambda process: "ipykernel_launcher" in process.cmdline()))
    server.api.post("notebooks/check", path=path)
    until(lambda: server.api.get("notebooks/check", path=path)["done"] == 4)
    assert len(server.api.http.get("api/kernels").json()) == 1
    server.api.call("delete", "notebooks/check", params={"path": path})
    after = len(server.descendants(lambda process: "ipykernel_launcher" in process.cmdline()))
    assert after == before and not list((server.folder / "tmp").glob("check-*"))
