"""What people read in the chat about the cells that an agent works on."""

import json

from tests.support import notebooks
from tests.support.notebooks import Hands
from tests.support.server import KEY

AT = {"path": "a.ipynb"}


def test_titles_name_cells_by_their_text_and_link_to_those_that_exist(server, folder):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    file = notebooks.write(folder / "a.ipynb", "x = 1", "", f"key = '{token}'")
    tools = Hands(server, folder)
    tools("insert_cells", **AT, cells=[{"source": "\n## Results\nGood", "type": "markdown"}])
    tools("move_cell", **AT, cell="a", after="b")
    tools("delete_cells", **AT, cells=["b"])
    tools("read_cells", **AT, cells=["c"])

    calls, new = tools.chat.tools(), notebooks.cells(file)[-1]["id"]
    assert [
        (
            call["title"].replace(f"{folder.name}/", ""),
            [cell["id"] for cell in call.get("cells", [])],
        )
        for call in calls
    ] == [
        ("Insert cell “Results” in a.ipynb", [new]),
        ("Move cell “x = 1” of a.ipynb below an empty cell", ["a"]),
        ("Delete an empty cell of a.ipynb", []),
        ("Read cell “key = '…” of a.ipynb", ["c"]),
    ]
    assert token[:8] not in json.dumps([calls[-1]["title"], calls[-1]["cells"]])

    tools("insert_cells", **AT, cells=[{"source": KEY}])
    assert KEY not in json.dumps(tools.chat.tools()[-1])
