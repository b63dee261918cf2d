"""The real Codex and Claude Code use the tools, on the scripted model."""

import json

from jupyter_agents.testing import Run, Say
from tests.support import notebooks
from tests.support.client import changes
from tests.support.isolation import arguments
from tests.support.notebooks import PLOT, PNG, use
from tests.support.waiting import until


def test_an_agent_edits_and_runs_a_cell_and_is_asked_once(server, folder, agent, script, model):
    file = notebooks.write(folder / "a.ipynb", "rate = 1", "print(rate)")
    before, path = file.read_bytes(), f"{folder.name}/a.ipynb"
    chat = server.api.start(agent, cwd=folder.name)
    turn = chat.prompt(
        script(
            use("read_notebook", path="a.ipynb"),
            use("edit_cell", path="a.ipynb", cell="b", source=f"print(rate * 42)\n{PLOT}"),
            use("run_cells", path="a.ipynb"),
            Say("It is 42."),
        )
    )

    request = chat.request()
    assert (request["title"], request["language"]) == (f"Run all cells of {path}?", "python")
    assert request["command"] == f"rate = 1\n\nprint(rate * 42)\n{PLOT}"
    chat.answer(request)
    turn = chat.finish(turn, answer=None)

    assert (turn["state"], turn["reply"]) == ("completed", "It is 42.")
    assert notebooks.printed(file, 1) == "42\n"
    assert PNG in json.dumps(model.requests[-1]).partition("Cell 2 (id=b) ran.\\n42")[2]
    outline, edit, run = chat.tools()
    assert [(call["title"], call["status"]) for call in (outline, edit, run)] == [
        (f"Outline {path}", "completed"),
        (f"Edit cell “print(rate * 42)” of {path}", "completed"),
        (f"Run all cells of {path}", "completed"),
    ]
    assert [[cell["id"] for cell in call["cells"]] for call in (edit, run)] == [["b"], ["a", "b"]]
    assert "-print(rate)\n+print(rate * 42)\n" in edit["patches"][0]["diff"]
    plot = server.api.request("get", f"{chat.path}/output", params={"call": run["images"][0]})
    assert plot.text == f"data:image/png;base64,{PNG}"
    assert changes(turn) == {path: "modified"}
    assert turn["changes"][0]["certainty"] == "exact"
    chat.undo(turn)
    assert file.read_bytes() == before


def test_a_read_only_agent_reads_unasked_and_changes_nothing(server, folder, agent, script, model):
    file = notebooks.write(folder / "a.ipynb", "secret_rate = 1")
    before = file.read_bytes()
    chat = server.api.start(agent, cwd=folder.name)
    chat.configure(permissions="read-only")

    chat.run(
        script(
            use("read_cells", path=str(file), cells=[1]),
            use("delete_cells", path="a.ipynb", cells=["a"]),
            use("run_code", path="a.ipynb", code="open('x', 'w')"),
        ),
        answer=None,
    )

    assert [call["status"] for call in chat.tools()] == ["completed", "declined", "declined"]
    told = json.dumps(model.requests[-1])
    assert "secret_rate = 1" in told and "This session is read-only" in told
    assert {f.name: f.read_bytes() for f in folder.iterdir()} == {"a.ipynb": before}


def test_interrupting_the_turn_stops_the_agents_cell(server, folder, agent, script):
    file = notebooks.write(folder / "a.ipynb", "import time; print('begun'); time.sleep(600)")
    chat = server.api.start(agent, cwd=folder.name)
    turn = chat.prompt(script(use("run_cells", path="a.ipynb", wait=600)))
    chat.answer(chat.request())
    until(lambda: notebooks.printed(file, 0))

    chat.do("interrupt")

    assert chat.finish(turn)["state"] == "interrupted"
    until(lambda: notebooks.cells(file)[0]["outputs"][-1].get("ename") == "KeyboardInterrupt")
    until(lambda: "KeyboardInterrupt" in chat.tools()[0].get("output", ""))
    assert [(call["status"], call["turn"]) for call in chat.tools()] == [("interrupted", turn)]
    assert chat.run(script(Say("Still here.")))["reply"] == "Still here."


def test_the_token_is_in_no_argument_and_no_transcript(server, folder, script):
    chats = [server.api.start(agent, cwd=folder.name) for agent in ("claude", "codex")]
    chats[1].wait_for("idle")

    chats[0].run(script(Run("env | grep JUPYTER_AGENTS_MCP")))

    assert chats[0].tools()[0]["output"].endswith("=Bearer [hidden]")
    assert "api/agents/mcp" in arguments(server) and "Bearer" not in arguments(server)
