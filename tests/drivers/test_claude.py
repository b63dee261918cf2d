"""The real Claude Code, with sub-agents, plans and a person's own settings."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

from jupyter_agents.testing import Call, Fail, Propose, Run, Say, Spawn, Wait, Write
from tests.support.accounts import paid_with
from tests.support.client import changes
from tests.support.jobs import pid_of, waiting_command
from tests.support.notebooks import use
from tests.support.waiting import alive, until

FORM_SERVER = Path(__file__).parents[1] / "support/form_server.py"


@pytest.fixture
def with_settings(server, folder, tmp_path):
    """Starts a chat for a person who has these settings."""

    def start(settings, **keys):
        (tmp_path / "settings.json").write_text(json.dumps(settings))
        env = {"CLAUDE_CONFIG_DIR": str(tmp_path)}
        return server.api.start(
            server.define("own", driver="claude", env=env, **keys), cwd=folder.name
        )

    return start


def test_a_sub_agent_that_outlasts_its_parents_reply_stays_in_the_turn(server, folder, script):
    server.model.script("<task-notification>", Say("It reported."))
    chat, here = server.api.start("claude", cwd=folder.name), folder.name
    work = (held := Wait(), Write("a.md", "A\n"), use("create_notebook", path="b.ipynb"))
    turn = chat.prompt(script(Spawn(script(*work, Say("Both made."))), Say("Delegated.")))
    until(lambda: chat.events("usage"))  # The parent has its result.
    assert (chat.info()["state"], chat.tools()[0]["status"]) == ("working", "running")

    held.release()
    turn = chat.finish(turn)

    assert (turn["state"], turn["reply"]) == ("completed", "Delegated.\n\nIt reported.")
    assert changes(turn) == {f"{here}/a.md": "added", f"{here}/b.ipynb": "added"}
    row, write, notebook = chat.tools()
    assert (row["kind"], row["status"], row["output"]) == ("agent", "completed", "Both made.")
    assert (write["parent"], notebook["status"]) == (row["call"], "completed")

    turn = chat.prompt(script(Spawn(script(Run(waiting_command(folder)))), Say("Delegated.")))
    chat.answer(chat.request())
    command = pid_of(folder)
    chat.do("interrupt")
    assert (chat.turn(turn)["state"], chat.info()["state"]) == ("interrupted", "idle")
    assert [tool["status"] for tool in chat.tools()[3:]] == ["interrupted"] * 2
    until(lambda: not alive(command))


def test_a_sub_agent_that_its_job_wakes_gets_a_turn_which_can_be_interrupted(
    server, folder, script
):
    chat = server.api.start("claude", cwd=folder.name)
    job = Run(waiting_command(folder), background=True)
    chat.run(script(Spawn(script(job, Say("Started."))), Say("Delegated.")))
    server.model.script("<task-notification>", Write("report.md", "Done.\n"), held := Wait())

    (folder / "go").touch()
    assert held.reached.wait(60)
    turn = chat.info()["running"]
    assert chat.do("interrupt")["state"] == "idle"

    rows = {e["call"]: e for e in chat.events("tool") if e["turn"] == turn}.values()
    assert [(r["kind"], r["status"]) for r in rows] == [
        ("agent", "interrupted"),
        ("edit", "completed"),
    ]
    assert f"{folder.name}/report.md" in chat.undo(chat.turn(turn))["applied"]


def test_nothing_changes_until_a_plan_is_approved(with_settings, folder, model, script):
    chat = with_settings({})
    chat.configure(planning=True)
    early = Write("early.md", "x\n"), Run("touch early.txt")
    turn = chat.prompt(script(*early, Propose("# One"), Propose("# Two"), Say("Never.")))

    assert chat.request()["plan"] == "# One"
    chat.answer(chat.request(), "allow_text", text="Use two steps.")
    assert chat.request()["plan"] == "# Two" and "Use two steps." in json.dumps(model.requests[-1])
    turn = chat.finish(turn, "reject_once")
    assert (turn["state"], turn["reply"], os.listdir(folder)) == ("completed", "", [])
    assert chat.info()["settings"]["planning"]

    turn = chat.run(script(Propose("# Three"), Write("a.md", "A\n")))
    assert changes(turn) == {f"{folder.name}/a.md": "added"}
    assert not chat.info()["settings"]["planning"]

    # The model may also choose to plan, and the picker follows.
    turn = chat.run(script(Call("EnterPlanMode", {}), Propose("# Four")), "reject_once")
    assert chat.info()["settings"]["planning"]
    chat.configure(planning=False)
    assert changes(chat.run(script(Write("b.md", "B\n")))) == {f"{folder.name}/b.md": "added"}
    assert [request["plan"][2:] for request in chat.events("request")] == [
        "One",
        "Two",
        "Three",
        "Four",
    ]
    assert [tool["status"] for tool in chat.tools()] == ["declined"] * 2 + ["completed"] * 2
    assert "# Three" in chat.client.request("get", f"{chat.path}/export").text


def test_a_persons_own_model_hooks_and_folder_for_plans_hold(with_settings, folder, model, script):
    check = {"type": "command", "command": "! grep -q patient || { echo No names >&2; exit 2; }"}
    hooks = {"UserPromptSubmit": [{"hooks": [check]}]}
    chat = with_settings({"model": "sonnet", "hooks": hooks, "plansDirectory": "plans"})

    def family(picked):
        chat.configure(model=picked)
        turn = chat.run(script(Say("Yes.")))
        assert turn["model"] == model.requests[-1]["model"]
        assert turn["program"].startswith("Claude Code 2.")
        return turn["model"].split("-")[1]

    assert [family(name) for name in (None, "haiku", None, "haiku")] == ["sonnet", "haiku"] * 2
    chat.do("stop")
    assert family(None) == "sonnet"
    offered = {each["id"]: each["default"] for each in chat.info()["models"]}
    assert offered["sonnet"] and "default" not in offered

    blocked = chat.run("Look up this patient.")
    assert (blocked["state"], blocked["model"]) == ("failed", None)
    assert "A hook kept the prompt" in blocked["error"] and "No names" in blocked["error"]

    chat.configure(planning=True)
    chat.run(script(Propose("# Mine")))
    assert [file.read_text() for file in (folder / "plans").iterdir()] == ["# Mine"]


def test_a_search_needs_no_approval_and_a_servers_form_is_asked(with_settings, script):
    servers = {"lab": {"command": [sys.executable, "-I", "-S", str(FORM_SERVER)]}}
    chat = with_settings({}, mcp_servers=servers, permissions="read-only")
    fetch = Call("WebFetch", {"url": "https://example.invalid", "prompt": "Read it."})
    chat.run(script(Call("WebSearch", {"query": "cats"}), fetch), answer=None)
    assert [tool["status"] for tool in chat.tools()] == ["completed", "declined"]

    chat.configure(permissions="edit")
    turn = chat.prompt(script(Call("book", {}, "lab")))
    chat.answer(chat.request())
    assert "lab asks: Book the microscope" in chat.request()["detail"]
    chat.answer(chat.request(), "allow_text", text="nine")
    assert "a whole number, at most 8" in chat.request()["detail"]
    chat.answer(chat.request(), "allow_text", text="3")
    chat.answer(chat.request(), "allow_choice")
    chat.finish(turn, "reject_once")
    answered = {"action": "accept", "content": {"hours": 3, "room": "b1"}}
    assert json.loads(chat.tools()[-1]["output"]) == answered

    turn = chat.prompt(script(Call("book", {}, "lab")))
    chat.answer(chat.request())
    chat.request()
    assert chat.do("interrupt")["state"] == "idle"


def test_a_rate_limit_is_waited_out_and_a_wrong_key_is_not(server, model, script):
    chat = server.api.start("claude")
    assert "refused the credential" in chat.run(script(Fail(401, "Invalid key")))["error"]
    assert not chat.events("notice")

    turn = chat.prompt(prompt := script(Fail(429, "Slow down")))
    waits = until(lambda: len(notices := chat.events("notice")) >= 4 and notices)
    model.script(prompt, Say("At last."))

    assert "rate limit" in waits[0]["text"] and 0 < waits[0]["retry_in"] < waits[3]["retry_in"]
    assert chat.finish(turn)["reply"] == "At last."


def test_a_sandboxed_agent_and_the_real_sign_in_follow_each_other(
    server, folder, model, script, tmp_path
):
    file = tmp_path / ".credentials.json"

    def renew(token):
        """As Claude Code does outside: by a rename."""
        valid = {"expiresAt": int(time.time() + 86400) * 1000, "scopes": ["user:inference"]}
        (tmp_path / "new").write_text(
            json.dumps({"claudeAiOauth": {"accessToken": token, **valid}})
        )
        (tmp_path / "new").replace(file)

    def token():
        chat.run(prompt := script(Say("Yes.")))
        return paid_with(model, prompt)

    renew("dummy-one")
    # Should the program reach for the network, the scripted model refuses to be its proxy.
    env = dict.fromkeys(("HTTPS_PROXY", "ANTHROPIC_BASE_URL"), model.url.removesuffix("/v1"))
    env["CLAUDE_CONFIG_DIR"] = str(tmp_path)
    name = server.define("boxed", provider=False, driver="claude", env=env, environment="sandbox")
    chat = server.api.start(name, cwd=folder.name)
    assert token() == "dummy-one"
    chat.configure(planning=True)  # Its draft lies in another home there.
    chat.run(script(Propose("# Boxed")))
    assert chat.events("request")[0]["plan"] == "# Boxed"

    renew("dummy-two")
    until(lambda: token() == "dummy-two")

    (folder / "renew.sh").write_text(
        'f=~/.claude/.credentials.json; new=$(sed s/-two/-three/ "$f"); echo "$new" >"$f"\n'
    )
    chat.run(script(Run("sh renew.sh")))
    chat.do("stop")
    until(lambda: "dummy-three" in file.read_text())
