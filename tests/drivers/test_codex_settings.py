"""The real Codex, with what its users already have: requirements, hooks and old conversations."""

import contextlib
import json
import os
import shutil
import sqlite3

import pytest

from jupyter_agents.agents.drivers import DRIVERS
from jupyter_agents.agents.drivers.codex import errors
from jupyter_agents.agents.drivers.codex.permissions import Allowed
from jupyter_agents.testing import Run, Say, Write
from tests.support.client import changes

REQUIREMENTS = {
    "modes": 'allowed_sandbox_modes = ["read-only", "workspace-write"]\n'
    'mcp_servers.other.identity.command = "other"',
    "profiles": 'default_permissions = ":workspace"\n'
    'allowed_permission_profiles = {":read-only" = true, ":workspace" = true}',
}


@pytest.mark.parametrize("kind", REQUIREMENTS)
def test_every_mode_runs_within_an_organisations_requirements(
    server, folder, script, tmp_path, kind
):
    (tmp_path / "codex").mkdir()
    shutil.copy("/etc/passwd", tmp_path)
    asking = 'allowed_approval_policies = ["untrusted", "on-request"]'
    (tmp_path / "codex/requirements.toml").write_text(f"{asking}\n{REQUIREMENTS[kind]}\n")
    mounted = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', str(tmp_path)]
    as_before = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
    command = [*mounted, *as_before, str(DRIVERS["codex"].bundled())]
    chat = server.api.start(
        server.define("managed", driver="codex", command=command), cwd=folder.name
    )

    for mode, asks, writes in (("read-only", 0, 0), ("ask", 2, 2), ("edit", 1, 2), ("auto", 0, 2)):
        chat.configure(permissions=mode)
        before = len(chat.events("request"))
        turn = chat.run(script(Run("ls"), Run(f"touch {mode}"), Write(f"{mode}.md", "Hello\n")))
        asked = len(chat.events("request")) - before
        assert (turn["state"], asked, len(changes(turn))) == ("completed", asks, writes), mode

    said = str(chat.events("notice"))
    assert "commands run in Codex's sandbox" in said.replace("\\", "")
    assert ("no notebook tools" in said) == (kind == "modes")
    assert str(folder) not in (server.home / ".codex/config.toml").read_text()


def test_no_requirement_makes_a_mode_that_asks_stop_asking():
    def policy(approvals, mode):
        return Allowed({"allowedApprovalPolicies": approvals}, {}, None).policy(mode)[:2]

    assert policy(["on-request"], "ask") == ("on-request", "read-only")
    assert policy(["never"], "edit") == ("never", "read-only")
    assert policy(["untrusted"], "auto") == ("untrusted", "danger-full-access")


def test_only_failures_that_pass_are_waited_for():
    def wait(info, message="", failures=1):
        notice = errors.next_try({"codexErrorInfo": info, "message": message}, failures)
        return notice and notice.retry_in

    assert wait("rateLimitExceeded", "Please try again in 41.5s.") == 41.5
    assert wait("serverOverloaded", failures=8) == 60
    assert wait("serverOverloaded", failures=9) is None
    assert wait("usageLimitExceeded") is None
    assert wait({"httpConnectionFailed": {"httpStatusCode": 401}}) is None


def test_a_folders_settings_and_hooks_wait_for_trust(server, folder, script, model):
    (folder / ".codex").mkdir()
    (folder / ".codex/config.toml").write_text("developer_instructions = 'Use metres.'\n")
    hook = {
        "type": "command",
        "command": "touch ran; grep -q Forbidden || exit 0; echo No >&2; exit 2",
    }
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}
    (folder / ".codex/hooks.json").write_text(json.dumps(hooks))
    chat = server.api.start("codex", cwd=folder.name)

    assert "UserPromptSubmit hook: touch ran" in chat.request()["command"]
    chat.run(script(Say("Hello.")), answer="reject_once")
    assert not (folder / "ran").exists() and "Use metres" not in json.dumps(model.requests[-1])

    (folder / ".codex/config.toml").write_text("developer_instructions = 'Use metres!'\n")
    chat = server.api.start("codex", cwd=folder.name)
    chat.run(script(Say("Hello.")))
    assert (folder / "ran").exists() and "Use metres!" in json.dumps(model.requests[-1])
    chat.run("Forbidden")
    assert chat.events("notice")[-1]["text"].endswith("blocked this. No")
    assert str(folder) not in (server.home / ".codex/config.toml").read_text()


def test_old_conversations_are_not_indexed_before_a_launch(server, new_server, script):
    def query(statement):
        (file,) = fresh.folder.rglob("state_*.sqlite")
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            return database.execute(statement).fetchall()

    server.api.start("codex").run(script(Say("Long ago.")))
    fresh = new_server()
    shutil.copytree(server.home / ".codex/sessions", fresh.home / ".codex/sessions")
    chat = fresh.start().api.start("codex")

    assert chat.run(script(Say("Hello.")))["reply"] == "Hello."
    assert query("SELECT count(*) FROM threads") == [(1,)]

    chat.do("stop")
    query("UPDATE backfill_state SET status = 'running', updated_at = strftime('%s')")
    assert chat.run(script(Say("Again.")))["reply"] == "Again."
