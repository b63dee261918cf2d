"""Each program in its own terminal interface."""

import json
import re

import pytest

from jupyter_agents.testing import Say
from tests.support.terminal import Terminal
from tests.support.waiting import until

PROGRAMS = {
    "gemini-terminal": "Gemini CLI 0.72.0",
    "copilot-terminal": "Copilot CLI 1.0.102",
    "goose-terminal": "Goose 1.52.0",
    "aider": "Aider 0.86.2",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_terminal_resumes_its_own_conversation_and_no_other(server, folder, model, script, name):
    def heard(terminal):
        """Send a prompt. Gives it, and the others that went to the model with it."""
        until(lambda: terminal.info()["state"] == "idle", 90)
        turn = terminal.run(prompt := script(Say("Noted, and kept.")))
        assert "Noted, and kept." in turn["reply"], terminal.screen()
        assert turn["program"] == PROGRAMS[name]
        sent = "".join(body for body in map(json.dumps, model.requests) if prompt in body)
        return prompt, set(re.findall(r"Do job \d+\.", sent)) - {prompt}

    mine = Terminal.start(server.api, agent=name, cwd=folder.name)
    first, _ = heard(mine)
    mine.do("stop")
    later = Terminal.start(server.api, agent=name, cwd=folder.name)
    assert heard(later)[1] == set()
    later.do("stop")

    mine.do("restart")
    assert heard(mine)[1] == {first}

    fork = Terminal(server.api, mine.do("fork")["id"])
    apart, _ = heard(fork)
    fork.do("stop")
    mine.do("restart")
    assert apart not in heard(mine)[1]
