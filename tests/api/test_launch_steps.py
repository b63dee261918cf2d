"""A launch step by step: its logs, its stalls, and ending it early."""

import asyncio
import sys

from jupyter_agents.agents import progress
from jupyter_agents.sessions.runtime.launch_steps import LOG_KEPT, LaunchSteps
from jupyter_agents.sessions.transcript.masking import Mask
from tests.support.server import FAKE_AGENT, KEY
from tests.support.waiting import until


def steps(chat):
    return {step["name"]: step for step in chat.client.get(f"{chat.path}/launch")["steps"]}


def gated(server, gate):
    """An agent that says it is loading, and starts once the file `gate` exists."""
    script = 'echo "Loading with $MODEL_KEY" >&2; until [ -e "$0" ]; do sleep 0.02; done; exec "$@"'
    command = ["sh", "-c", script, str(gate), sys.executable, "-I", "-S", str(FAKE_AGENT)]
    chat = server.api.start(server.define("gated", provider=False, driver="acp", command=command))
    until(lambda: any("Loading" in step["log"] for step in chat.info()["launch"]))
    return chat


def test_a_launch_shows_its_running_step_and_log_then_its_times(server, tmp_path):
    chat = gated(server, tmp_path / "gate")

    running = chat.info()["launch"][-1]
    assert (running["name"], running["status"], running["seconds"]) == ("process", "running", None)
    assert running["log"] == "Loading with [hidden]"
    (tmp_path / "gate").touch()
    chat.wait_for("idle")

    done = steps(chat)
    assert list(done)[-3:] == ["process", "mcp", "ready"]
    assert all(step["status"] == "completed" and step["seconds"] >= 0 for step in done.values())
    assert [event["steps"] for event in chat.events("launch")] == [list(done.values())]
    assert KEY not in str(chat.events())


def test_a_failed_launch_ends_at_the_step_that_failed(server):
    missing = server.api.start(server.define("gone", driver="acp", command=["not-installed"]))
    command = [sys.executable, "-c", "raise SystemExit('No licence file')"]
    dying = server.api.start(server.define("dying", driver="codex", command=command))

    last = missing.wait_for("failed")["launch"][-1]
    assert (last["name"], last["status"]) == ("definition", "failed")
    last = dying.wait_for("failed")["launch"][-1]
    assert (last["name"], last["status"], last["log"]) == ("process", "failed", "No licence file")


def test_a_launch_that_fails_early_still_masks_keys_in_prompts_titles_and_exports(server):
    in_address = "dummy-key-in-an-address"
    servers = {"tickets": {"url": f"{server.model.url}/mcp?apiKey={in_address}"}}
    name = server.define("gone", driver="acp", command=["not-installed"], mcp_servers=servers)
    chat = server.api.start(name)

    assert chat.run(f"{KEY} {in_address}")["prompt"] == "[hidden] [hidden]"

    whole = chat.client.request("get", f"{chat.path}/export", params={"format": "json"}).text
    assert KEY not in whole and in_address not in whole


def test_a_key_is_masked_in_the_queue_and_in_what_a_prompt_points_at(server, tmp_path):
    chat = gated(server, tmp_path / "gate")
    selection = {"kind": "selection", "path": "settings.py", "text": f"key = {KEY}"}

    turn = chat.do("prompts", text=f"Use {KEY}", context=[selection])["turn"]

    assert [queued["text"] for queued in chat.info()["queue"]] == ["Use [hidden]"]
    assert chat.turn(turn)["context"][0]["text"] == "key = [hidden]"


def test_interrupt_while_starting_ends_the_first_prompt_and_then_the_launch(server, tmp_path):
    chat = gated(server, tmp_path / "gate")
    first, second = chat.prompt("say('first')"), chat.prompt("say('second')")

    assert chat.do("interrupt")["state"] == "starting"
    assert [chat.turn(turn)["state"] for turn in (first, second)] == ["interrupted", "queued"]
    ended = chat.do("interrupt")

    assert (ended["state"], ended["launch"][-1]["status"]) == ("stopped", "cancelled")
    assert chat.turn(second)["state"] == "interrupted"
    assert [event["text"] for event in chat.events("prompt")] == ["say('first')", "say('second')"]
    (tmp_path / "gate").touch()
    assert chat.run("say('third')")["reply"] == "third"
    assert "".join(event["text"] for event in chat.events("text")) == "third"


async def test_a_silent_step_gives_its_usual_cause_until_it_speaks(monkeypatch):
    usual = progress.STEPS["image"]._replace(patience=0)
    monkeypatch.setitem(progress.STEPS, "image", usual)
    changed = asyncio.Event()
    launch = LaunchSteps(changed.set, Mask([KEY]))

    await asyncio.to_thread(launch.step, "image")
    while not launch.brief()[0].stall:
        changed.clear()
        await changed.wait()
    assert launch.brief()[0].stall == usual.cause

    for piece in ("x" * LOG_KEPT, f"\r\n\x1b[1mStep 2\x1b[0m {KEY[:9]}", f"{KEY[9:]}\n"):
        launch.log(piece)
    assert (launch.brief()[0].stall, launch.brief()[0].log) == (None, "Step 2 [hidden]")
    assert len(launch.end("cancelled").steps[0].log) <= LOG_KEPT


def test_warming_starts_a_stopped_agent_but_runs_no_waiting_prompt(server, tmp_path):
    chat = gated(server, tmp_path / "gate")
    waiting = chat.prompt("say('waiting')")
    chat.do("stop")
    (tmp_path / "gate").touch()

    assert chat.do("warm")["state"] == "stopped"
    server.api.call("delete", f"{chat.path}/turns/{waiting}")
    updated = chat.do("warm")["updated"]

    assert chat.wait_for("idle")["updated"] == updated  # Looking at it does not reorder the list.
    assert chat.do("warm")["state"] == "idle" and len(chat.events("launch")) == 2


def test_warming_leaves_no_failed_launch_and_makes_no_copy(server, folder):
    (gone := folder / "gone").mkdir()
    homeless = server.api.start("fake", cwd=f"{folder.name}/gone")
    uninstalled = server.api.start(server.define_fake("fleeting"))
    copied = server.api.start("fake", cwd=folder.name, environment="disposable-sandbox")
    for chat in (homeless, uninstalled, copied):
        chat.wait_for("idle")
        chat.do("stop")
    gone.rmdir()
    server.define("fleeting", driver="acp", command=["not-installed"])
    server.api.call("delete", f"{copied.path}/copy")

    for chat in (homeless, uninstalled, copied):
        assert chat.do("warm")["state"] == "stopped"
