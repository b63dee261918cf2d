"""What a session counts is what the model was asked for: once, and all of it."""

import pytest

from jupyter_agents.testing import Fail, Say
from jupyter_agents.testing.wire import TOKENS_IN, TOKENS_OUT


def test_counts_hold_through_a_restart_and_compaction(server, agent, script):
    chat = server.api.start(agent)
    chat.run(script(Say("One.")))
    first = chat.info()["usage"]
    server.model.requests.clear()  # It keeps only so many.

    chat.do("restart")
    chat.run(script(Say("Two.")))
    chat.run("/compact")
    assert chat.info()["usage"]["context_used"] != first["context_used"]
    if agent == "claude":
        chat.run("/clear")
        chat.run(script(Say("Three.")))

    usage, calls = chat.info()["usage"], 1 + len(server.model.requests)
    assert (usage["input_tokens"], usage["output_tokens"]) == (
        calls * TOKENS_IN,
        calls * TOKENS_OUT,
    )
    assert usage.get("cost", 0) == pytest.approx(calls * first.get("cost", 0))

    error = chat.run(script(Fail(400, "prompt is too long")))["error"]
    assert "Send `/compact`" in error and "{" not in error


def test_an_acp_agents_cost_is_that_of_its_whole_conversation(server):
    chat = server.api.start(server.define_fake("resumable", "resumable"))
    report = "update('usage_update', used=1, size=9, cost={{'amount': {}, 'currency': 'USD'}});"

    chat.run(report.format(5))
    chat.do("restart")
    chat.run(report.format(5) + report.format(7))

    assert chat.info()["usage"]["cost"] == 7
