"""Our chat and Jupyter AI's behind one small interface, both on the same ACP agent."""

import json
import shlex
import sys
import time
import uuid

from benchmarks.servers import Ours, peer_python
from tests.support.server import FAKE_AGENT
from tests.support.waiting import until

QUESTION = "Why does the fit diverge after step {}?"
REPLY = "Step {} is **done**: `rate` fell.\n\n- one finding\n- and another"


class OurChat(Ours):
    name = "ours"
    replies = ".jp-Agents-row[data-type=text]"

    def make(self, messages):
        """A conversation of real turns. Returns the command that opens it."""
        chat = self.api.start(self.define_fake())
        for number in range(messages // 2):
            text = f"say({REPLY.format(number)!r})  # {QUESTION.format(number)}"
            while not self.api.http.post(
                f"api/agents/{chat.path}/prompts", json={"text": text}
            ).is_success:
                time.sleep(0.2)  # The queue is full.
        until(lambda: chat.info()["state"] == "idle", timeout=300)
        return "agents:open", {"id": chat.id}

    def send(self, lab, text):
        lab.chat.send(text)


class JupyterAiChat(Ours):
    name = "Jupyter AI"
    replies = ".jp-chat-rendered-message"
    persona = "jupyter-ai-personas::jupyter_ai_acp_client::ClaudeAcpPersona"

    def __init__(self, folder, model, python=None, mcp_port=0):
        self.python = python or peer_python("jupyter-ai", "jupyter-ai>=3.2,<4", "jupyterlab")
        options = [f"--PersonaManager.default_persona_id={self.persona}"]
        super().__init__(folder, model, *options, f"--MCPExtensionApp.mcp_port={mcp_port}")
        # It starts whatever has this name, and puts advice of its own before the first prompt.
        (agent := folder / "bin/claude-agent-acp").parent.mkdir()
        command = shlex.join([sys.executable, "-I", "-S", str(FAKE_AGENT), "last-line"])
        agent.write_text(f"#!/bin/sh\nexec {command}\n")
        agent.chmod(0o755)
        self.env["PATH"] = f"{agent.parent}:{self.env['PATH']}"

    def wait_for_history(self):
        pass

    def make(self, messages):
        """Its conversation is a file, which would take it hours to write turn by turn."""
        senders = [("ada", QUESTION), (self.persona, REPLY)]
        said = [
            {
                "type": "msg",
                "id": uuid.uuid4().hex,
                "time": time.time() - messages + number,
                "sender": senders[number % 2][0],
                "body": senders[number % 2][1].format(number // 2),
            }
            for number in range(messages)
        ]
        users = {name: {"username": name, "name": name[:3]} for name, _ in senders}
        name = f"{uuid.uuid4().hex}.chat"
        (self.root / name).write_text(json.dumps({"messages": said, "users": users}))
        return "jupyterlab-chat:open", {"filepath": name}

    def send(self, lab, text):
        box = lab.page.locator(".jp-chat-input-container:visible").get_by_role("combobox").first
        box.fill(text)
        box.press("Enter")
