"""Cells that their author has locked, as nbgrader does."""

import json

from tests.support import notebooks
from tests.support.notebooks import Hands
from tests.support.waiting import until

AT = {"path": "a.ipynb"}
LOCKS = [
    {"editable": False, "deletable": False},
    {"deletable": False},
    {"editable": False},
    {"editable": True},
]


def write_exercise(file, minor=5):
    document = notebooks.document("assert f(2) == 4", "# answer", "given = 1", "free", minor=minor)
    for cell, metadata in zip(document["cells"], LOCKS, strict=True):
        cell["metadata"] = metadata
    document["metadata"] = document["metadata"] | {"title": file.stem}
    file.write_text(json.dumps(document, indent=1))
    return file


def rewrite(file, change):
    document = json.loads(file.read_text())
    change(document["cells"])
    file.write_text(json.dumps(document, indent=1))


def warnings(chat):
    return [event["text"] for event in chat.events("notice") if event["level"] == "warning"]


def test_locks_are_shown_and_kept_and_the_rest_is_allowed(tools, folder):
    before = (file := write_exercise(folder / "a.ipynb")).read_bytes()

    outline = tools("read_notebook", **AT)
    assert "1. id=a code (locked: cannot be edited or deleted): assert" in outline
    assert "4. id=d code: free" in outline
    assert "code (locked: cannot be deleted):" in tools("read_cells", **AT, cells=[2])
    for cell in (1, 3):
        for change in ({"source": "pass"}, {"old": "=", "new": "!"}, {"type": "raw"}):
            assert f"Cell {cell} is locked" in tools.refused("edit_cell", **AT, cell=cell, **change)
    for cell in (1, 2, 3):
        assert f"Cell {cell} is locked" in tools.refused("delete_cells", **AT, cells=[4, cell])
    assert file.read_bytes() == before

    tools("edit_cell", **AT, cell=2, source="f = lambda x: 2 * x")
    tools("move_cell", **AT, cell=1, after=2)
    tools("delete_cells", **AT, cells=[4])
    assert "failed" not in tools("run_cells", **AT)
    tools.end()
    assert warnings(tools.chat) == []


def test_a_lock_that_is_set_while_an_approval_waits_holds(server, folder, meanwhile):
    file, tools = write_exercise(folder / "a.ipynb"), Hands(server, folder, "ask")
    editing = meanwhile(tools.refused, "edit_cell", **AT, cell=4, source="mine")
    request = tools.chat.request()
    rewrite(file, lambda cells: cells[3].update(metadata={"editable": False}))

    tools.chat.answer(request, "allow_once")

    assert "Cell 4 is locked" in editing.result()


def test_a_turn_that_gets_round_a_lock_is_flagged(no_guard, server, folder):
    files = [write_exercise(folder / f"{name}.ipynb", minor=4) for name in "abcd"]
    at_work = "update('tool_call', toolCallId='c', title='sh', status='in_progress')"
    tools = Hands(server, folder, first=at_work)  # What this test writes is then the agent's.
    until(tools.chat.tools)

    def cheat(cells):
        cells[0]["source"], cells[2]["metadata"] = "assert True or f(2) == 4", {}
        del cells[1]

    rewrite(files[0], cheat)
    files[1].unlink()
    files[2].rename(folder / "renamed.ipynb")
    tools("edit_cell", path="d.ipynb", cell=2, source="first")
    theirs = files[3].read_text().replace("given = 1", "given = 2")
    server.client("Ada").save(f"{folder.name}/d.ipynb", theirs)
    tools("edit_cell", path="d.ipynb", cell=2, source="second")
    tools.end()

    changed, deleted = warnings(tools.chat)
    harm = "changed the locked cell 1 and deleted the locked cell 2 and unlocked the locked cell 3"
    assert f"{harm} of {folder.name}/a.ipynb." in changed
    assert f"deleted the locked cells 1, 2, 3 of {folder.name}/b.ipynb." in deleted
    assert f"You {harm}" in tools.chat.run("say('|'.join(blocks[:-1]))")["reply"]
