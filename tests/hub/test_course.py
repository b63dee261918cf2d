"""A class on a real Hub: keys from a gateway, a cap, an exam, and the instructor's spreadsheet."""

import csv
import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Say
from tests.browser.conftest import browser  # noqa: F401
from tests.support.course import ADMIN_KEY, Gateway, Site
from tests.support.hub import DEPLOY, Hub
from tests.support.waiting import until

FORMULA = "=1+zoë"  # a Hub's name for someone
CONFIG = f"""
c.Spawner.disable_user_config = True
load_subconfig({str(DEPLOY / "gateway.py")!r})
"""


@pytest.fixture
def course(tmp_path, model):
    site = Site(tmp_path / "site")
    with Gateway() as gateway:
        env = {**site.env, "GATEWAY_URL": gateway.url, "GATEWAY_ADMIN_KEY": ADMIN_KEY}
        hub = Hub(tmp_path / "hub", model, CONFIG, env=env)
        try:
            yield hub.start(), site, gateway
        finally:
            hub.stop()


def test_a_course_from_its_first_key_to_its_usage(course, model, script, browser):  # noqa: F811
    hub, site, gateway = course
    rules = {
        "provider": {"base_url": model.url, "api_key_env": "COURSE_API_KEY"},
        "allowed_agents": ["codex"],
        "own_definitions": False,
        "max_permissions": "edit",
        "instructions": "Explain, and never solve.",
        "turns_per_day": 2,
    }
    site.set(**rules)
    server = hub.server("student", options=["--JupyterAgents.allowed_agents=['codex', 'fake']"])
    (server.home / ".jupyter/jupyter_server_config.py").write_text(
        "import os; del os.environ['JUPYTER_AGENTS_POLICY']"
    )
    server.start()

    # The server has a key of its own, and nothing with which to make another.
    (key,) = gateway.keys.values()
    variables = server.process.environ()
    assert variables["COURSE_API_KEY"] == key["key"]
    assert variables["JUPYTER_AGENTS_POLICY"] == str(site.file)
    assert server.api.get("policy")["allowed_agents"] == ["codex"]
    assert ADMIN_KEY not in str(variables) and key["key_type"] == "llm_api"
    assert gateway.users[key["user_id"]]["max_budget"] == 5

    lab = server.visit(browser, "student")
    expect(lab.card("Codex")).to_be_visible()
    expect(lab.card("fake")).to_have_count(0)
    lab.card("Start with Options…").click()
    expect(lab.dialog.get_by_role("button")).to_have_text(["View…", "Cancel", "Start"])
    lab.confirm("Cancel")
    chat = lab.start("codex")
    chat.ask(prompt := script(Say("Think of a loop.")), "Think of a loop.")
    sent = next(request for request in list(model.requests) if prompt in json.dumps(request))
    assert sent["headers"]["authorization"] == f"Bearer {key['key']}"
    notice = chat.panel.locator(".jp-Agents-policy")
    expect(notice).to_contain_text("Used today: 1 of 2 turns")
    notice.get_by_role("button", name="Course instructions").click()
    expect(notice).to_contain_text("Explain, and never solve.")
    chat.panel.get_by_role("button", name="Permissions:").click()
    expect(chat.panel.get_by_role("menuitemradio")).to_have_count(4)  # all but Never ask
    lab.page.keyboard.press("Escape")

    # The exam begins while the panel is open. A prompt is refused, and its text is kept.
    site.set(**rules, enabled=False, message="The exam ends at noon.")
    expect(notice).to_contain_text("Agents are switched off on this site. The exam ends at noon.")
    expect(chat.state).to_have_text("Stopped")
    chat.send(prompt := script(Say("Try a smaller case.")))
    expect(lab.page.get_by_text("Could not send the prompt")).to_be_visible()
    expect(chat.box).to_have_value(prompt)

    site.set(**rules)
    expect(notice).to_contain_text("1 of 2 turns")
    chat.ask(prompt, "Try a smaller case.")
    expect(notice).to_contain_text("Today's limit of 2 turns is used up.")
    with lab.page.expect_download() as handed_in:
        lab.command("agents:export-hand-in")
    assert "Try a smaller case." in handed_in.value.path().read_text()
    lab.page.context.close()

    # A guest has an allowance of their own.
    (session,) = server.api.get("sessions")["sessions"]
    path = f"sessions/{session['id']}"
    assert server.api.request("post", f"{path}/prompts", json={"text": "More"}).status_code == 429
    server.share(hub.add(FORMULA), edit=True)
    guest = server.client(FORMULA)
    turn = guest.post(f"{path}/prompts", text=script(Say("Hello.")))["turn"]
    until(lambda: guest.get(f"{path}/turns/{turn}")["state"] == "completed")
    server.api.call("delete", path)

    def usage(*options):
        command = [sys.executable, "-m", "jupyter_agents.cli", "usage", "--hub", hub.url, *options]
        env = {"JUPYTERHUB_API_TOKEN": hub.token("instructor")}
        return subprocess.run(command, env=env, capture_output=True, encoding="utf-8-sig")

    hub.api.post("groups/stats", json={"users": ["student"]}).raise_for_status()
    assert json.loads(usage("--json", "--group", "viewers").stdout) == {"usage": [], "missed": []}
    gathered = usage("--json", "--group", "stats")
    assert gathered.returncode == 0, gathered.stderr
    rows = json.loads(gathered.stdout)["usage"]
    assert [(row["username"], row["turns"]) for row in rows] == [(FORMULA, 1), ("student", 2)]
    assert all(row["input_tokens"] > 0 and row["server_owner"] == "student" for row in rows)
    tokens = hub.api.get("users/instructor/tokens").json()["api_tokens"]
    assert len(tokens) == 2  # The one that it showed the student's server is gone.
    assert usage("--group", "stats").stdout.endswith("  -\n")  # Codex reports no cost.

    server.stop()
    until(lambda: not gateway.keys)
    missed = usage()
    assert missed.returncode == 1 and "Not counted: student. It is not running." in missed.stderr

    gateway.down = True  # A server starts all the same.
    sheet = usage("--csv", "--start")
    assert sheet.returncode == 0, sheet.stderr
    cells = [(row["username"], row["turns"]) for row in csv.DictReader(sheet.stdout.splitlines())]
    assert cells == [(f"'{FORMULA}", "1"), ("student", "2")]
    until(lambda: server.as_listed() is None)
    assert "student gets no key" in hub.log.read_text()
