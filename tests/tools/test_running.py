"""Running cells in a real kernel, with no browser open."""

import json

from jupyter_agents.live.kernels.outputs import MAX_OUTPUTS, MAX_STREAM, Outputs
from tests.support import notebooks
from tests.support.notebooks import Hands
from tests.support.waiting import until

AT = {"path": "a.ipynb"}


def held(name):
    """A cell that prints, and then runs until the test makes a file."""
    return (
        f"import os, time\nprint('begun', flush=True)\n"
        f"while not os.path.exists({name!r}): time.sleep(0.01)\nprint('ended')"
    )


def test_cells_run_in_order_stop_at_an_error_and_leave_variables(tools, folder):
    shown = "d = display('old', display_id=True); d.update('new'); 6 * 7"
    writing = "rows = [1, 2]; open('out.txt', 'w').write('x');"
    file = notebooks.write(folder / "a.ipynb", writing, shown, "1 / 0", "never = 1", minor=4)

    said = tools("run_cells", **AT)

    assert "ZeroDivisionError" in said and "\x1b" not in said and said.endswith("was not run.")
    cells = notebooks.cells(file)
    assert [cell["execution_count"] for cell in cells] == [1, 2, 3, None]
    assert [output["data"]["text/plain"] for output in cells[1]["outputs"]] == [["'new'"], ["42"]]
    assert tools("list_variables", **AT) == "rows: list of length 2\nd: DisplayHandle"
    assert "StdinNotImplementedError" in tools("run_code", **AT, code="input()")
    assert tools("run_code", **AT, code="sum(rows)").endswith("\n3")
    assert notebooks.cells(file) == cells
    tools("restart_kernel", **AT)
    assert tools("list_variables", **AT) == "There are no variables."
    assert "the kernel died" in tools("run_code", **AT, code="import os; os._exit(1)")
    assert tools("run_code", **AT, code="1 + 1").endswith("\n2")
    certainty = {change["path"]: change["certainty"] for change in tools.end()["changes"]}
    assert certainty[f"{folder.name}/out.txt"] == "exact"


def test_a_long_cell_is_waited_for_interrupted_or_left_to_finish(tools, server, folder):
    file = notebooks.write(folder / "a.ipynb", held("one"), held("never"), held("three"))

    assert "It goes on" in tools("run_cells", **AT, cells=["a"], wait=0)
    until(lambda: notebooks.printed(file, 0) == "begun\n")
    (folder / "one").touch()
    assert tools("wait_for_cells", **AT) == "## Cell 1 (id=a) ran.\nbegun\nended"

    tools("run_cells", **AT, cells=["b", "a"], wait=0)
    until(lambda: notebooks.printed(file, 1))
    said = tools("interrupt_kernel", **AT)
    assert "KeyboardInterrupt" in said and said.endswith("Cell 1 (id=a) was not run.")

    tools("run_cells", **AT, cells=["c"], wait=0)
    until(lambda: notebooks.printed(file, 2))
    tools.end()
    assert tools.chat.tools()[-1]["status"] == "background"
    tools.chat.do("stop")
    saved = json.loads(file.read_text())
    file.write_text(json.dumps(saved | {"cells": saved["cells"][::-1]}))
    file = file.rename(folder / "renamed.ipynb")
    (session,) = server.api.http.get("api/sessions").json()
    renamed = {"path": f"{folder.name}/renamed.ipynb"}  # as a browser would say
    server.api.http.patch(f"api/sessions/{session['id']}", json=renamed).raise_for_status()
    (folder / "three").touch()
    until(lambda: notebooks.printed(file, 0) == "begun\nended\n")
    assert notebooks.cells(file)[0]["id"] == "c"
    until(lambda: tools.chat.tools()[-1]["status"] == "completed")


def test_someone_elses_cell_is_not_stopped_unasked(server, folder, meanwhile):
    file = notebooks.write(folder / "a.ipynb", held("never"), "print('mine')")
    Hands(server, folder)("run_cells", **AT, cells=["a"], wait=0)
    until(lambda: notebooks.printed(file, 0))
    tools = Hands(server, folder, "edit")
    queued = meanwhile(tools, "run_cells", **AT, cells=["b"], wait=0)
    tools.chat.answer(tools.chat.request(), "allow_always")
    assert "waits for the kernel" in queued.result()

    assert tools("interrupt_kernel", **AT) == "## Cell 2 (id=b) was not run."
    again = meanwhile(tools.refused, "interrupt_kernel", **AT)

    request = tools.chat.request()
    assert "did not start" in request["detail"]
    tools.chat.answer(request, "reject_once")
    again.result()
    assert "is busy" in tools("read_notebook", **AT)
    assert [len(cell["outputs"]) for cell in notebooks.cells(file)] == [1, 0]


def test_outputs_are_merged_cleared_and_bounded():
    outputs = Outputs()
    for text in ("gone\n", None, "10%", "\r50%", "\r100%\r\n", "done\n"):
        if text is None:
            outputs.add("clear_output", {"wait": True})
        else:
            outputs.add("stream", {"name": "stdout", "text": text})
    assert [output["text"] for output in outputs.listed()] == ["100%\ndone\n"]

    for _ in range(5000):
        outputs.add("stream", {"name": "stdout", "text": "x" * 999 + "\n"})
    for number in range(2 * MAX_OUTPUTS):
        outputs.add("display_data", {"data": {"text/plain": str(number)}, "metadata": {}})
    outputs.add("error", {"ename": "Late", "evalue": "", "traceback": []})

    stream, *_, error, note = listed = outputs.listed()
    assert stream["text"].startswith("100%") and len(stream["text"]) < MAX_STREAM + 100
    assert (len(listed), error["ename"]) == (MAX_OUTPUTS + 2, "Late")
    assert note["text"] == f"[{MAX_OUTPUTS + 1} more outputs were left out.]\n"
