"""`make hub`, as an instructor first tries it."""

import re

import pytest

from jupyter_agents.testing import sample
from tests.support.hub import Hub
from tests.support.waiting import until


@pytest.fixture
def sample_hub(tmp_path, model):
    hub = Hub(tmp_path, model, "c.JupyterHub.log_level = 'INFO'", sample="sample_course.py")
    try:
        yield hub.start()
    finally:
        hub.stop()


def test_a_student_gets_the_demo_and_the_printed_policy_takes_effect(sample_hub):
    until(lambda: "edit it while" in sample_hub.log.read_text())
    _, _, once_reachable = sample_hub.log.read_text().partition("Adding route for Hub")
    printed = dict(re.findall(r"^(Password|Policy) +(\S+)", once_reachable, re.M))
    policy = sample_hub.folder / "agents-policy.toml"
    assert printed == {
        "Password": (sample_hub.folder / "password").read_text(),
        "Policy": str(policy),
    }
    server = sample_hub.server("student")
    server.root.rmdir()  # They have never signed in.
    api = server.start().api
    assert (server.root / sample.NOTEBOOK).exists()

    chat = api.start("demo")
    assert "nothing" in chat.run("Tidy up, and delete too much.", "reject_once")["reply"]
    turn = chat.run("Tidy up, and delete too much.")
    assert "That deleted" in turn["reply"] and not (server.root / "data").exists()
    chat.undo(turn)
    assert (server.root / "data/ridge.csv").exists()

    # The lines that the manual says to uncomment.
    lines = r'^# (?=allowed_agents|own_definitions|instructions|You are|Do not|""")'
    policy.write_text(re.sub(lines, "", policy.read_text(), flags=re.M))
    until(lambda: "You are a tutor." in (api.get("policy")["instructions"] or ""))
    assert [agent["name"] for agent in api.get("definitions")["definitions"]] == ["demo"]
