"""A change of policy holds for sessions that are already open."""

import json
import shutil

import pytest

from jupyter_agents.testing import Run, Say, Write
from tests.support.course import Site
from tests.support.server import KEY, Server
from tests.support.tasks import ended, start_task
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
    parent = api.start("fake")
    task = start_task(parent, "say('on'); cancelled.wait()")
    until(lambda: task.events("text"))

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
    shell.do("restart")
    assert "switched off" in shell.wait_for("failed")["error"]
    assert not any(each["launchable"] for each in api.get("definitions")["definitions"])
    assert chat.undo({"id": running}, paths=["half.txt"])["applied"] == ["half.txt"]

    site.set()
    assert chat.run("say('back')")["reply"] == "back"
    assert not (server.root / "never.txt").exists()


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
    assert [each["name"] for each in api.get("environments")["environments"]] == ["project"]

    shutil.copy(server.home / ".jupyter/agents/fake.toml", site.folder / "agents/tutor.toml")
    site.set(own_definitions=False, max_runtimes=1)
    chat.wait_for("stopped")
    assert refusal(api, "sessions", agent="command", command=["sh"])[0] == 403
    first = api.start("tutor")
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


def test_a_real_agent_gets_the_sites_provider_and_instructions_and_stops_at_its_tokens(
    server, model, script
):
    api, site, trail = server.api, server.site, server.folder / "audit.jsonl"
    server.define("codex", driver="codex", provider=False, permissions="auto")
    provider = {"base_url": model.url, "api_key_env": "MODEL_KEY"}
    rules = {"provider": provider, "audit_log": str(trail)}
    site.set(**rules, instructions="Tutor: explain, never solve.")
    chat = api.start("codex")
    first = chat.run(script(Write("a.txt", "A\n"), Run(f"echo {KEY}"), Say("Done.")))
    assert "Tutor: explain, never solve." in sent_with(model, first)

    spent = api.get("policy")["today"]["tokens"]
    site.set(**rules, instructions="Answer in French.", tokens_per_day=spent + 1)
    cut = chat.run(script(Run("true"), Run("true"), Run("sleep 600"), Say("Never.")))
    assert "Answer in French." in sent_with(model, cut)
    assert spent and cut["state"] == "interrupted" and "tokens is used up" in notices(chat)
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
    assert (last["user"], last["changes"], last["tokens"]) == (me, 1, spent)
    assert any(event["title"].startswith("echo") for event in of("tool"))
    assert (of("action")[-1]["user"], of("action")[-1]["route"]) == (me, f"{chat.path}/prompts")
    assert KEY not in text and first["prompt"] not in text and "forged" not in text
