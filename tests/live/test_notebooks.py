"""Open notebooks, as they are really saved, while other programs write to them."""

import codecs
import json

import pytest

from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.waiting import until

R = {"kernelspec": {"display_name": "R", "language": "R", "name": "ir"}}
HTML = {"output_type": "display_data", "metadata": {}, "data": {"text/html": "<b>bold</b>"}}


def rewrite(file, change):
    document = json.loads(file.read_text("utf-8-sig"))
    change(document["cells"])
    file.write_text(json.dumps(document, indent=1))


def versions(editor):
    return editor.client.get("history/versions", path=editor.path)["versions"]


def without_ids(document):
    return document | {"cells": [_less(c, "id") for c in document["cells"]]}


def _less(cell, key):
    return {name: value for name, value in cell.items() if name != key}


def laid_out(document, indent=1, ending="\n", start=b""):
    return start + (json.dumps(document, indent=indent) + "\n").replace("\n", ending).encode()


SOURCES = ("first <- 1", "second <- 2", "third <- 3")
SAVED = {
    "format 4.0": lambda: laid_out(notebooks.document(*SOURCES, minor=0)),
    "format 4.4": lambda: laid_out(notebooks.document(*SOURCES, minor=4)),
    "4.5 without ids": lambda: laid_out(without_ids(notebooks.document(*SOURCES))),
    "CRLF": lambda: laid_out(notebooks.document(*SOURCES), ending="\r\n"),
    "BOM": lambda: laid_out(notebooks.document(*SOURCES), start=codecs.BOM_UTF8),
    "two spaces": lambda: laid_out(notebooks.document(*SOURCES), indent=2),
    "tabs": lambda: laid_out(notebooks.document(*SOURCES), indent="\t"),
    "one line": lambda: laid_out(notebooks.document(*SOURCES), indent=None),
    "R": lambda: laid_out(notebooks.document(*SOURCES, metadata=R)),
    "no kernel": lambda: laid_out(notebooks.document(*SOURCES, metadata={})),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_notebook_is_merged_saved_in_its_own_layout_and_undone(server, folder, opened, kind):
    (file := folder / "study.ipynb").write_bytes(before := SAVED[kind]())
    ada = opened(file, autosave=False)
    identities = [cell["id"] for cell in ada.document.ycells]
    chat, gate = server.api.start("fake"), server.folder / folder.name
    command = f"sed -i 's/third <- 3/third <- 33/' {ada.path}"
    turn = chat.prompt(f"say('Begun.'); wait_for({str(gate)!r}); sh({command!r})")
    until(lambda: chat.events("text"))
    assert file.read_bytes() == before
    ada.type("1", after="first <- 1")
    ada.is_heard()
    gate.touch()

    ada.shows("33")
    assert [cell["id"] for cell in ada.document.ycells] == identities
    assert ada.save() == "success"
    assert notebooks.sources(file) == ["first <- 11", "second <- 2", "third <- 33"]
    after, original = file.read_bytes(), json.loads(before)
    assert after.partition(b'"')[0] == before.partition(b'"')[0]
    assert json.loads(after) | {"cells": None} == original | {"cells": None}

    turn = chat.finish(turn)
    diff = server.api.get(f"{chat.path}/review/diff", path=ada.path)
    assert [cell["status"] for cell in diff["cells"]] == ["unchanged", "unchanged", "modified"]
    chat.undo(turn)
    until(lambda: ada.sources == ["first <- 11", "second <- 2", "third <- 3"])
    assert notebooks.sources(file) == ada.sources


@pytest.mark.parametrize("minor", [4, 5])
def test_cells_are_inserted_moved_and_deleted_around_typing(folder, opened, minor):
    file = notebooks.write(folder / "study.ipynb", "a = 1", "b = 2", "c = 3", "d = 4", minor=minor)
    ada, bob = opened(file, autosave=False), opened(file, autosave=False)
    typed_in = ada.document.ycells[0]["id"]
    ada.type("0", after="a = 1")
    bob.shows("a = 10")

    def rearrange(cells):
        a, b, _, d = cells
        cells[:] = [b, {"cell_type": "markdown", "metadata": {}, "source": "# Title"}, a, d]

    rewrite(file, rearrange)
    bob.shows("# Title")
    # Ada has not heard yet, and types on in the moved cell.
    with ada.changing() as document:
        document.ycells[0]["source"].insert(6, "0")
    until(lambda: bob.sources == ["b = 2", "# Title", "a = 100", "d = 4"])
    assert bob.document.ycells[2]["id"] == typed_in
    assert bob.save() == "success"
    assert notebooks.sources(file) == bob.sources


def test_cells_move_around_those_that_two_people_are_typing_in(folder, opened):
    file = notebooks.write(folder / "study.ipynb", *(f"{name} = 1" for name in "abcdef"))
    ada, bob = opened(file, autosave=False), opened(file, "Bob", autosave=False)
    for person, name in ((ada, "a"), (bob, "f")):
        person.type("0", after=f"{name} = 1")
        person.is_heard()
    watcher = opened(file, autosave=False)
    title = {"cell_type": "markdown", "id": "title", "metadata": {}, "source": "# Title"}
    rewrite(file, lambda cells: cells.insert(0, title))
    watcher.shows("# Title")

    def rearrange(cells):
        title, a, b, c, d, e, f = cells
        cells[:] = [title, b, c, d, a, f, e]

    rewrite(file, rearrange)
    until(lambda: watcher.sources[1] == "b = 1")
    for person, place in ((ada, 0), (bob, 5)):  # Neither has heard yet.
        with person.changing() as document:
            document.ycells[place]["source"].insert(6, "0")
    until(lambda: watcher.sources[4:] == ["a = 100", "f = 100", "e = 1"])


def test_outputs_stay_trusted_unless_they_came_from_the_file(folder, opened):
    file = notebooks.write(folder / "study.ipynb", "plot()", "other()")
    ada = opened(file)
    with ada.changing() as document:
        document.ycells[0]["outputs"].append(HTML)
        document.ycells[0]["metadata"]["trusted"] = True
        document.ycells[1]["metadata"]["trusted"] = True
    until(lambda: "bold" in file.read_text())

    def tamper(cells):
        cells[0]["source"] = "plot(more)"
        cells[1] |= {"outputs": [HTML], "metadata": {"trusted": True}}

    rewrite(file, tamper)
    ada.shows("more")
    assert [cell["outputs"] for cell in ada.cells] == [[HTML], [HTML]]
    assert [cell["metadata"]["trusted"] for cell in ada.cells] == [True, False]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (b'{"cells": [', "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        (b'{"cells": 3}', "no list of cells"),
        (b'{"cells": [{}], "nbformat": 4}', "cannot be read"),
    ],
)
def test_a_broken_file_leaves_the_open_copy_alone_until_it_is_mended(folder, opened, damage, cause):
    file = notebooks.write(folder / "study.ipynb", "a = 1", "b = 2")
    ada = opened(file)
    file.write_bytes(damage)
    assert cause in until(lambda: ada.trouble)["cause"]
    ada.type("0", after="a = 1")
    until(lambda: any(version["unsaved"] for version in versions(ada)))  # The autosave has come.
    assert (ada.sources, file.read_bytes()) == (["a = 10", "b = 2"], damage)

    notebooks.write(file, "a = 1", "b = 22")
    until(lambda: "a = 10" in file.read_text())
    until(lambda: ada.trouble is None)
    assert notebooks.sources(file) == ada.sources == ["a = 10", "b = 22"]


def test_either_file_of_a_jupytext_pair_can_be_edited(new_server):
    server = new_server("--YDocExtension.document_save_delay=0.1", jupytext=True).start()
    metadata = notebooks.PYTHON | {"jupytext": {"formats": "ipynb,py:percent"}}
    file = notebooks.write(server.root / "study.ipynb", "a = 1", "b = 2", metadata=metadata)
    script = file.with_suffix(".py")
    ada = Editor(server.client("Ada"), file.name)
    ada.type("0", after="a = 1")
    until(lambda: script.exists() and "a = 10" in script.read_text())

    ada.type("0", after="a = 10")
    script.write_text(script.read_text().replace("b = 2", "b = 3"))
    until(lambda: notebooks.sources(file) == ["a = 100", "b = 3"])
    until(lambda: "a = 100" in script.read_text())
    file.write_text(file.read_text().replace("b = 3", "b = 4"))
    until(lambda: "b = 4" in script.read_text())
    ada.shows("b = 4")
    assert ada.sources == notebooks.sources(file) == ["a = 100", "b = 4"]
    assert ada.trouble is None
    asked = "api/contents/study.ipynb?content=0&hash=1"
    until(lambda: ada.receive() or ada.document.hash == server.api.http.get(asked).json()["hash"])

    # A script that is open as a notebook has its outputs on the screen alone.
    (script := server.root / "alone.py").write_text("# %%\nplot()\n\n# %%\nb = 2\n")
    ada = Editor(server.client("Ada"), script.name, notebook=True)
    with ada.changing() as document:
        document.ycells[0]["outputs"].append(HTML)
    ada.is_heard()
    assert ada.save() == "success"
    script.write_text(script.read_text().replace("b = 2", "b = 3"))
    ada.shows("b = 3")
    assert ada.cells[0]["outputs"] == [HTML]
