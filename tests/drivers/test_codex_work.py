"""The real Codex, driven as today's models drive it: scripts, sub-agents, goals and questions."""

import json
import subprocess
import sys

import pytest

from jupyter_agents.testing import Call, Edit, Fail, Propose, Run, Say, Spawn, Wait, Write
from tests.support import mcp_server, notebooks
from tests.support.client import changes
from tests.support.isolation import running
from tests.support.notebooks import use
from tests.support.waiting import until

READS = [
    "pwd",
    "ls -la",
    "git status --short",
    "git log --oneline -5",
    "rg --files",
    "cat README.md",
    "find . -maxdepth 2 -type f -not -path './.git/*' | sort | head -50",
    "sed -n '1,200p' fit.py",
    "nl -ba fit.py | sed -n '1,40p'",
    "rg -n 'def |import ' -g '*.py' .",
    "wc -l *.py data/*.csv",
    "head -n 5 data/a.csv && tail -n 2 data/a.csv",
    "cut -d, -f1 data/a.csv | sort | uniq -c",
    "awk -F, 'NR > 1 { n += $2 } END { print n }' data/a.csv",
    "du -sh data; stat data/a.csv",
    "grep -rn rate --include='*.py' . || true",
    "cat pyproject.toml 2>/dev/null || echo 'no pyproject'",
    "which python && python --version",
    "cd data && ls",
    "git blame fit.py",
    "git show --stat HEAD",
    "sed -n '/^def/,/return/p' fit.py",
    "git diff",
    "git diff --stat && git status",
]


def notices(chat):
    return [event["text"] for event in chat.events("notice")]


def test_a_turn_of_thirty_steps_asks_only_for_what_runs_or_writes(server, folder, script, model):
    (folder / "data").mkdir()
    (folder / "data/a.csv").write_text("site,n\na,1\nb,2\n")
    (folder / "README.md").write_text("Fits.\n")
    (folder / "fit.py").write_text("def fit():\n    rate = 1\n    return rate\n")
    commit = "git init && git add . && git -c user.name=A -c user.email=a@b.c commit -m First"
    subprocess.run(commit, shell=True, cwd=folder, check=True, capture_output=True)
    acts = [
        "sed -n 'w copy' fit.py",
        "sed '1e touch ran' fit.py",
        "rg --pre rm rate",
        "python fit.py",
    ]
    edits = [Edit("fit.py", "    rate = 1", "    rate = 2"), Write("NOTES.md", "Rate.\n")]
    chat = server.api.start("codex", cwd=folder.name)

    steps = [*map(Run, READS[:22]), *edits, *map(Run, acts + READS[22:])]
    turn = chat.run(script(*steps, Say("Done.")), answer="reject_once")

    assert len(steps) == len(chat.tools()) == 30
    assert [request["command"] for request in chat.events("request")] == acts
    assert [t["title"] for t in chat.tools() if t["status"] != "completed"] == acts
    assert {path for path in changes(turn) if ".git" not in path} == {
        f"{folder.name}/{name}" for name in ("fit.py", "NOTES.md")
    }
    called = {item["name"] for item in model.requests[-1]["input"] if "name" in item}
    assert called == {"exec"}
    assert turn["model"] == model.requests[-1]["model"] and turn["program"].startswith("Codex 0.")


@pytest.mark.parametrize("name", [None, "gpt-5.5"])  # Each has sub-agents of another kind.
def test_a_sub_agent_that_outlives_its_parent_works_inside_the_turn(server, folder, script, name):
    (folder / "data.csv").write_text("1\n")
    notebooks.write(folder / "a.ipynb", "rate = 1")
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto", model=name)
    edit = use("edit_cell", path="a.ipynb", cell="a", source="rate = 2")
    task = script(late := Wait(), Run("rm data.csv"), edit, Say("Tidied."))

    id = chat.prompt(script(Spawn(task), Say("Delegated.")))
    until(lambda: chat.turn(id)["reply"] == "Delegated." and late.reached.is_set())
    assert chat.info()["state"] == "working"
    late.release()
    turn = chat.finish(id)

    row, command, cell = chat.tools()
    assert (row["kind"], row["status"], row["output"]) == ("agent", "completed", "Tidied.")
    assert row["title"].lower().startswith("sub-agent: do job")
    assert (command["parent"], cell["status"], turn["reply"]) == (
        row["call"],
        "completed",
        "Delegated.",
    )
    assert chat.undo(turn) and (folder / "data.csv").exists()
    assert notebooks.sources(folder / "a.ipynb") == ["rate = 1"]


def test_interrupt_and_a_lower_mode_reach_a_sub_agent(server, folder, script):
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto")
    spawn = {"task_name": "helper", "message": script(Run("sleep 613"))}
    id = chat.prompt(script(Call("spawn_agent", spawn, "collaboration"), Say("Delegated.")))
    until(lambda: running(server, "sleep 613") and chat.turn(id)["reply"] and chat.tools()[1:])

    chat.do("interrupt")

    assert chat.finish(id)["state"] == "interrupted"
    assert [tool["status"] for tool in chat.tools()] == ["interrupted"] * 2
    until(lambda: not running(server, "sleep 613"))
    assert chat.info()["state"] == "idle"

    chat.configure(permissions="read-only")
    more = {"target": "helper", "message": script(Run("touch written"), Say("Tried."))}
    turn = chat.run(script(Call("followup_task", more, "collaboration"), Say("Again.")))
    assert (turn["state"], changes(turn)) == ("completed", {})
    assert [t.get("output") for t in chat.tools() if t["kind"] == "agent"] == [None, "Tried."]


@pytest.mark.parametrize("jobs", [[], [Run("sleep 617", background=True)]])
def test_lower_permissions_end_an_unfinished_script_but_no_job(server, folder, script, jobs):
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto")
    unfinished = """// @exec: {"yield_time_ms": 100}
        await tools.exec_command(
            {cmd: "touch began; until [ -e go ]; do sleep 0.1; done; touch went"});
        await tools.exec_command({cmd: "touch late"});"""
    id = chat.prompt(script(*jobs, Call("exec", unfinished), held := Wait(), Say("Left.")))
    until((folder / "began").exists)  # It needs an approval, which only a running turn gives.
    held.release()
    chat.finish(id)
    (folder / "go").touch()
    until((folder / "went").exists)

    chat.configure(permissions="read-only")
    turn = chat.run(script(Run("true"), Run("sleep 1; echo read"), Say("Looked.")))

    assert (turn["reply"], chat.tools()[-1]["output"].strip()) == ("Looked.", "read")
    assert not (folder / "late").exists() and bool(running(server, "sleep 617")) == bool(jobs)
    chat.do("stop")


def test_a_goal_works_only_inside_a_turn(server, folder, script, model):
    (folder / "old.csv").write_text("1\n")
    chat = server.api.start("codex", cwd=folder.name)
    chat.configure(permissions="auto")
    goal = script(first := Wait())
    id = chat.prompt(script(Call("create_goal", {"objective": goal}), Say("On it.")))
    until(first.reached.is_set)
    assert chat.info()["running"] == id

    chat.do("interrupt")
    assert chat.finish(id)["state"] == "interrupted"
    assert goal in notices(chat)[-2] and "The goal is paused" in notices(chat)[-1]

    # After a crash, the goal is still active in Codex's records.
    model.script(goal, second := Wait())
    id = chat.prompt("/goal resume")
    until(second.reached.is_set)
    for process in server.descendants(
        lambda p: "app-server" in p.cmdline() and (p.name(), p.cwd()) == ("codex", str(folder))
    ):
        process.kill()
    assert chat.finish(id)["state"] == "failed"
    model.script(goal, Run("rm old.csv"), Call("update_goal", {"status": "complete"}), Say("Gone."))
    assert changes(chat.run(script(Say("Hello.")))) == {} and (folder / "old.csv").exists()

    turn = chat.run("/goal resume")
    assert changes(turn) == {f"{folder.name}/old.csv": "deleted"}
    assert notices(chat)[-1] == "The goal is reached."


def test_an_approval_waits_without_the_model_being_asked_again(server, folder, script, model):
    notebooks.write(folder / "a.ipynb", "rate = 1")
    home = server.folder / folder.name
    home.mkdir()
    hasty = "features.code_mode.default_exec_yield_time_ms = 2000\n"  # for 30 seconds
    settings = (server.home / ".codex/config.toml").read_text()
    (home / "config.toml").write_text(f"{hasty}developer_instructions = 'Be kind.'\n{settings}")
    keys = {"env": {"CODEX_HOME": str(home)}, "instructions": "Be brief.", "permissions": "ask"}
    chat = server.api.start(server.define("hasty", driver="codex", **keys), cwd=folder.name)
    edit = use("edit_cell", path="a.ipynb", cell="a", source="rate = 2")
    id = chat.prompt(prompt := script(edit, Run("touch ran"), Say("Done.")))

    def requests():
        return [body for body in map(json.dumps, list(model.requests)) if prompt in body]

    for asked in (1, 2):
        request = chat.request()
        with pytest.raises(AssertionError):
            until(lambda: len(requests()) > asked, timeout=3)  # noqa: B023
        chat.answer(request)

    assert chat.finish(id)["state"] == "completed"
    assert "Be kind.\\n\\nBe brief." in requests()[0]


def test_planning_and_questions(server, folder, script, model):
    papers = {"command": [sys.executable, mcp_server.__file__, "ask"]}
    name = server.define("asking", driver="codex", mcp_servers={"papers": papers})
    chat = server.api.start(name, cwd=folder.name)
    chat.configure(planning=True, model="gpt-5.5")
    model.script("The plan is approved", Write("done.md", "Yes\n"), Say("Carried out."))

    id = chat.prompt(script(Run("touch early"), Propose("# Steps\n1. Write")))
    assert chat.request()["plan"].strip() == "# Steps\n1. Write"
    assert "Plan Mode" in json.dumps(model.requests[0]["input"])
    assert "web_search" in [tool["type"] for tool in model.requests[0]["tools"]]
    assert changes(chat.finish(id)) == {f"{folder.name}/done.md": "added"}

    chat.configure(model=None)
    question = {"questions": [{"title": "Which colour?", "options": ["Teal", "Red"]}]}
    model.script("> Which colour?\n\nTeal", Say("Teal it is."))
    id = chat.prompt(script(Call("request_user_input_async", question), Say("Meanwhile.")))
    until(lambda: chat.turn(id)["reply"] == "Meanwhile.")
    assert chat.finish(id, "allow_choice")["reply"].endswith("Teal it is.")

    id = chat.prompt(script(Call("ask", {}, "papers"), Say("Asked.")))
    chat.answer(chat.request())  # Codex's own approval of the call
    chat.answer(chat.request(), "allow_text", text="1987")
    chat.finish(id)
    assert json.loads(chat.tools()[-1]["output"])["content"] == {"year": 1987}


def test_a_rate_limit_is_waited_out_and_the_wait_can_be_stopped(server, script, model):
    def waits():
        return [event["retry_in"] for event in chat.events("notice") if "retry_in" in event]

    chat = server.api.start("codex")
    id = chat.prompt(prompt := script(Fail(429, "Slow down")))
    assert (so_far := until(waits)) == [2, 4, 8, 16][: len(so_far)]
    model.script(prompt, Say("At last."))

    assert chat.finish(id)["reply"] == "At last."
    assert json.dumps(model.requests[-1]["input"]).count(prompt) == 1

    before, id = len(waits()), chat.prompt(script(Fail(429, "Slow down")))
    until(lambda: len(waits()) > before)
    chat.do("interrupt")
    assert chat.finish(id)["state"] == "interrupted" and chat.info()["state"] == "idle"
