"""Runs whose cells, outputs and trust change around them."""

import json

import pytest
from jupyter_client import BlockingKernelClient

from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.notebooks import Hands
from tests.support.waiting import until
from tests.support.work import write

AT = {"path": "a.ipynb"}
HELD = (
    "import os, time\nprint('begun', flush=True)\nwhile not os.path.exists('go'): time.sleep(.01)"
)


def shown(file, place):
    return ["".join(o["data"]["text/plain"]) for o in notebooks.cells(file)[place]["outputs"]]


def trust(server, folder):
    """As a browser that opened the notebook now would find it."""
    read = server.api.http.get(f"api/contents/{folder.name}/a.ipynb").json()["content"]
    return [cell["metadata"]["trusted"] for cell in read["cells"]]


def run_as_a_person(server, code):
    (session,) = server.api.http.get("api/sessions").json()
    client = BlockingKernelClient()
    client.load_connection_file(str(server.home / f"runtime/kernel-{session['kernel']['id']}.json"))
    client.start_channels(iopub=False, stdin=False, hb=False, control=False)
    try:
        assert client.execute(code, reply=True, timeout=60)["content"]["status"] == "ok"
    finally:
        client.stop_channels()


def test_a_display_is_updated_from_later_cells_runs_turns_and_people(tools, server, folder):
    first = "h = display('first', display_id=True); display('first');"
    file = notebooks.write(folder / "a.ipynb", first, "h.update('second')", "h.display('again')")

    said = tools("run_cells", **AT, cells=[1, 2])
    assert (shown(file, 0), shown(file, 1)) == (["'second'", "'first'"], [])
    assert said.endswith("It updated an earlier display to:\n'second'")
    tools("run_cells", **AT, cells=[3])
    assert (shown(file, 0), shown(file, 2)) == (["'again'", "'first'"], ["'again'"])
    tools.end()

    tools.begin()
    tools("run_code", **AT, code="for n in range(200): h.update(n)")
    assert (shown(file, 0)[0], shown(file, 2)) == ("199", ["199"])
    assert [change["certainty"] for change in tools.end()["changes"]] == ["exact"]

    cleared = json.loads(file.read_text())
    cleared["cells"][2] |= {"outputs": [], "execution_count": None}
    file.write_text(json.dumps(cleared))
    run_as_a_person(server, "h.update('by Ada')")
    until(lambda: shown(file, 0) == ["'by Ada'", "'first'"])
    assert shown(file, 2) == []


@pytest.mark.parametrize("is_open", [False, True], ids=["closed", "typed but not saved"])
def test_a_cell_changed_while_its_approval_waits_is_not_run(server, folder, meanwhile, is_open):
    file = notebooks.write(folder / "a.ipynb", "print('one')", "print('old')", "print('three')")
    tools = Hands(server, folder, "edit")
    running = meanwhile(tools, "run_cells", **AT)
    request = tools.chat.request()
    if is_open:
        ada = Editor(server.client("Ada"), f"{folder.name}/a.ipynb")
        ada.switch_autosave_off()
        ada.type("er", after="print('old")
        ada.is_heard()
    else:
        file.write_text(file.read_text().replace("old", "older"))

    tools.chat.answer(request, "allow_always")

    assert running.result().endswith(
        "## Cell 2 (id=b) was not run. It has changed since you asked. It is now:\n"
        "print('older')\n## Cell 3 (id=c) was not run."
    )
    assert [notebooks.printed(file, place) for place in range(3)] == ["one\n", "", ""]
    tools("run_cells", **AT, cells=[2])
    assert notebooks.printed(file, 1) == "older\n"
    if is_open:
        ada.close()


def test_cells_changed_or_deleted_during_a_run_are_named(tools, folder):
    file = notebooks.write(folder / "a.ipynb", HELD, "open('ran', 'w')")
    tools("run_cells", **AT, wait=0)
    until(lambda: notebooks.printed(file, 0))

    tools("edit_cell", **AT, cell=1, old="begun", new="started")
    tools("delete_cells", **AT, cells=[2])
    (folder / "go").touch()

    said = tools("wait_for_cells", **AT)
    assert "ran. It has changed since it began, so the output is the old code's." in said
    assert said.endswith("was not run. It has been deleted, or is no longer code.")
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("is_open", [False, True], ids=["closed", "open"])
def test_a_notebook_from_elsewhere_is_trusted_only_as_far_as_it_has_run(server, folder, is_open):
    bundles = [{"text/html": f"<script>'{folder.name} {n}'</script>"} for n in (1, 2)]
    document = notebooks.document(*(f"display({data}, raw=True)" for data in bundles))
    for number, (cell, data) in enumerate(zip(document["cells"], bundles, strict=True), 1):
        output = {"output_type": "display_data", "metadata": {}, "data": data}
        cell |= {"execution_count": number, "metadata": {"trusted": True}, "outputs": [output]}
    (folder / "a.ipynb").write_text(json.dumps(document))
    tools = Hands(server, folder)
    ada = Editor(server.client("Ada"), f"{folder.name}/a.ipynb") if is_open else None

    tools("run_cells", **AT, cells=[1])
    tools("edit_cell", **AT, cell=2, old="raw=True", new="raw=1")
    assert trust(server, folder) == [False, False]
    if ada:
        until(lambda: [cell["metadata"]["trusted"] for cell in ada.cells] == [True, False])

    tools("run_cells", **AT, cells=[2])  # It changes no byte, since its output is the same.
    assert trust(server, folder) == [True, True]
    tools.end()

    def written(place, **fields):
        """A turn that writes to the file itself."""
        cells = notebooks.cells(folder / "a.ipynb")
        cells[place] |= fields
        return tools.chat.run(write({"a.ipynb": json.dumps(document | {"cells": cells})}))

    # No file has held what these undos write, so Jupyter has no signature of it.
    written(0, source="unsigned")
    cleared = written(0, outputs=[])
    written(1, source="later")
    undone = tools.chat.undo(cleared)
    assert trust(server, folder) == [True, True]
    if ada:
        ada.shows("later")
        until(lambda: all(cell["outputs"] and cell["metadata"]["trusted"] for cell in ada.cells))

    written(1, outputs=[output | {"data": {"text/html": "<script>'written'</script>"}}])
    server.api.post(f"history/restores/{undone['id']}/undo")
    assert not notebooks.cells(folder / "a.ipynb")[0]["outputs"]
    assert trust(server, folder) == [False, False]
    if ada:
        ada.close()


def test_what_an_output_widget_captures_goes_to_it_and_not_to_the_cell(tools, folder):
    file = notebooks.write(
        folder / "a.ipynb",
        "import ipywidgets as w\nlog = w.Output(); log.append_stdout('earlier'); display(log)",
        "print('cell')\nwith log: print('inside')",
        "w.interact(lambda x: print(x * 2), x=21);",
    )

    said = tools("run_cells", **AT, wait=3600)

    assert "cell\n### In an Output widget:\ninside" in said and said.endswith("widget:\n42")
    assert (notebooks.printed(file, 1), notebooks.printed(file, 2)) == ("cell\n", "")
    texts = tools("run_code", **AT, code="[output['text'] for output in log.outputs]")
    assert texts.endswith("['earlier', 'inside\\n']")
