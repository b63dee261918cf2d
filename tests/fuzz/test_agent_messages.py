"""Whatever an agent sends, its turn ends or can be stopped, and the server is unharmed.

The real programs run behind a script that adds mutated copies of their lines. The client holds
every reply to openapi.yaml. `FUZZ_SEEDS=200` makes a longer run.
"""

import os
import re
import time

import pytest

from jupyter_agents.testing import Ask, Plan, Run, Say, Think, Write
from tests.support.client import ENDED
from tests.support.mangler import Mangled
from tests.support.server import Server
from tests.support.waiting import until

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "1")))
# A copy of one of these could end the turn or the launch, and then little else would be tried.
DECISIVE = r'"result"|"control_response"|turn/completed|turn/started'
# Whether the program has started before the tampering does, and how it is tampered with.
ROUNDS = {
    "work": (True, {"copies": 12, "after": DECISIVE}),
    "ending": (True, {"copies": 2}),
    "launch": (False, {"copies": 1}),
}
ACP_TURN = """
text = {'type': 'content', 'content': {'type': 'text', 'text': 'out'}}
diff = {'type': 'diff', 'path': 'a.txt', 'oldText': 'a', 'newText': 'b'}
update('agent_thought_chunk', content=text['content'], messageId='m'); say('Hello')
update('plan', entries=[{'content': 'Look', 'status': 'pending', 'priority': 'low'}])
update('tool_call', toolCallId='c', title='Edit', locations=[{'path': 'a.txt'}])
update('tool_call_update', toolCallId='c', status='completed', content=[text, diff])
update('usage_update', used=1, size=9, cost={'amount': 1, 'currency': 'USD'})
update('token_usage', usage={'totalTokens': 3, 'inputTokens': 2}, model='small')
ending['usage'] = {'totalTokens': 3, 'outputTokens': 1}
update('available_commands_update', availableCommands=[{'name': 'a', 'description': 'b'}])
update('config_option_update', **pickers())
ask(kind='execute', rawInput={'command': ['ls', '-l']})
"""
UNNOTICED = re.compile(
    r"never retrieved|Uncaught exception|Exception in callback|Task was destroyed"
    r"|Fatal error in message reader|Receive loop failed|Background task failed|cannot be read"
    r"|Unhandled error while handling notification"
)


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory, model):
    server = Server(tmp_path_factory.mktemp("fuzzed"), model)
    yield server.start()
    server.stop()


def play(chat, prompt, log):
    """Allow whatever is asked. Stop our turn once the program has ended its own, or is stuck."""
    turn, first_seen = chat.prompt(prompt), {}

    def over():
        for request in chat.info()["requests"]:  # It may be withdrawn at any moment.
            path = f"{chat.path}/requests/{request['request']}"
            chat.client.request("post", path, json={"option": request["options"][0]["id"]})
        heard = log.read_text() if log.exists() else ""
        said = re.search(r'turn/completed|"type":"result"|"stopReason"', heard)
        silence = time.monotonic() - first_seen.setdefault(heard, time.monotonic())
        return said or chat.turn(turn)["state"] in ENDED or (heard and silence > 15)

    until(over, timeout=120)
    chat.do("stop")
    assert chat.turn(turn)["state"] in ENDED
    log.unlink(missing_ok=True)


def test_a_launch_that_cannot_be_followed_says_so(fuzzed, tmp_path):
    program = Mangled(fuzzed, "codex", tmp_path, replace=[("requiresOpenaiAuth", "renamed")])

    error = fuzzed.api.start(program.name).wait_for("failed")["error"]

    assert "requiresOpenaiAuth" in error and "version may be unsupported" in error


@pytest.mark.parametrize("driver", ["codex", "claude", "acp"])
def test_mutated_messages(fuzzed, driver, script, tmp_path):
    def job(name):
        work = [Plan({"Look": "in_progress"}), Write(name, "a\n"), Run(f"echo a | tee {name}")]
        steps = [Think("Hm."), Say("Hello"), *work, Ask("Which?", ["A", "B"]), Say("Done.")]
        return ACP_TURN if driver == "acp" else script(*steps)

    start = len(fuzzed.log.read_text())
    program, log = Mangled(fuzzed, driver, tmp_path), tmp_path / "lines"
    chat = fuzzed.api.start(program.name)
    for seed in SEEDS:
        for name, (running, orders) in ROUNDS.items():
            if running:
                program.order()
                if chat.info()["state"] in ("stopped", "failed"):
                    chat.do("restart")
                chat.wait_for("idle")
            program.order(seed=f"{name} {seed}", log=str(log), **orders)
            play(chat, job(f"{driver}-{name}-{seed}.txt"), log)

    program.order()
    prompt = "say('Still here')" if driver == "acp" else script(Say("Still here"))
    chat.do("reset")
    assert chat.run(prompt)["reply"] == "Still here"
    assert chat.tools() and chat.events("reasoning")
    assert fuzzed.api.get(f"{chat.path}/turns") and fuzzed.api.get(f"{chat.path}/commands")
    written = fuzzed.log.read_text()[start:]
    assert "Skipped" in written and not UNNOTICED.findall(written), written
