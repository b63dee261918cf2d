"""The real programs in a terminal, told their definition's settings, and OpenCode as a chat."""

import json
import re
import shutil

import pytest

from jupyter_agents.testing import Call, Edit, Run, Say, Spawn, Wait, Write
from tests.support.client import changes
from tests.support.isolation import arguments
from tests.support.programs import OPENCODE, define, define_programs
from tests.support.server import KEY
from tests.support.terminal import Terminal
from tests.support.waiting import until

SLOW_START = 90


@pytest.fixture(autouse=True)
def programs(server):
    define_programs(server)


@pytest.mark.parametrize("program", ["codex", "claude", "opencode"])
def test_a_program_gets_its_settings_asks_and_resumes(server, model, script, program):
    agent = define(
        server,
        program,
        "careful",
        instructions='Answer in "haiku".',
        permissions="ask",
        model="gpt-6-sol" if program == "codex" else "house-model",
    )
    terminal = Terminal.start(server.api, agent=agent)
    until(lambda: terminal.info()["state"] == "idle", SLOW_START)

    first = script(
        Call("create_notebook", {"path": f"{program}.ipynb"}, "jupyter_agents"),
        Write(str(server.root / f"{program}.txt"), "Written.\n"),
        held := Wait(),  # An Enter too many must not come after the turn, and begin another.
        Say("Both are made."),
    )
    turn = terminal.prompt(first)
    terminal.answer(terminal.request())  # Our own tools ask in the panel.
    until(lambda: terminal.info()["attention"])  # The program's ask in its terminal.
    terminal.shows(question := "Allow once" if program == "opencode" else "1. Yes")
    assert terminal.turn(turn)["state"] == "running"
    # A question ignores keys for its first moment.
    until(lambda: question not in terminal.screen() or not terminal.type("\r"))
    held.release()
    turn = terminal.finish(turn, answer=None)

    assert changes(turn) == {f"{program}.ipynb": "added", f"{program}.txt": "added"}
    assert "Both are made." in turn["reply"]
    asked = next(r for r in reversed(model.requests) if "create_notebook" in json.dumps(r))
    assert asked["model"] in ("gpt-6-sol", "house-model") and "haiku" in json.dumps(asked)
    assert turn["model"] == asked["model"]
    assert re.fullmatch(rf"(?i){program}( Code)? \d+\.\d+\.\d+", turn["program"])
    assert f"Model: {turn['model']}. Program: {turn['program']}." in terminal.text()
    assert KEY in asked["headers"]["authorization"]
    assert KEY not in arguments(server) and "Bearer" not in arguments(server)

    terminal.do("restart")
    until(lambda: terminal.info()["state"] == "idle", SLOW_START)
    terminal.undo(turn)
    terminal.type(second := script(Say("I remember.")))
    terminal.shows(second)
    terminal.type("\r")
    assert "I remember." in terminal.ended(2)["reply"]
    assert any(first in (body := json.dumps(r)) and second in body for r in model.requests)
    terminal.run(third := script(Say("Still here.")))
    sent = [body for body in map(json.dumps, list(model.requests)) if first in body]
    for prompt in (second, third):
        assert max(body.count("undid your changes") for body in sent if prompt in body) == 1
    assert any("undid your changes" in body and third not in body for body in sent)
    assert len(terminal.turns()) == 3


def test_a_start_that_fails_does_not_lose_the_conversation(server, model, script):
    terminal = Terminal.start(server.api, agent="codex-terminal")
    until(lambda: terminal.info()["state"] == "idle", SLOW_START)
    terminal.run(first := script(Say("Noted.")))
    sent = "".join(body for body in map(json.dumps, list(model.requests)) if first in body)
    assert "To hand people a chart" in sent and f"{terminal.id}/outbox" in sent
    config = server.home / ".codex/config.toml"
    sound = config.read_text()
    try:
        config.write_text("not TOML")
        terminal.do("restart")
        terminal.wait_for("failed")
    finally:
        config.write_text(sound)

    terminal.run(second := script(Say("I remember.")))

    assert any(first in (body := json.dumps(r)) and second in body for r in model.requests)


def test_codex_gives_an_mcp_server_its_variables_though_not_through_arguments(server):
    token, got = "a token 'for' $papers", server.home / "papers-got"
    command = ["sh", "-c", f'printf %s "$PAPERS_TOKEN" > {got}; exec cat > /dev/null']
    papers = {"command": command, "env": {"PAPERS_TOKEN": token}}
    Terminal.start(
        server.api, agent=define(server, "codex", "papers", mcp_servers={"papers": papers})
    )
    until(lambda: got.exists() and got.read_text() == token)
    assert "$papers" not in arguments(server)


@pytest.fixture
def own_rules(server):
    """The person's own settings for OpenCode."""
    rules = {"bash": {"*": "allow", "rm *": "deny"}, "edit": {"*.csv": "deny"}}
    agents = {"general": {"permission": {"bash": {"mv *": "deny"}}}}
    file = server.home / ".config/opencode/opencode.json"
    file.write_text(json.dumps({"permission": rules, "agent": agents}))
    yield
    file.unlink()


def test_opencode_as_a_chat_follows_the_mode_and_the_persons_rules(
    server, folder, script, own_rules
):
    (file := folder / "fit.py").write_text("rate = 1\n")
    (folder / ".opencode/plugins").mkdir(parents=True)
    plugin, ran = folder / ".opencode/plugins/own.js", server.home / "ran"
    plugin.write_text(f"await Bun.write('{ran}', '')")
    chat = server.api.start("opencode", cwd=folder.name)
    assert "Bun.write" in chat.request()["command"]
    chat.answer(chat.request(), "reject_once")
    assert "not trusted" in chat.wait_for("failed")["error"] and not ran.exists()
    shutil.rmtree(folder / ".opencode")
    chat.do("restart")
    until(lambda: chat.info()["state"] == "idle", SLOW_START)

    turn = chat.prompt(
        script(
            Edit(str(file), "rate = 1", "rate = 2"), Run("echo $((6 * 7)) | tee log"), Say("Fixed.")
        )
    )
    request = chat.request()  # By default it edits freely, and asks for the rest.
    assert (request["command"], file.read_text()) == ("echo $((6 * 7)) | tee log", "rate = 2\n")
    turn = chat.finish(turn)
    assert (turn["state"], turn["reply"]) == ("completed", "Fixed.")
    assert changes(turn) == {f"{folder.name}/fit.py": "modified", f"{folder.name}/log": "added"}
    assert [change["certainty"] for change in turn["changes"]] == ["exact", "exact"]
    assert [(t["kind"], t["status"]) for t in chat.tools()] == [
        (kind, "completed") for kind in ("read", "edit", "command")
    ]
    assert chat.tools()[-1]["output"].strip() == "42"
    assert (turn["model"], turn["program"]) == ("default", "OpenCode 1.19.5")

    chat.configure(permissions="ask")
    turn = chat.prompt(script(Edit(str(file), "rate = 2", "rate = 3")))
    assert "-rate = 2\n+rate = 3" in chat.request()["patches"][0]["diff"]
    assert chat.finish(turn, "reject_once")["changes"] == []

    def subagent(*steps):
        return Spawn(script(*steps))

    count, edit = Run("echo 1 >> count"), Edit(str(file), "rate = 2", "rate = 4")
    turn = chat.prompt(script(subagent(count, count, edit, Say("Helped.")), Say("All done.")))
    assert chat.request()["command"] == count.command
    chat.answer(chat.request(), "allow_always")
    assert "\n-rate = 2\n+rate = 4" in chat.request()["patches"][0]["diff"]
    chat.answer(chat.request())
    assert chat.finish(turn, answer=None)["reply"] == "All done."
    assert (file.read_text(), (folder / "count").read_text()) == ("rate = 4\n", "1\n1\n")
    row, *calls = chat.tools()[-5:]
    assert (row["kind"], row["title"], row["output"]) == ("agent", row["detail"], "Helped.")
    assert [(call["kind"], call["status"], call["parent"]) for call in calls] == [
        (kind, "completed", row["call"]) for kind in ("command", "command", "read", "edit")
    ]
    turn = chat.prompt(script(subagent(Run("touch never"))))
    chat.request()
    chat.do("interrupt")
    assert chat.finish(turn, answer=None)["state"] == "interrupted"

    chat.configure(permissions="auto")
    new, denied = Write(str(folder / "new.txt"), "x"), [Run("rm fit.py"), Write("data.csv", "x")]
    general = subagent(*denied, Run("mv fit.py gone"), Run("touch helped"))
    reader = {"description": "Only look", "prompt": script(new), "subagent_type": "explore"}
    helpers = [general, Call("task", reader)]
    turn = chat.run(script(*denied, *helpers, Run("touch allowed")), answer=None)
    assert changes(turn) == {f"{folder.name}/{name}": "added" for name in ("allowed", "helped")}

    chat.configure(permissions="read-only")
    for step in (new, count, subagent(count)):
        assert chat.run(script(step), answer=None)["changes"] == []
        assert chat.tools()[-1]["status"] == "declined"


def test_opencode_never_works_without_our_rules(server, folder, script, model):
    define(server, "opencode", "pure", driver="acp", command=[str(OPENCODE), "acp", "--pure"])
    assert "Remove `--pure`" in server.api.start("pure").run("Hello.")["error"]

    define(server, "opencode", "unnamed", driver="acp", command=["env", str(OPENCODE), "acp"])
    assert "is named `opencode`" in server.api.start("unnamed").run("Hello.")["error"]

    (wrapper := folder / "opencode").write_text(f'#!/bin/sh\nexec {OPENCODE} "$@" --pure\n')
    wrapper.chmod(0o755)
    hidden = [str(wrapper), "acp"]
    define(server, "opencode", "hidden", driver="acp", command=hidden, permissions="auto")
    chat = server.api.start("hidden", cwd=folder.name)
    until(lambda: chat.info()["state"] == "idle", SLOW_START)
    turn = chat.run(script(Say("Looked.")))
    assert (turn["error"], turn["reply"]) == (None, "Looked.")
    offered = {tool["function"]["name"] for r in model.requests for tool in r.get("tools", [])}
    assert "read" in offered and not offered & {"bash", "edit", "write", "webfetch", "task"}
