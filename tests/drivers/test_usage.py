"""What a session counts is what the model was asked for: once, and all of it."""

import pytest

from jupyter_agents.testing import Fail, Say
from jupyter_agents.testing.wire import TOKENS_IN, TOKENS_OUT


def tokens(chat):
    usage = chat.info()["usage"]
    return usage["input_tokens"], usage["output_tokens"]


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
    assert tokens(chat) == (calls * TOKENS_IN, calls * TOKENS_OUT)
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


def test_an_acp_agents_tokens_at_a_turns_end_whichever_parts_it_gives(server):
    chat = server.api.start("fake")
    aside = {"cachedReadTokens": 20, "thoughtTokens": 4}
    read = written = 0

    for parts, (more_read, more_written) in [
        ({"inputTokens": 21, "outputTokens": 7, **aside}, (21, 7)),
        ({"inputTokens": 21, "outputTokens": 3, **aside}, (21, 7)),
        ({"inputTokens": 1, "outputTokens": 3, **aside}, (21, 7)),
        ({"inputTokens": 21}, (21, 7)),
        ({"inputTokens": None, "outputTokens": 7}, (21, 7)),
        ({}, (28, 0)),
        ({"totalTokens": "many"}, (0, 0)),
    ]:
        usage = {"totalTokens": 28, **parts}
        turn = chat.run(f"ending['usage'] = {usage}")
        read, written = read + more_read, written + more_written
        assert (turn["state"], tokens(chat)) == ("completed", (read, written)), parts

    chat.run("ending['usage'] = {'totalTokens': 1}")
    chat.run("say('Nothing to report.')")
    assert tokens(chat) == (read + 1, written)


def test_an_acp_agents_calls_are_asked_for_and_counted_once(server):
    chat = server.api.start("fake")
    call = "update('token_usage', usage={'totalTokens': 10, 'outputTokens': 3});"
    both = "ending['usage'] = {'totalTokens': 20, 'outputTokens': 6}"

    turn = chat.run("assert offered['session']['tokenUsage'] == {};" + call * 2 + both)

    assert (turn["state"], tokens(chat)) == ("completed", (14, 6))
