"""When an agent cannot start or its model cannot answer: the step, the cause and the fix."""

import os
import socket
import sys

import pytest

from jupyter_agents.testing import Fail, Say
from tests.support.isolation import running
from tests.support.waiting import alive, until


def listing(server, name):
    return next(d for d in server.api.get("definitions")["definitions"] if d["name"] == name)


def test_a_missing_program_is_named_and_works_once_installed(server):
    server.define("later", driver="acp", title="Later", command=["not-installed-yet"])

    assert "`not-installed-yet` was not found" in listing(server, "later")["reason"]
    chat = server.api.start("later")
    turn = chat.run("say('hello')")
    assert turn["state"] == "failed"
    assert turn["error"].startswith("Later could not start. The program `not-installed-yet`")
    assert chat.wait_for("failed")["error"] == turn["error"]

    server.define_fake("later")
    assert listing(server, "later")["launchable"]
    assert chat.run("say('hello')")["reply"] == "hello"


@pytest.mark.parametrize("driver", ["codex", "claude", "acp"])
def test_a_program_that_dies_at_once_gives_its_last_words(server, driver):
    command = [sys.executable, "-c", "raise SystemExit('No licence file')"]
    chat = server.api.start(server.define("broken", driver=driver, command=command))

    error = chat.wait_for("failed")["error"]

    assert "exited with code 1" in error and "No licence file" in error


def test_a_launch_that_stalls_can_be_stopped(server):
    command = [sys.executable, "-c", "input(); input()"]
    chat = server.api.start(server.define("mute", driver="codex", command=command))
    started = until(lambda: running(server, command[-1]))

    assert chat.info()["state"] == "starting"
    assert chat.do("stop")["state"] == "stopped"
    until(lambda: not any(map(alive, started)))


def test_being_signed_out_gives_the_command_that_signs_in(server, agent):
    # The address keeps a program that did try its model on this machine.
    env = {"OPENAI_BASE_URL": server.model.url, "ANTHROPIC_BASE_URL": server.model.url}
    chat = server.api.start(server.define("own", provider=False, driver=agent, env=env))

    error = chat.wait_for("failed")["error"]

    assert "is not signed in" in error and " login" in error
    assert (
        "not signed in"
        in server.api.start(server.define_fake("out", "signed-out")).wait_for("failed")["error"]
    )


def test_the_sign_in_that_the_user_already_has_is_used(server, agent, script, tmp_path):
    url = server.model.url
    (tmp_path / "auth.json").write_text('{"OPENAI_API_KEY": "their-own-dummy-key"}')
    quiet = (server.home / ".codex/config.toml").read_text()
    theirs = f'{{name = "theirs", base_url = "{url}", requires_openai_auth = true}}'
    (tmp_path / "config.toml").write_text(
        f'model_provider = "t"\nmodel_providers.t = {theirs}\n{quiet}'
    )
    (tmp_path / "settings.json").write_text('{"apiKeyHelper": "echo their-own-dummy-key"}')
    env = {
        "CODEX_HOME": str(tmp_path),
        "CLAUDE_CONFIG_DIR": str(tmp_path),
        "ANTHROPIC_BASE_URL": url.removesuffix("/v1"),
    }
    chat = server.api.start(server.define("own", provider=False, driver=agent, env=env))

    assert chat.run(script(Say("Hello.")))["reply"] == "Hello."
    assert "their-own-dummy-key" in str(server.model.requests[-1]["headers"])


def test_a_providers_failures_are_explained(server, agent, script):
    quick = {"CLAUDE_CODE_MAX_RETRIES": "1"}
    chat = server.api.start(server.define("quick", driver=agent, env=quick))

    wrong_key = chat.run(script(Fail(401, "Invalid key")))
    spent = chat.run(script(Fail(429, "No credit", "insufficient_quota")))

    assert (wrong_key["state"], spent["state"]) == ("failed", "failed")
    assert "refused the credential. Correct `MODEL_KEY`" in wrong_key["error"]
    assert "quota is spent" in spent["error"]
    assert chat.run(script(Say("Fine now.")))["reply"] == "Fine now."

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gateway = {"base_url": f"http://127.0.0.1:{closed.getsockname()[1]}/v1"}
        down = server.api.start(server.define("down", gateway, driver=agent, env=quick))
        assert f"{gateway['base_url']} could not be reached" in down.run("Hello")["error"]


def test_claude_code_in_auto_mode_works_or_says_why_not(server, script):
    chat = server.api.start(server.define("free", driver="claude", permissions="auto"))

    turn = chat.run(script(Say("Hello.")))

    if os.geteuid() == 0:
        assert "refuses the `auto` permission mode when it runs as root" in turn["error"]
        chat.configure(permissions="edit")
        turn = chat.run(script(Say("Hello.")))
    assert turn["reply"] == "Hello."


def test_a_bad_definition_or_a_missing_key_harms_no_other(server):
    (server.home / ".jupyter/agents/typo.toml").write_text('driver = "codex"\nmodle = "x"\n')
    server.define("keyless", {"base_url": server.model.url, "api_key_env": "UNSET"}, driver="codex")

    assert "typo.toml" in listing(server, "typo")["reason"]
    assert "Did you mean `model`?" in listing(server, "typo")["reason"]
    assert "`UNSET`, which is not set" in listing(server, "keyless")["reason"]
    assert server.api.request("post", "sessions", json={"agent": "typo"}).status_code == 400
    assert listing(server, "codex")["default"]


def test_an_acp_agent_has_its_instructions_models_and_permissions(server, folder):
    chat = server.api.start(server.define_fake("tutor", instructions="Only hint."), cwd=folder.name)
    edit = "ask(kind='edit', locations=[{'path': os.path.abspath('a.txt')}])"

    assert chat.run("say(blocks[0])")["reply"] == "Only hint."
    assert [model["id"] for model in chat.info()["models"]] == ["small", "large"]
    chat.configure(model="large")
    assert chat.run("say(picked['model'])")["reply"] == "large"
    answers = {}
    for mode in ("read-only", "ask", "edit", "auto"):
        chat.configure(permissions=mode)
        asked = len(chat.events("request"))
        reply = chat.run(f"say({edit} + ' ' + ask(kind='execute'))", "reject_once")["reply"]
        answers[mode] = (reply, len(chat.events("request")) - asked)
    assert answers == {
        "read-only": ("no no", 0),
        "ask": ("no no", 2),
        "edit": ("yes no", 1),
        "auto": ("yes yes", 0),
    }
