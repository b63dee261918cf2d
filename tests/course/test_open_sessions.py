"""A change of policy holds for sessions that are already open."""

import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from jupyter_agents.testing import Fail, Run, Say, Write
from tests.support.course import Site
from tests.support.jobs import waiting_command
from tests.support.notebooks import Hands
from tests.support.server import KEY, Server
from tests.support.tasks import cancel, ended, start_task, state_of
from tests.support.waiting import until


@pytest.fixture(scope="module")
def class_server(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("class")
    site = Site(folder / "site")
    server = Server(folder, model, env=site.env)
    server.define_fake()
    server.site = site
    yield server.start()
    server.stop()


@pytest.fixture
def server(class_server):
    yield class_server
    class_server.site.set()
    while left := class_server.api.get("sessions")["sessions"]:  # Tasks go with their parents.
        class_server.api.call("delete", f"sessions/{left[0]['id']}")
    assert "Traceback" not in (log := class_server.log.read_text()), log


def refusal(client, route, method="post", **body):
    reply = client.request(method, route, json=body)
    return reply.status_code, reply.json().get("message", "")


def notices(chat):
    return " ".join(event["text"] for event in chat.events("notice"))


def sent_with(model, turn):
    return next(text for text in map(json.dumps, list(model.requests)) if turn["prompt"] in text)


def test_the_off_switch_stops_turns_queues_tasks_and_terminals(server):
    api, site = server.api, server.site
    chat, shell = api.start("fake"), api.start("command", command=["bash", "--norc"])
    running = chat.prompt("sh('echo half > half.txt'); cancelled.wait()")
    queued = chat.prompt("sh('touch never.txt')")
    until((server.root / "half.txt").exists)
    shell.wait_for("idle")
    (parent := api.start("fake")).wait_for("idle")
    task = start_task(parent, "say('on'); cancelled.wait()")
    until(lambda: task.events("text"))

    assert api.get("usage")["at_work"]  # So `usage --start` would leave the server running.
    site.set(enabled=False, message="Back at noon.")

    assert "Back at noon." in chat.finish(queued)["error"]
    assert chat.turn(running)["state"] == "interrupted" and "Back at noon." in notices(chat)
    shell.wait_for("stopped")
    assert ended(parent, task)["state"] != "completed" and "Back at noon." in notices(task)
    assert refusal(api, f"{parent.path}/tasks", text="say('more')")[0] == 403
    for route, body in {
        "sessions": {"agent": "fake"},
        f"{chat.path}/prompts": {"text": "Hello"},
        f"{chat.path}/fork": {},
    }.items():
        assert refusal(api, route, **body) == (403, api.get("policy")["off"])
    assert refusal(api, f"{shell.path}/input", data="touch never.txt\r")[0] == 409
    assert parent.wait_for("stopped") and parent.do("warm")["state"] == "stopped"
    shell.do("restart")
    assert "switched off" in shell.wait_for("failed")["error"]
    assert not any(each["launchable"] for each in api.get("definitions")["definitions"])
    assert chat.undo({"id": running}, paths=["half.txt"])["applied"] == ["half.txt"]

    site.set()
    assert chat.run("say('back')")["reply"] == "back"
    assert not (server.root / "never.txt").exists()
    # The refused prompt is in the hand-in, but is no use of an agent.
    page = api.request("get", f"{chat.path}/hand-in").text
    uses = re.findall(r'class="fact">.*<td>(\d+)<td>', page)
    assert "never.txt" in page and sum(map(int, uses)) == 2


def test_a_hand_in_has_the_instructions_of_each_turn_and_counts_deleted_sessions(server):
    chat, deleted = server.api.start("fake"), server.api.start("fake")

    def told():
        page = server.api.request("get", f"{chat.path}/hand-in").text
        found = re.findall(r"instructions to the agent(.*)</h3><\w+>([^<\n]*)", page)
        return [re.sub("<.*?>", "", f"{when}: {what}").strip() for when, what in found], page

    chat.run("say('Solved.')")
    deleted.run("sh('echo 42 > answer.txt')")
    server.api.call("delete", deleted.path)
    server.site.set(instructions="Never solve.")
    until(lambda: server.api.get("policy")["instructions"])
    assert told()[0] == [] and "Deleted sessions that changed files" in told()[1]

    chat.run("say('Think.')")
    chat.run("say('Think again.')")
    server.site.set()
    chat.run("say('Solved again.')")
    assert told()[0] == [
        "before turn 2: None.",
        "from this turn on: Never solve.",
        "from this turn on: None.",
    ]


def test_narrower_rules_reach_a_running_agent(server):
    api, site = server.api, server.site
    chat = api.start("fake")
    chat.configure(permissions="auto")
    running, queued = chat.prompt("say('on'); cancelled.wait()"), chat.prompt("say(ask())")
    until(lambda: chat.turn(running)["reply"])

    site.set(max_permissions="ask", environment="project")

    assert chat.finish(queued, "reject_once")["reply"] == "no"
    assert chat.turn(running)["state"] == "interrupted" and "“Ask first”" in notices(chat)
    assert api.get("policy")["permissions"] == ["read-only", "ask"]
    assert refusal(api, chat.path, "patch", permissions="edit")[0] == 403
    assert refusal(api, "sessions", agent="fake", environment="sandbox")[0] == 403
    assert api.request("get", "definitions", params={"environment": "sandbox"}).status_code == 403
    assert [each["name"] for each in api.get("environments")["environments"]] == ["project"]

    shutil.copy(server.home / ".jupyter/agents/fake.toml", site.folder / "agents/tutor.toml")
    site.set(own_definitions=False, max_runtimes=1)
    chat.wait_for("stopped")
    assert refusal(api, "sessions", agent="command", command=["sh"])[0] == 403
    (resting := api.start("tutor")).wait_for("idle")
    (first := api.start("tutor")).wait_for("idle")
    assert resting.wait_for("stopped") and resting.do("warm")["state"] == "stopped"
    first.prompt("say('on'); cancelled.wait()")
    until(lambda: first.events("text"))
    assert "limit" in api.start("tutor").wait_for("failed")["error"]


def test_daily_limits_hold_and_usage_outlives_its_session(server):
    api, site = server.api, server.site
    chat, shell = api.start("fake"), api.start("command", command=["bash", "--norc"])
    shell.wait_for("idle")
    site.set(turns_per_day=api.get("policy")["today"]["turns"] + 2)

    assert chat.run("os._exit(1)")["state"] == "failed"  # It got no answer, so it is given back.
    first, second = chat.prompt("say(ask())"), chat.prompt("say('two')")
    chat.request()
    status, message = refusal(api, f"{chat.path}/prompts", text="three")
    assert status == 429 and "queued prompts" in message and "midnight" in message
    assert [chat.finish(turn)["reply"] for turn in (first, second)] == ["yes", "two"]

    api.call("delete", chat.path)
    shell.do("input", data="touch typed.txt\r")
    (typed,) = until(
        lambda: [t for t in api.get(f"{shell.path}/turns")["turns"] if t["state"] == "failed"]
    )
    assert typed["error"] == api.get("policy")["exhausted"]
    assert not (server.root / "typed.txt").exists()
    # Without a Hub a new name is free, so it brings no new allowance.
    assert refusal(server.client("Newcomer"), f"{shell.path}/prompts", text="ls")[0] == 429
    assert api.request("get", "usage", params={"since": "Monday"}).status_code == 400


def test_a_refused_resume_replaces_nothing_and_a_new_day_renews_the_allowance(server):
    api, site = server.api, server.site
    chat = api.start("fake")
    cancel(chat, cancelled := start_task(chat, "cancelled.wait()"))
    running = start_task(chat, "say('on'); cancelled.wait()")
    until(lambda: running.events("text"))
    today = api.get("policy")["today"]["turns"]
    site.set(turns_per_day=today)

    resume = f"{chat.path}/tasks/{cancelled.id}/resume"
    assert refusal(api, resume, when_busy="replace")[0] == 429
    assert state_of(running) == "running"

    site.set(turns_per_day=today, timezone=site.elsewhen)
    assert chat.run("say('again')")["reply"] == "again"
    assert api.get("policy")["today"]["turns"] == 1
    assert len({row["day"] for row in api.get("usage")["usage"]}) == 2


def test_a_newly_required_sandbox_takes_in_open_sessions_and_their_tasks(server):
    api, outside = server.api, server.folder / "outside.txt"
    writing = f"sh('echo written >> {outside}; true'); say('tried')"
    chat, parent = api.start("fake"), api.start("fake")
    chat.run(writing)
    parent.do("stop")

    server.site.set(environment="sandbox")

    assert chat.run(writing)["reply"] == "tried" and "`sandbox`" in notices(chat)
    assert ended(parent, start_task(parent, writing))["result"] == "tried"
    assert outside.read_text() == "written\n"


def test_claude_code_gets_the_sites_provider_instructions_and_highest_mode(server, model, script):
    server.define("claude", driver="claude", provider=False, permissions="auto")
    provider = {"base_url": model.url, "api_key_env": "MODEL_KEY"}
    server.site.set(provider=provider, instructions="Tutor: only hints.", max_permissions="ask")
    chat, before = server.api.start("claude"), server.api.get("policy")["today"]["tokens"]

    turn = chat.run(script(Write("solution.txt", "A\n"), Say("Done.")), "reject_once")

    assert "Tutor: only hints." in sent_with(model, turn) and chat.events("answer")
    assert not (server.root / "solution.txt").exists()
    assert server.api.get("policy")["today"]["tokens"] > before


def test_a_real_agent_gets_the_sites_provider_and_instructions_and_stops_at_its_tokens(
    server, model, script
):
    api, site, trail = server.api, server.site, server.folder / "audit.jsonl"
    server.define("codex", driver="codex", provider=False, permissions="auto")
    provider = {"base_url": model.url, "api_key_env": "MODEL_KEY"}
    rules = {"provider": provider, "audit_log": str(trail)}
    site.set(provider=provider | {"api_key_env": "NEVER_ISSUED"})
    listed = next(d for d in api.get("definitions")["definitions"] if d["name"] == "codex")
    assert "Stop your server and start it again" in listed["reason"] and not listed["sign_in"]
    assert api.get("credentials")["endpoints"]  # A key that was handed out can still be added.
    site.set(**rules, instructions="Tutor: explain, never solve.")
    chat, before = api.start("codex"), api.get("policy")["today"]["tokens"]
    first = chat.run(script(Write("a.txt", "A\n"), Run(f"echo {KEY}"), Say("Done.")))
    assert "Tutor: explain, never solve." in sent_with(model, first)
    broke = chat.run(script(Fail(400, "ExceededBudget: User=ada over budget. Spend=5.1")))
    assert "Your budget at" in broke["error"]

    spent = api.get("policy")["today"]["tokens"]
    site.set(**rules, instructions="Answer in French.", tokens_per_day=spent + 1)
    cut = chat.run(script(Run("true"), Run("true"), Run("sleep 600"), Say("Never.")))
    assert "Answer in French." in sent_with(model, cut)
    assert spent > before and cut["state"] == "interrupted" and "tokens is used up" in notices(chat)
    api.request("post", f"{chat.path}/attachments", params={"name": "a.csv"}, content=b"1")
    api.http.post(
        "api/events",
        json={
            "schema_id": "urn:jupyter-agents:policy:v1",
            "version": "1",
            "data": {"server": "forged", "rules": {}},
        },
    ).raise_for_status()
    assert refusal(api, f"{chat.path}/prompts", text="More")[0] == 429

    text = until(
        lambda: '"status": 429' in (text := trail.read_text()) and text.endswith("\n") and text
    )
    events = [json.loads(line) for line in text.splitlines()]

    def of(kind):
        return [event for event in events if event["__schema__"].split(":")[2] == kind]

    me = api.get("status")["user"]["username"]
    last = next(e for e in of("turn") if (e["turn"], e["state"]) == (first["id"], "completed"))
    assert (last["user"], last["changes"], last["tokens"]) == (me, 1, spent - before)
    assert any(event["title"].startswith("echo") for event in of("tool"))
    assert (of("action")[-1]["user"], of("action")[-1]["route"]) == (me, f"{chat.path}/prompts")
    assert (of("action")[-2]["route"], of("action")[-2]["status"]) == (
        f"{chat.path}/attachments",
        201,
    )
    assert all(datetime.fromisoformat(event["__timestamp__"]) for event in events)
    assert KEY not in text and first["prompt"] not in text and "forged" not in text


def test_a_site_switches_the_browser_off(server):
    tools = Hands(server, Path())
    assert "No page is open" in tools.refused("browser_read")
    server.site.set(browser=False)
    until(lambda: "switched the browser off" in tools.refused("browser_read"))
    listed = tools.post(json={"jsonrpc": "2.0", "id": "list", "method": "tools/list"}).text
    assert "publish_file" in listed and "browser_open" not in listed


def test_a_job_wakes_nobody_past_the_limit_and_its_result_waits(server, script, model):
    chat = server.api.start(server.define("codex", driver="codex"))
    chat.run(script(Run(waiting_command(server.root), background=True), Say("Started.")))
    server.site.set(turns_per_day=server.api.get("policy")["today"]["turns"])

    (server.root / "go").touch()

    until(lambda: "will hear of it with the next prompt" in notices(chat))
    assert len(server.api.get(f"{chat.path}/turns")["turns"]) == 1
    server.site.set()
    assert "<job-result>" in sent_with(model, chat.run(script(Say("It has ended."))))
    (server.root / "go").unlink()
