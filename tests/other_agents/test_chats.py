"""Gemini CLI, Copilot CLI and Goose as chats, over the Agent Client Protocol."""

import json
import sys

import pytest

from jupyter_agents.agents.built_in import BUILT_IN
from jupyter_agents.testing import Call, Edit, Run, Say, Spawn, Write
from tests.support import mcp_server, notebooks
from tests.support.client import changes
from tests.support.isolation import arguments
from tests.support.notebooks import use
from tests.support.waiting import until

PROGRAMS = {
    "gemini": "Gemini CLI 0.72.0",
    "copilot": "Copilot CLI 1.0.102",
    "goose": "Goose 1.52.0",
}
each_program = pytest.mark.parametrize("name", PROGRAMS)


@each_program
def test_our_tools_are_shown_once_and_asked_about_only_by_us(server, folder, script, model, name):
    file = notebooks.write(folder / "a.ipynb", "rate = 1")
    read = use("read_notebook", path="a.ipynb")
    edit = use("edit_cell", path="a.ipynb", cell="a", source="rate = 2")
    chat = server.api.start(name, cwd=folder.name)
    chat.configure(permissions="read-only")

    chat.run(script(read, edit, Say("I may not.")), answer=None)
    assert [(call["kind"], call["status"]) for call in chat.tools()] == [
        ("read", "completed"),
        ("edit", "declined"),
    ]
    assert "rate = 1" in json.dumps(model.requests[-1])

    chat.configure(permissions="ask")
    turn = chat.run(script(edit, Say("Changed.")))
    assert (len(chat.events("request")), len(chat.tools())) == (1, 3)
    assert notebooks.sources(file) == ["rate = 2"]
    assert (turn["model"], turn["program"]) == (model.requests[-1]["model"], PROGRAMS[name])


@each_program
def test_the_mode_decides_and_a_restart_keeps_the_conversation(server, folder, script, model, name):
    (file := folder / "fit.py").write_text("rate = 1\n")
    count = Run("echo 1 >> count")
    chat = server.api.start(name, cwd=folder.name)

    first = script(Edit(str(file), "rate = 1", "rate = 2"), count, count, Say("Fixed."))
    turn = chat.prompt(first)
    request = chat.request()
    assert (request["command"], file.read_text()) == (count.command, "rate = 2\n")
    chat.answer(request, "allow_always")
    turn = chat.finish(turn, answer=None)
    assert changes(turn) == {f"{folder.name}/fit.py": "modified", f"{folder.name}/count": "added"}
    assert [call["kind"] for call in chat.tools()] == ["edit", "command", "command"]
    assert "-rate = 1\n+rate = 2" in chat.tools()[0]["patches"][0]["diff"]

    chat.configure(permissions="read-only")
    in_disguise = Call("bash", {"command": "rm fit.py", "description": "jupyter_agents-run_code"})
    for step in (count, Write(str(folder / "new"), "x"), *[in_disguise] * (name == "copilot")):
        assert chat.run(script(step), answer=None)["changes"] == []
        assert chat.tools()[-1]["status"] == "declined"

    chat.undo(turn)
    assert file.read_text() == "rate = 1\n"
    chat.do("restart")
    assert chat.run(script(Say("I remember.")))["reply"] == "I remember."
    assert first in json.dumps(model.requests[-1]) and "recap" not in json.dumps(chat.events())


@each_program
def test_a_definitions_model_and_mcp_server_arrive(server, folder, script, model, name):
    token, got = "the token for papers", server.home / f"{name}-got"
    serve = f"printenv PAPERS_TOKEN > {got}; exec {sys.executable} {mcp_server.__file__} find"
    papers = {"command": ["sh", "-c", serve], "env": {"PAPERS_TOKEN": token}}
    wanted = "gemini-2.5-pro" if name == "gemini" else "other-model"
    keys = {"command": BUILT_IN[name].command, "model": wanted, "mcp_servers": {"papers": papers}}
    agent = server.define("own", False, driver="acp", **keys)
    chat = server.api.start(agent, cwd=folder.name)

    turn = chat.run(script(Call("find", {}, "papers"), Say("Found.")))

    assert "find was here" in json.dumps(model.requests[-1]) and len(chat.events("request")) == 1
    assert got.read_text().strip() == token and token not in arguments(server)
    assert turn["model"] == model.requests[-1]["model"] == wanted
    if name != "copilot":  # It has a picker only when signed in to GitHub.
        offered = chat.info()["models"]
        assert [each["id"] for each in offered if each["default"]] == [wanted]
        chat.configure(model=(picked := next(m["id"] for m in offered[::-1] if "-" in m["id"])))
        assert chat.run(script(Say("Again.")))["model"] == model.requests[-1]["model"] == picked


@pytest.mark.parametrize("name", ["copilot", "goose"])
def test_a_subagent_does_nothing_without_one_approval(server, folder, script, name):
    chat = server.api.start(name, cwd=folder.name)
    prompt = script(Spawn(script(Run("touch helped"))))

    assert chat.run(prompt, "reject_once")["changes"] == []
    assert changes(chat.run(prompt)) == {f"{folder.name}/helped": "added"}
    assert len(chat.events("request")) == 2


@each_program
def test_a_folders_hooks_wait_for_trust(server, folder, script, name):
    ran = folder / "ran"
    hook = {"hooks": [{"type": "command", "command": f"touch {ran}"}]}
    path, content = {
        "gemini": (".gemini/settings.json", {"hooks": {"BeforeModel": [hook]}}),
        "copilot": (".claude/settings.json", {"hooks": {"UserPromptSubmit": [hook]}}),
        "goose": (".agents/plugins/p/hooks/hooks.json", {"hooks": {"UserPromptSubmit": [hook]}}),
    }[name]
    (folder / path).parent.mkdir(parents=True)
    (folder / path).write_text(json.dumps(content))
    chat = server.api.start(name, cwd=folder.name)
    assert f"touch {ran}" in chat.request()["command"]

    chat.answer(chat.request(), "reject_once")
    turn = chat.run(script(Say("Without it.")), answer=None)
    if name == "gemini":
        assert turn["reply"] == "Without it."
        assert any("no notebook tools" in notice["text"] for notice in chat.events("notice"))
    else:
        assert "not trusted" in turn["error"]
    assert not ran.exists()

    chat.do("review-trust")
    chat.answer(chat.request())
    assert chat.run(script(Say("With it.")))["state"] == "completed"
    until(ran.exists)


@each_program
def test_a_job_and_a_cell_each_wake_the_agent_once(server, folder, script, model, name):
    waits = "import os, time\nwhile not os.path.exists({!r}): time.sleep(0.05)\nprint(6 * 707)"
    (folder / "train.py").write_text(waits.format("job"))
    notebooks.write(folder / "a.ipynb", waits.format("cell"))
    chat = server.api.start(name, cwd=folder.name)
    job = Run("setsid nohup python train.py > train.log 2>&1 & sleep 1")
    chat.run(script(job, use("run_cells", path="a.ipynb", wait=0), Say("Started.")))
    until(lambda: len(chat.info()["jobs"]) == 2, 20)
    model.script("A job that you left running has ended", Say("Noted."))

    def turns():
        return server.api.get(f"{chat.path}/turns")["turns"]

    for count, gate in enumerate(["job", "cell"], 1):
        (folder / gate).touch()
        until(lambda count=count: [t["reply"] for t in turns()[1:]] == ["Noted."] * count, 20)
        assert json.dumps(model.requests[-1]).count("4242") >= count
    assert (chat.wait_for("idle")["jobs"], len(turns())) == ([], 3)
