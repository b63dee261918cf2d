"""Reading and editing notebooks as they are really saved, with people at work in them too."""

import codecs
import json

import pytest

from tests.support import notebooks
from tests.support.client import changes
from tests.support.notebooks import PNG, Hands, document


def test_cells_are_inserted_moved_retyped_and_deleted(tools, folder):
    tools("create_notebook", path="new/a.ipynb", cells=[{"source": "one"}, {"source": "two"}])
    file, at = folder / "new/a.ipynb", {"path": "new/a.ipynb"}

    tools("insert_cells", **at, after=0, cells=[{"source": "# Title", "type": "markdown"}])
    tools("insert_cells", **at, cells=[{"source": "three\nfour"}])
    tools("move_cell", **at, cell=2, after=4)
    tools("move_cell", **at, cell=2, after=0)
    tools("edit_cell", **at, cell=3, old="four", new="4", type="raw")
    tools("delete_cells", **at, cells=[notebooks.cells(file)[1]["id"]])

    assert notebooks.sources(file) == ["two", "three\n4", "one"]
    assert [cell["cell_type"] for cell in notebooks.cells(file)] == ["code", "raw", "code"]
    assert json.loads(file.read_text())["metadata"]["kernelspec"]["name"] == "python3"
    assert "exists" in tools.refused("create_notebook", **at)
    assert changes(tools.end())[f"{folder.name}/new/a.ipynb"] == "added"


@pytest.mark.parametrize("minor", [0, 2, 4])
def test_a_notebook_without_ids_gets_none_and_keeps_its_order(tools, folder, minor):
    file = notebooks.write(folder / "old.ipynb", "same", "same", "last", minor=minor)
    second = tools("read_notebook", path="old.ipynb").split("2. id=")[1].split()[0]
    notebooks.write(file, "a person's", "same", "same", "last", minor=minor)

    tools("insert_cells", path="old.ipynb", after=second, cells=[{"source": s} for s in "xyz"])

    assert notebooks.sources(file) == ["a person's", "same", "same", "x", "y", "z", "last"]
    assert json.loads(file.read_text())["nbformat_minor"] == minor


LAYOUTS = {
    "jupyter": lambda d: (json.dumps(d, indent=1, ensure_ascii=False) + "\n").encode(),
    "crlf": lambda d: LAYOUTS["jupyter"](d).replace(b"\n", b"\r\n"),
    "bom": lambda d: codecs.BOM_UTF8 + LAYOUTS["crlf"](d),
    "two spaces and escapes": lambda d: json.dumps(d, indent=2).encode(),
    "tabs": lambda d: json.dumps(d, indent="\t", ensure_ascii=False).encode(),
    "one line": lambda d: json.dumps(d, separators=(",", ":")).encode(),
}


def test_an_edit_changes_no_other_byte_of_any_layout(tools, folder):
    julia = {"kernelspec": {"display_name": "Julia", "language": "julia", "name": "julia-1.11"}}
    for name, saved in LAYOUTS.items():
        file = folder / f"{name}.ipynb"
        file.write_bytes(saved(document("α = 1\nβ = 2", "γ", metadata=julia | {"rate": 1.0})))
        file.chmod(0o640)

        tools("edit_cell", path=file.name, cell="a", old="2", new="3\nδ = 4")

        wanted = document("α = 1\nβ = 3\nδ = 4", "γ", metadata=julia | {"rate": 1.0})
        assert (file.read_bytes(), file.stat().st_mode & 0o777) == (saved(wanted), 0o640), name
    assert "`julia-1.11` is not installed" in tools.refused("run_cells", path="tabs.ipynb")


def test_what_cannot_be_edited_rightly_is_refused_and_left_alone(tools, folder):
    good = json.dumps(document("x"))
    paired = document("x", metadata={"jupytext": {"formats": "ipynb,py:percent"}})
    cell = {"cell_type": "code", "input": "x", "language": "python", "metadata": {}, "outputs": []}
    three = {"metadata": {}, "nbformat": 3, "nbformat_minor": 0, "worksheets": [{"cells": [cell]}]}
    cases = {
        "cut.ipynb": (good[:-9].encode(), "not valid JSON"),
        "empty.ipynb": (b"", "not valid JSON"),
        "wide.ipynb": (good.encode("utf-16"), "not valid JSON"),
        "three.ipynb": (json.dumps(three).encode(), "format 4"),
        "five.ipynb": (json.dumps(document("x") | {"nbformat": 5}).encode(), "version 5"),
        "locked.ipynb": (good.encode(), "read-only"),
        "paired.ipynb": (json.dumps(paired).encode(), f"with {folder.name}/paired.py"),
        "book/notebooks/a.ipynb": (good.encode(), f"with {folder.name}/book/scripts/a.py"),
        "paired.py": (b"# %%\nx\n", "not an .ipynb file"),
    }
    for place in ("book/notebooks", "book/scripts"):
        (folder / place).mkdir(parents=True)
    (folder / "book/scripts/a.py").touch()
    (folder / "book/jupytext.toml").write_text(
        '[formats]\n"notebooks/" = "ipynb"\n"scripts/" = "py:percent"\n'
    )
    for name, (content, _) in cases.items():
        (folder / name).write_bytes(content)
    (folder / "locked.ipynb").chmod(0o444)

    for name, (content, cause) in cases.items():
        assert cause in tools.refused("edit_cell", path=name, cell=1, source="y"), name
        assert (folder / name).read_bytes() == content

    (folder / "paired.py").unlink()  # The pairing is now only a leftover in the metadata.
    tools("edit_cell", path="paired.ipynb", cell=1, source="y")


def test_bad_arguments_are_refused_with_the_cause(tools, server, folder):
    file = notebooks.write(folder / "a.ipynb", "x = x")
    outside = notebooks.write(server.folder / "outside.ipynb", "x")
    (folder / "link.ipynb").symlink_to(outside)
    before, edit = file.read_bytes(), {"path": "a.ipynb", "cell": "a", "source": "y"}

    for change, cause in [
        ({"path": "../../outside.ipynb"}, "inside the project"),
        ({"path": "link.ipynb"}, "inside the project"),
        ({"path": "a\0.ipynb"}, "inside the project"),
        ({"path": "b.ipynb"}, "no notebook"),
        ({"cell": 2}, "no cell 2"),
        ({"cell": -1}, "no cell -1"),
        ({"cell": None}, "missing required field `cell`"),
        ({"source": None, "old": "x", "new": "y"}, "occurs 2 times"),
        ({"old": "x"}, "either"),
        ({"type": "sql"}, "`$.type`"),
        ({"colour": "red"}, "unknown field `colour`"),
    ]:
        assert cause in tools.refused("edit_cell", **edit | change), change

    assert "no tool 'explode'" in tools.refused("explode")
    assert (file.read_bytes(), notebooks.sources(outside)) == (before, ["x"])


def test_a_persons_change_is_not_overwritten_unawares(tools, folder):
    file = notebooks.write(folder / "a.ipynb", "rate = 1")
    tools("read_cells", path="a.ipynb", cells=["a"])
    notebooks.write(file, "rate = 1\nmine = 2")

    tools("edit_cell", path="a.ipynb", cell="a", old="rate = 1", new="rate = 3")
    refusal = tools.refused("edit_cell", path="a.ipynb", cell="a", source="rate = 5")

    assert refusal.endswith("It is now:\nrate = 3\nmine = 2")
    tools("edit_cell", path="a.ipynb", cell="a", source="rate = 5\nmine = 2")
    assert notebooks.sources(file) == ["rate = 5\nmine = 2"]


def test_an_approved_edit_lands_on_the_cell_that_was_shown(server, folder, meanwhile):
    file = notebooks.write(folder / "a.ipynb", "first", "second")
    tools = Hands(server, folder, "ask")
    editing = meanwhile(tools, "edit_cell", path="a.ipynb", cell=2, source="2nd")
    request = tools.chat.request()
    assert request["patches"][0]["diff"].endswith("-second\n+2nd\n")
    swapped = document("first", "second")
    file.write_text(json.dumps(swapped | {"cells": swapped["cells"][::-1]}))

    tools.chat.answer(request, "allow_always")

    editing.result()
    tools("edit_cell", path="a.ipynb", cell="a", source="1st")
    assert notebooks.sources(file) == ["2nd", "1st"]
    running = meanwhile(tools.refused, "run_cells", path="a.ipynb")
    tools.chat.answer(tools.chat.request(), "reject_once")
    assert running.result() == "The person rejected this."
    assert server.api.http.get("api/kernels").json() == []


def test_a_20_mb_notebook_gives_an_outline_and_bounded_output(tools, folder):
    plot = {"output_type": "display_data", "metadata": {}, "data": {"image/png": PNG[:64] * 400}}
    log = {"output_type": "stream", "name": "stdout", "text": "step\n" * 3000}
    sources = [f"plot({n})\n" + "#" * 100 for n in range(499)] + ["long = 1\n" * 5000]
    file = notebooks.write(folder / "big.ipynb", *sources, outputs=[plot, log])
    assert file.stat().st_size > 20 << 20

    outline = tools("read_notebook", path="big.ipynb")
    rest = tools("read_notebook", path="big.ipynb", start=500)
    text, *images = tools.result("read_cells", path="big.ipynb", cells=[*range(1, 501)])["content"]
    end = tools("read_cells", path="big.ipynb", cells=[500], outputs=False, offset=44_991)

    assert "1. id=a code: plot(0) (+1 lines) -> text, 1 image" in outline
    assert len(outline) < 25_000 and "call again with start=" in outline
    assert "500. id=cell499 code: long = 1" in rest
    assert (len(text["text"]) < 30_000, len(images)) == (True, 4)
    assert end == "## 500. id=cell499 code:\nlong = 1"


def test_a_files_history_is_listed_and_read(no_guard, tools, server, folder):
    server.client("Ada").save(f"{folder.name}/model.py", "rate = 1\n")
    tools("file_history", path="model.py")
    (folder / "model.py").unlink()

    gone, *between, first = tools("file_history", path="model.py").splitlines()

    assert "deleted, by the agent fake" in gone and "by Ada" in first
    assert gone not in between
    version = next(v for v in tools("file_history", path="model.py").split("\n") if "9 bytes" in v)
    version = version.split()[0].removeprefix("version=")
    assert tools("file_history", path="model.py", version=version) == "rate = 1\n"


def test_a_files_history_in_a_copy_goes_on_into_the_projects(server, folder):
    server.client("Ada").save(f"{folder.name}/model.py", "1")
    tools = Hands(server, folder, first="sh('printf 2 >>model.py')", private=True)

    own, *_, theirs = tools("file_history", path="model.py").splitlines()

    assert "by the agent fake" in own and "by Ada" in theirs
    ids = [line.split()[0].removeprefix("version=") for line in (own, theirs)]
    assert [tools("file_history", path="model.py", version=id) for id in ids] == ["12", "1"]
