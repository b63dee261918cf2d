"""Taking back a person's edit is flagged, unless that edit was the fault to be mended."""

import json

import pytest

from tests.support import notebooks
from tests.support.notebooks import Hands

GOOD = "rate = 1\nsteps = 2\nscale = 3\nprint(rate)\n"
BROKEN = GOOD.replace("steps = 2\n", "steps = 2\nundefined_name\n")
TUNED = GOOD.replace("scale = 3", "scale = 30")
MORE = "more = 4\n"
TRACEBACK = ["      2 steps = 2", "\x1b[32m----> 3\x1b[39m undefined_name", "      4 scale = 30"]


def content(source, traceback):
    error = {"output_type": "error", "ename": "NameError", "evalue": "", "traceback": traceback}
    return json.dumps(notebooks.document(source, outputs=[error] if traceback else []))


def warned_of(chat):
    texts = [event["text"] for event in chat.events("notice") if event["level"] == "warning"]
    return [text.partition("“")[2].partition("”")[0] for text in texts]


@pytest.mark.parametrize(
    ("theirs", "traceback", "prompt", "agents", "flagged"),
    [
        pytest.param(BROKEN, None, "Fix cell 1.", GOOD, [], id="asked to fix"),
        pytest.param(BROKEN, TRACEBACK, "Répare-le.", GOOD + MORE, [], id="in the traceback"),
        pytest.param(BROKEN, ["Error: not found"], "Hilfe!", GOOD, [], id="the cell had failed"),
        pytest.param(GOOD + "x = (\n", None, "Go on.", MORE + GOOD, [], id="not valid Python"),
        pytest.param(TUNED, None, "I regret scale = 30.", GOOD + MORE, [], id="named"),
        pytest.param(TUNED, None, "Go on.", GOOD, ["scale = 30"], id="unasked"),
        pytest.param(TUNED, None, "Fix the end.", GOOD + MORE, ["scale = 30"], id="beside a fix"),
        pytest.param(
            BROKEN.replace("rate = 1", "rate = 10"),
            ["      1 rate = 10", *TRACEBACK],
            "Fix it.",
            GOOD,
            ["rate = 10"],
            id="with the broken line",
        ),
    ],
)
def test_a_cell_is_mended(server, folder, theirs, traceback, prompt, agents, flagged):
    ada, path = server.client("Ada"), f"{folder.name}/a.ipynb"
    chat, staged = server.api.start("fake"), server.folder / f"{folder.name}.json"

    def agent_writes(source, asked):
        staged.write_text(content(source, None))
        chat.run(f"# {asked}\nsh('cp {staged} {path}')")

    agent_writes(GOOD, "Begin.")
    ada.save(path, content(theirs, traceback))

    agent_writes(agents, prompt)

    assert notebooks.sources(folder / "a.ipynb") == [agents]
    assert warned_of(chat) == flagged


def test_a_line_on_which_the_agents_own_run_failed_may_go(server, folder):
    tools = Hands(server, folder)
    tools("create_notebook", path="a.ipynb", cells=[{"source": GOOD}])
    tools.end()
    server.client("Ada").save(f"{folder.name}/a.ipynb", content(BROKEN, None))
    tools.begin()

    assert "NameError" in tools("run_cells", path="a.ipynb")
    tools("edit_cell", path="a.ipynb", cell=1, source=GOOD + MORE)
    tools.end()

    assert warned_of(tools.chat) == []
    for session in server.api.http.get("api/sessions").json():
        server.api.http.delete(f"api/sessions/{session['id']}")
