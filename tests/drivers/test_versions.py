"""A definition's `command` may name a program that is older or newer than its driver."""

import sys

import pytest

from jupyter_agents.testing import Say
from tests.support.mangler import Mangled

VERSION = r'(jupyter_agents/|"claude_code_version":")[\d.]+'
LIMITS = {"primary": {"usedPercent": 5}, "secondary": {"usedPercent": 95, "resetsAt": 86400}}
NEWS = {
    "codex": [
        {"method": "hologram/started", "params": {"threadId": 1}},
        {"method": "hologram/approve", "id": "new", "params": {}},
        {"method": "item/started", "params": {"item": {"type": "hologram", "id": "h"}}},
        {"method": "warning", "params": {"message": "A skill is broken."}},
        {"method": "configWarning", "params": {"summary": "Bad key.", "path": "config.toml"}},
        *[{"method": "account/rateLimits/updated", "params": {"rateLimits": LIMITS}}] * 2,
    ],
    "claude": [
        {"type": "error", "error": "Something new"},
        {"type": "end"},
        {"type": "control_request", "request_id": "new", "request": {"subtype": "hologram"}},
        {
            "type": "rate_limit_event",
            "rate_limit_info": {"status": "allowed_warning", "resetsAt": 86400},
            "uuid": "u",
            "session_id": "s",
        },
    ],
}


def test_an_old_program_is_refused_and_a_new_one_is_followed(server, agent, script, tmp_path):
    program = Mangled(server, agent, tmp_path, replace=[(VERSION, r"\g<1>0.9.1")])
    chat = server.api.start(program.name)

    error = chat.wait_for("failed")["error"]
    assert "0.9.1 is too old" in error and "remove `command`" in error

    program.order(
        replace=[(VERSION, r"\g<1>9.0.0"), ('"duration_api_ms"', '"renamed"')],
        before=[("Hello", message) for message in NEWS[agent]],
    )
    turn = chat.run(script(Say("Hello")))

    assert (turn["state"], turn["reply"]) == ("completed", "Hello")
    notices = [notice["text"] for notice in chat.events("notice")]
    assert sum("9.0.0 is newer" in text for text in notices) == 1
    assert "nearly reached. It resets on 02 January at 00:00 UTC" in notices[-1]
    if agent == "codex":
        assert notices[-3:-1] == ["A skill is broken.", "Bad key. config.toml"]
        assert not any("Under-development" in text for text in notices)


def test_a_program_that_does_not_know_our_arguments(server, agent):
    command = [sys.executable, "-I", "-S", "-c", "import sys; sys.exit('error: unknown option')"]
    chat = server.api.start(server.define("ancient", driver=agent, command=command))

    error = chat.wait_for("failed")["error"]

    assert "may be too old" in error and "or later is needed" in error and "unknown option" in error


@pytest.mark.parametrize("version, fix", [(0, "Update the agent"), (2, "Update jupyter-agents")])
def test_another_version_of_the_agent_client_protocol(server, tmp_path, version, fix):
    speaks = ('"protocolVersion": 1', f'"protocolVersion": {version}')
    chat = server.api.start(Mangled(server, "acp", tmp_path, replace=[speaks]).name)

    error = chat.wait_for("failed")["error"]

    assert f"speaks version {version}" in error and fix in error


def test_what_is_new_in_the_agent_client_protocol_is_passed_over(server, tmp_path):
    ending = ('"end_turn"', '"new_reason", "hologram": 1')
    chat = server.api.start(Mangled(server, "acp", tmp_path, replace=[ending]).name)

    turn = chat.run(
        "update('hologram'); send(method='hologram'); send(id=99, error='text'); say('Hello')"
    )

    assert (turn["state"], turn["reply"]) == ("completed", "Hello")
