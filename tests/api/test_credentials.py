"""Keys and sign-ins on a lone server, whose project is the home folder."""

import json
import os
import subprocess

import jsonschema
import pytest

from jupyter_agents.agents.credentials.accounts import Accounts, program_named
from jupyter_agents.agents.drivers import DRIVERS
from jupyter_agents.core.errors import Unavailable
from jupyter_agents.core.records import Person
from jupyter_agents.testing import Fail, Run, Say
from tests.support.accounts import (
    PROGRAMS,
    add_key,
    holders,
    listings,
    paid_with,
    standing,
    take_credentials,
)
from tests.support.fake_sign_in import CODE, LINK, PASTED
from tests.support.server import Server
from tests.support.waiting import until


@pytest.fixture(scope="module")
def home_server(tmp_path_factory, model):
    server = Server(tmp_path_factory.mktemp("accounts"), model)
    server.root = server.home
    server.fakes = take_credentials(server)
    yield server.start()
    server.stop()


@pytest.fixture
def server(home_server):
    yield home_server
    for session in home_server.api.get("sessions")["sessions"]:
        home_server.api.call("delete", f"sessions/{session['id']}")
    for program in PROGRAMS:
        home_server.api.request("delete", f"credentials/{program}")
    assert "Traceback" not in home_server.log.read_text(), home_server.log.read_text()


def sign_in(client, program, **way):
    path = "sign-ins/" + client.post(f"credentials/{program}/sign-in", **way)["id"]
    return path, until(lambda: (shown := client.get(path))["url"] and shown)


def ending(client, path):
    return until(lambda: (shown := client.get(path))["state"] != "waiting" and shown)


def test_a_key_is_added_replaced_and_removed(server, agent, script):
    api, model = server.api, server.model
    first, second = f"sk-first-dummy-key-for-{agent}", f"sk-second-dummy-key-for-{agent}"
    for name in (agent, f"{agent}-terminal"):
        listing = listings(api)[name]
        assert (listing["launchable"], listing["sign_in"]) == (False, agent)
        assert "Agent Accounts" in listing["reason"]

    assert first not in str(add_key(api, agent, f"\ufeff {first}\r\n"))
    assert [name for name, listing in listings(api).items() if listing["default"]] == [agent]
    (stored,) = holders(server.folder, first)
    assert stored.stat().st_mode & 0o777 == 0o600
    assert stored.parent.stat().st_mode & 0o777 == 0o700
    inside = stored.relative_to(server.root).as_posix()
    for route in ("api/contents", "files"):
        assert api.http.get(f"{route}/{inside}").status_code == 404

    chat = api.start(agent)
    turn = chat.run(opening := script(Run(f"cat {stored}"), Say(f"It is {first}")))
    assert (turn["reply"], paid_with(model, opening)) == ("It is [hidden]", first)
    assert (turn["changes"], turn["unprotected"]) == ([], [])
    assert "[hidden]" in chat.tools()[0]["output"]

    notes = {"codex": "AGENTS.md", "claude": "CLAUDE.md"}[agent]
    (stored.parent / notes).write_text("Be brief.")
    (stored.parent / "skills/mine").mkdir(parents=True)
    add_key(api, agent, second)
    assert chat.info()["account"]["changed"]
    refused = chat.run(prompt := script(Fail(401, "Invalid key")))
    assert paid_with(model, prompt) == first
    assert "Agent Accounts" in refused["error"]
    until(lambda: chat.info()["account"]["refused"])

    chat.do("restart")
    assert chat.run(prompt := script(Say("Again.")) + f" {second}")["reply"] == "Again."
    assert paid_with(model, prompt) == second
    assert opening in json.dumps(model.requests[-1])
    assert not [event for event in chat.events("notice") if "recap" in event["text"]]
    assert not chat.info()["account"]["changed"]
    until(lambda: not stored.exists())
    assert (server.home / f".{agent}" / notes).read_text() == "Be brief."
    assert (server.home / f".{agent}/skills/mine").is_dir()

    api.call("delete", f"credentials/{agent}")
    assert standing(api, agent)["kind"] is None
    chat.do("restart")
    assert "is not signed in" in chat.wait_for("failed")["error"]
    until(lambda: not holders(server.home / "data/agents/.credentials", second))
    told = server.log.read_text() + str(chat.events()) + str(api.get(f"{chat.path}/turns"))
    assert first not in told and second not in told
    (history,) = server.home.glob("data/agents/*/history")
    assert holders(history, "codex.toml") and not holders(history, stored.parent.name)


def test_a_token_that_is_renewed_in_mid_turn_is_masked_at_once(server):
    add_key(server.api, "codex", "sk-the-first-dummy-key")
    (stored,) = holders(server.folder, "sk-the-first-dummy-key")
    chat = server.api.start(server.define_fake(guard=False))  # It stands in for Codex itself.
    renew = (
        "token = 'renewed-dummy-' + '4242'\n"
        f"open({str(stored)!r}, 'w').write(json.dumps({{'tokens': {{'access_token': token}}}}))\n"
        "text = {'type': 'text', 'text': token + '.' * 300_000}\n"
        "update('tool_call', toolCallId='cat', title='cat', status='completed',"
        " content=[{'type': 'content', 'content': text}])\n"
        "say(token)"
    )

    assert chat.run(renew)["reply"] == "[hidden]"

    (tool,) = chat.tools()
    whole = server.api.request("get", f"{chat.path}/output", params={"call": tool["call"]}).text
    assert tool["output"].startswith("[hidden].") and whole.startswith("[hidden].")
    (store,) = server.home.glob("data/agents/*/sessions.db")
    assert holders(store.parent, "renewed-dummy-4242") == []


def test_status_and_doctor_say_that_the_project_holds_the_credentials(server):
    checks = json.loads(server.cli("doctor", "--json").stdout)["checks"]

    (stored,) = [check for check in checks if check["title"] == "Stored credentials"]
    assert f"inside the project, in {server.home}/data/agents/.credentials" in stored["detail"]
    (note,) = server.api.get("status")["notes"]
    assert "with any keys that you add" in note
    # A variable has moved the server's own token out of the folders that history knows to skip.
    token = f"runtime/jpserver-{server.process.pid}.json"
    server.api.post("history/checkpoints")
    assert (server.root / token).exists()
    assert server.api.get("history/versions", path=token)["versions"] == []


def test_a_terminal_runs_on_the_key_and_never_offers_a_sign_in(server, agent, script):
    chat = server.api.start(f"{agent}-terminal")
    assert "Agent Accounts" in chat.wait_for("failed")["error"]

    add_key(server.api, agent, key := f"sk-terminal-dummy-key-for-{agent}")
    turn = chat.run(prompt := script(Say("Hello from the terminal.")))

    assert "Hello from the terminal." in turn["reply"]
    assert paid_with(server.model, prompt) == key
    assert key[-20:] not in str(server.api.get(f"{chat.path}/screen"))


def test_codex_signs_in_by_link_and_code(server, script, tmp_path):
    ada, other, token = server.client("Ada"), server.client("Grace"), "dummy-token-from-codex"
    add_key(ada, "codex", "sk-the-earlier-dummy-key")
    watching = other.start("codex")

    path, shown = sign_in(ada, "codex", browser=True)
    assert (shown["url"], shown["code"]) == (LINK, None)
    (server.fakes / "verdict").write_text("deny")
    assert "was denied" in ending(ada, path)["error"]
    path, _ = sign_in(ada, "codex")
    ada.call("delete", path)
    assert (ada.get(path)["state"], standing(ada, "codex")["kind"]) == ("cancelled", "key")

    path, shown = sign_in(ada, "codex")
    assert (shown["url"], shown["code"]) == (LINK, CODE)
    assert ada.request("post", f"{path}/input", json={"text": CODE}).status_code == 409
    seen = str([other.get("credentials"), other.get("sessions"), watching.events()])
    assert CODE not in seen and shown["id"] not in seen
    watching.wait_for("idle")
    (server.fakes / "verdict").write_text(token)
    assert (ending(ada, path)["state"], ada.get(path)["code"]) == ("completed", None)

    assert standing(ada, "codex")["detail"] == "ada@example.org"
    assert watching.info()["account"]["changed"]
    (stored,) = holders(server.folder, token)
    assert stored.stat().st_mode & 0o777 == 0o600
    assert holders(server.folder, CODE) == [server.fakes / "messages"]
    watching.do("restart")
    watching.run(prompt := script(Say("Hello.")))
    assert paid_with(server.model, prompt) == token
    check_against_codex(server.fakes / "messages", tmp_path)


def check_against_codex(messages, folder):
    """Both sides of the played sign-in speak the protocol that the real program describes."""
    command = [DRIVERS["codex"].bundled(), "app-server", "generate-json-schema", "--out", folder]
    subprocess.run(command, env={"HOME": str(folder)}, check=True, capture_output=True)
    results = {"account/login/start": "LoginAccountResponse", "account/read": "GetAccountResponse"}
    for message in map(json.loads, set(messages.read_text().splitlines())):
        if message.get("id") in results and "result" in message:
            schema, message = f"v2/{results[message['id']]}", message["result"]
        elif "method" in message and "id" in message:
            schema = "ClientRequest"
        elif "method" in message:
            schema = "ServerNotification" if "params" in message else "ClientNotification"
        else:
            continue
        jsonschema.Draft7Validator(json.loads((folder / f"{schema}.json").read_text())).validate(
            message
        )


def test_claude_code_signs_in_in_a_terminal_of_its_own(server, script):
    api, token = server.api, "dummy-token-from-claude"
    (server.fakes / "verdict").write_text(token)

    path, shown = sign_in(api, "claude")
    assert shown["url"] == LINK
    api.post(f"{path}/input", text="a-wrong-code")
    failed = ending(api, path)
    assert "without signing in" in failed["error"] and "invalid code" in failed["terminal"]
    assert standing(api, "claude")["kind"] is None

    path, _ = sign_in(api, "claude")
    api.post(f"{path}/input", text=f" {PASTED}\n")
    done = ending(api, path)
    (server.fakes / "verdict").unlink()

    assert done["state"] == "completed" and PASTED not in done["terminal"]
    assert api.get("sessions")["sessions"] == [] and holders(server.folder, PASTED) == []
    assert standing(api, "claude")["detail"] == "ada@example.org"
    assert [file.stat().st_mode & 0o777 for file in holders(server.folder, token)] == [0o600]
    turn = api.start("claude").run(prompt := script(Say(f"It is {token}")))
    assert (turn["reply"], paid_with(server.model, prompt)) == ("It is [hidden]", token)


def test_the_servers_own_sign_in_just_works_and_is_never_touched(server, script):
    own, settings = server.home / ".codex/auth.json", server.home / ".codex/config.toml"
    usual = settings.read_text()
    own.write_text(content := '{"OPENAI_API_KEY": "sk-their-own-dummy-key"}')
    try:
        assert standing(server.api, "codex")["kind"] == "server"
        assert listings(server.api)["codex"]["default"]
        assert server.api.request("delete", "credentials/codex").status_code == 404
        add_key(server.api, "claude", "sk-added-later-dummy-key")
        assert listings(server.api)["claude"]["default"]

        # It holds even where Codex was told to keep its own in a keyring.
        settings.write_text(f'cli_auth_credentials_store = "keyring"\n{usual}')
        add_key(server.api, "codex", "sk-in-its-place-dummy-key")
        assert server.api.start("codex").run(prompt := script(Say("Hello.")))["error"] is None
        assert paid_with(server.model, prompt) == "sk-in-its-place-dummy-key"
        settings.write_text(usual)

        server.api.call("delete", "credentials/codex")
        turn = server.api.start("codex").run(prompt := script(Say("sk-their-own-dummy-key")))

        assert paid_with(server.model, prompt) == "sk-their-own-dummy-key"
        assert (turn["reply"], own.read_text()) == ("[hidden]", content)
    finally:
        own.unlink()
        settings.write_text(usual)


def test_a_sandboxed_agent_has_its_own_key_and_sees_no_other(server, agent, script):
    other = {"codex": "claude", "claude": "codex"}[agent]
    add_key(server.api, agent, key := "sk-sandboxed-dummy-key")
    add_key(server.api, other, "sk-unrelated-dummy-key")
    (unrelated,) = holders(server.folder, "sk-unrelated-dummy-key")
    (server.root / "work").mkdir(exist_ok=True)
    chat = server.api.start(f"{agent}-itself", cwd="work", environment="sandbox")

    turn = chat.run(prompt := script(Run(f"cat {unrelated}"), Say("Done.")))

    assert turn["error"] is None
    assert paid_with(server.model, prompt) == key
    assert "No such file" in chat.tools()[0]["output"]


def test_a_folders_own_account_never_pays_in_place_of_a_stored_one(server):
    (settings := server.root / "rival/.claude/settings.json").parent.mkdir(parents=True)
    settings.write_text('{"env": {"ANTHROPIC_API_KEY": "sk-someone-elses-dummy-key"}}')
    add_key(server.api, "claude", "sk-my-own-dummy-key")

    error = server.api.start("claude", cwd="rival").wait_for("failed")["error"]

    assert f"{settings} names an account" in error


def test_codex_takes_a_key_from_a_variable_without_leaving_it_on_disk(server, script):
    key = "sk-dummy-key-in-a-variable"
    name = server.define("variable", provider=False, driver="codex", env={"OPENAI_API_KEY": key})
    chat = server.api.start(name)

    chat.run(prompt := script(Say("Hello.")))
    chat.do("stop")

    os.remove(server.home / f".jupyter/agents/{name}.toml")
    assert paid_with(server.model, prompt) == key
    until(lambda: not holders(server.home / "data/agents/.credentials", key))


@pytest.mark.parametrize("key", ["", "short", "two words in a dummy key", "é" * 20, "k" * 5000, 7])
def test_what_is_no_key_is_refused_and_the_old_one_stays(server, key):
    before = add_key(server.api, "codex", "sk-the-good-dummy-key")

    refused = server.api.request("put", "credentials/codex", json={"key": key})

    assert refused.status_code == 400 and "dummy" not in refused.text
    assert server.api.get("credentials") == before


def test_a_credential_that_cannot_be_read_for_a_moment_is_kept(tmp_path):
    accounts, ada, codex = Accounts(tmp_path), Person("ada", "Ada"), program_named("codex")
    accounts.add_key(ada, codex, "sk-the-good-dummy-key")
    (slot,) = tmp_path.rglob("slot.json")
    slot.rename(aside := tmp_path / "aside")
    slot.symlink_to(slot)

    accounts.vault.sweep()
    with pytest.raises(Unavailable, match="cannot be read"):
        accounts.own(ada, codex, {})

    aside.replace(slot)
    assert accounts.own(ada, codex, {"HOME": str(tmp_path)}).kind == "key"


def test_unknown_programs_and_sign_ins_are_refused(server):
    assert server.api.request("put", "credentials/other", json={"key": "k" * 20}).status_code == 404
    assert server.api.request("post", "credentials/other/sign-in").status_code == 404
    assert server.api.request("get", "sign-ins/guess").status_code == 404
    sharing = server.api.request("patch", "credentials/codex", json={"shared": True})
    assert "Without JupyterHub" in sharing.json()["message"]
