"""An approval names its tool call, in whose row the chat shows the answer."""

import sys

from jupyter_agents.testing import Call, Run, Write
from tests.support import mcp_server


def test_each_approval_names_a_call_that_was_shown_before_its_answer(server, folder, agent, script):
    papers = {"command": [sys.executable, mcp_server.__file__, "find"]}
    name = server.define("asking", driver=agent, permissions="ask", mcp_servers={"papers": papers})
    chat = server.api.start(name, cwd=folder.name)
    find = Call("find", {"topic": "époque"}, server="papers")

    chat.run(script(Run("python -c pass"), Write("notes.md", "Hello\n"), find))

    shown = [(event["type"], event.get("call")) for event in chat.events()]
    calls = [tool["call"] for tool in chat.tools()]
    assert [request.get("call") for request in chat.events("request")] == calls
    answers = [at for at, (type, _) in enumerate(shown) if type == "answer"]
    assert len(answers) == 3
    assert all(("tool", call) in shown[:at] for call, at in zip(calls, answers, strict=True))
