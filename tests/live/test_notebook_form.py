"""However a notebook was written, only the edit differs after we have saved it."""

import difflib
import json
import os

import nbformat.sign
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agents.content.json_text import JsonText
from jupyter_agents.live.files.stored_notebooks import Remembered, StoredNotebook
from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.notebooks import Hands

UNTIDY = r"""{
  "nbformat": 4, "nbformat_minor": 5,
  "metadata": {"signature": "sha256:00", "scale": 1.50, "language_info": {"name": ""},
    "kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}},
  "cells": [
    {
      "id": "a",
      "cell_type": "markdown",
      "source": "# Caf\u00e9 \u003cb\u003e\nand a\/b",
      "attachments": {},
      "metadata": { }
    },
    {
      "id": "b",
      "cell_type": "code",
      "source": ["x = 1\ny = 2\n", "z = 3\n", ""],
      "metadata": {"trusted": true, "tags": ["kept"]},
      "execution_count": 1,
      "outputs": [
        {"output_type": "stream", "name": "stdout", "text": "one\ntwo\n"},
        {
          "output_type": "display_data",
          "metadata": {"width": 1e2},
          "data": {"text/html": "<b>\n</b>", "image/png": ["AAAA\n", "BBBB"], "text/plain": []}
        }
      ]
    },

    {
      "id": "c",
      "cell_type": "code",
      "source": [
        "rate = 1\n",
        "steps = 2"
      ],
      "metadata": {},
      "execution_count": null,
      "outputs": []
    }
  ]
}"""
NEW_CELL = """    {
      "id": "%s",
      "cell_type": "code",
      "source": [
        "new"
      ],
      "metadata": {},
      "execution_count": null,
      "outputs": []
    }
"""

values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text('a\n"é\\', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abcd"), inner),
    max_leaves=8,
)
objects = st.dictionaries(st.sampled_from("abcd"), values)


def saved_by_jupyter(document):
    return nbformat.v4.writes(nbformat.from_dict(document)).encode() + b"\n"


def differing(before, after):
    found = difflib.ndiff(before.splitlines(), after.splitlines())
    return [line[0] + line[1:].strip() for line in found if line[0] in "+-"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(objects, objects, objects, st.sampled_from([None, 0, 1, "\t"]), st.booleans())
def test_any_value_can_be_written_into_any_text(old, new, next, indent, escaped):
    text = json.dumps(old, indent=indent, ensure_ascii=escaped)

    changed = JsonText.of(text).changed(new, {})

    for value in (json.loads(changed.encode()), changed.value):
        assert json.dumps(value, sort_keys=True) == json.dumps(new, sort_keys=True)
    assert JsonText.of(text).changed(old, {}).encode() == text.encode()
    afresh = JsonText.of(changed.encode().decode())
    assert changed.changed(next, {}).encode() == afresh.changed(next, {}).encode()


cells = st.lists(
    st.builds(
        lambda id, source, metadata, data: {
            "cell_type": "code",
            "execution_count": None,
            "id": id,
            "metadata": metadata,
            "outputs": [{"output_type": "display_data", "metadata": {}, "data": d} for d in data],
            "source": source,
        },
        st.sampled_from("abcd"),
        st.text("xy\né", max_size=6),
        objects,
        st.lists(
            st.fixed_dictionaries(
                {}, optional={"text/plain": st.text("x\n", max_size=4), "application/json": values}
            ),
            max_size=2,
        ),
    ),
    unique_by=lambda cell: cell["id"],
    max_size=4,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(cells, cells)
def test_a_notebook_in_jupyters_form_stays_in_it(old, new):
    before, after = (saved_by_jupyter(notebooks.document() | {"cells": c}) for c in (old, new))

    stored = StoredNotebook(before).holding(nbformat.reads(after, 4), mend_ids=False)

    assert stored.data == after
    assert stored.as_read() == nbformat.reads(after, 4)


def test_a_remembered_signature_is_given_only_for_the_very_same_content():
    remembered, notary = Remembered(), nbformat.sign.NotebookNotary(secret=b"secret")

    for value in (1, 1, 1.0, True, [True], "other"):
        notebook = notebooks.document("a", metadata={"value": value})
        signature = remembered.signature(notebook, notary.compute_signature)
        assert signature == notary.compute_signature(notebook)


@pytest.mark.parametrize("is_open", [False, True], ids=["closed", "open"])
def test_each_edit_of_an_untidy_notebook_is_all_that_differs(server, folder, is_open):
    (file := folder / "a.ipynb").write_text(UNTIDY)
    path, at = f"{folder.name}/a.ipynb", {"path": "a.ipynb"}
    server.api.http.post(f"api/contents/{path}/trust").raise_for_status()
    tools = Hands(server, folder)
    ada = Editor(server.client("Ada"), path) if is_open else None

    tools("edit_cell", **at, cell="c", old="rate = 1", new="rate = 5\nmore = 6")
    wanted = UNTIDY.replace('"rate = 1\\n",', '"rate = 5\\n",\n        "more = 6\\n",')
    assert file.read_text() == wanted

    tools("edit_cell", **at, cell="a", old="and", new="ó")
    tools("edit_cell", **at, cell="b", old="z = 3", new="z = 4")
    wanted = wanted.replace(r"\u003cb\u003e\nand a\/b", r"<b>\n\u00f3 a/b").replace("= 3", "= 4")
    assert file.read_text() == wanted

    id = tools("insert_cells", **at, cells=[{"source": "new"}]).split("id=")[1].rstrip(".")
    assert file.read_text() == wanted.replace("    }\n  ]", f"    }},\n\n{NEW_CELL % id}  ]")

    tools("move_cell", **at, cell=id, after="a")
    tools("delete_cells", **at, cells=[id])
    if ada:
        ada.type("0", after="steps = 2")
        ada.is_heard()
        assert ada.save() == "success"
        ada.close()
        wanted = wanted.replace("steps = 2", "steps = 20")
    assert [line for line in differing(wanted, file.read_text()) if line[1:]] == []
    read = server.api.http.get(f"api/contents/{path}").json()["content"]
    assert read["cells"][1]["metadata"]["trusted"] is True
    tools.end()


def test_a_write_between_two_edits_is_kept_though_it_leaves_size_and_time_alone(server, folder):
    (file := folder / "a.ipynb").write_text(UNTIDY)
    tools = Hands(server, folder)
    tools("edit_cell", path="a.ipynb", cell="c", old="rate = 1", new="rate = 2")
    status = file.stat()
    file.write_text(file.read_text().replace("z = 3", "z = 4"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    tools("edit_cell", path="a.ipynb", cell="c", old="rate = 2", new="rate = 3")

    assert file.read_text() == UNTIDY.replace("z = 3", "z = 4").replace("rate = 1", "rate = 3")
    tools.end()


def test_undo_keeps_the_text_of_what_it_does_not_take_back(server, folder):
    (file := folder / "a.ipynb").write_text(UNTIDY)
    tools = Hands(server, folder)
    tools("edit_cell", path="a.ipynb", cell="c", source="other")
    turn = tools.end()
    file.write_text(file.read_text().replace("z = 3", "z = 4"))

    tools.chat.undo(turn)

    assert file.read_text() == UNTIDY.replace("z = 3", "z = 4")


def test_faulty_ids_are_mended_only_when_trust_depends_on_them(server, folder):
    document = notebooks.document("rate = 1", "same", "same id", "6 * 7")
    del document["cells"][0]["id"]
    document["cells"][2]["id"] = "b"
    (file := folder / "a.ipynb").write_text(before := json.dumps(document, indent=2))
    tools = Hands(server, folder)

    tools("edit_cell", path="a.ipynb", cell=1, source="rate = 2")
    assert differing(before, file.read_text()) == ['-"rate = 1"', '+"rate = 2"']

    tools("run_cells", path="a.ipynb", cells=[4])
    read = server.api.http.get(f"api/contents/{folder.name}/a.ipynb").json()["content"]
    assert read["cells"][3]["metadata"] == {"trusted": True}
    assert len({cell["id"] for cell in notebooks.cells(file)}) == 4
    tools.end()
    for session in server.api.http.get("api/sessions").json():
        server.api.http.delete(f"api/sessions/{session['id']}")
