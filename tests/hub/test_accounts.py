"""On a Hub each person has their own credential, and pays for their own prompts."""

import json

import pytest

from jupyter_agents.testing import Say, Wait
from tests.support import model_server
from tests.support.accounts import add_key, listings, paid_with, standing, take_credentials
from tests.support.waiting import until

PEOPLE = ("host", "guest", "newcomer")


@pytest.fixture(scope="module")
def shared(hub):
    server = hub.server(hub.add("host"), options=["--ContentsManager.allow_hidden=True"])
    server.env["JUPYTER_RUNTIME_DIR"] = str(server.root / ".runtime")  # as in a home folder
    take_credentials(server)
    server.start()
    for person in PEOPLE[1:]:
        server.share(hub.add(person), edit=True)
    server.people = [server.client(person) for person in PEOPLE]
    yield server
    server.stop()
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


def payer(chat):
    return chat.info()["account"]["payer"]["username"]


def test_each_prompt_runs_on_its_authors_account_unless_one_is_shared(shared, script):
    (host, guest, newcomer), model, agent = shared.people, shared.model, "codex"
    hosts, guests = f"sk-hosts-dummy-key-for-{agent}", f"sk-guests-dummy-key-for-{agent}"
    # What the server's Unix user is signed in with is its owner's alone.
    (own := shared.home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": hosts}))
    assert [listings(who)[agent]["sign_in"] for who in (host, guest)] == [None, agent]
    add_key(guest, agent, guests)
    assert [standing(who, agent)["kind"] for who in shared.people] == ["server", "key", None]

    chat = host.start(agent)
    first = chat.prompt(opening := script(held := Wait(), Say("One.")))
    assert held.reached.wait(60)
    refused = newcomer.join(chat).prompt("Run this gratis.")
    second = guest.join(chat).prompt(prompt := script(Say("Two.")))
    assert payer(chat) == "host"
    held.release()

    turns = [chat.finish(turn) for turn in (first, refused, second)]
    assert [turn["state"] for turn in turns] == ["completed", "failed", "completed"]
    assert "not signed in for newcomer" in turns[1]["error"]
    assert [turn["payer"]["username"] for turn in turns[::2]] == ["host", "guest"]
    assert paid_with(model, prompt) == guests
    last = json.dumps(model.requests[-1])
    assert opening in last and hosts not in last and "gratis" not in last
    assert [event["text"] for event in chat.events("notice")] == ["guest's account pays from here."]

    task = newcomer.request("post", f"{chat.path}/tasks", json={"text": "Gratis?"})
    assert task.status_code == 400 and "not signed in for newcomer" in task.text

    guest.call("patch", f"credentials/{agent}", json={"shared": True})
    assert standing(newcomer, agent)["lender"]["username"] == "guest"
    assert listings(newcomer)[agent]["launchable"]
    for who in (newcomer, host):
        who.join(chat).run(prompt := script(Say("On the guest.")))
        assert paid_with(model, prompt) == guests
    guest.call("patch", f"credentials/{agent}", json={"shared": False})

    # Nor can a prompt be slipped into someone else's turn.
    running = guest.join(chat).prompt(script(held := Wait(), Say("Never.")))
    assert held.reached.wait(60)
    urgent = chat.prompt(prompt := script(Say("Mine.")))
    chat.do(f"turns/{urgent}/send")
    assert (chat.finish(urgent)["reply"], chat.turn(running)["state"]) == ("Mine.", "interrupted")
    held.release()
    assert hosts in str(model.requests[-1]["headers"]) and guests not in str(model.requests[-1])

    host.call("delete", chat.path)
    guest.call("delete", f"credentials/{agent}")
    own.unlink()


def test_a_terminal_takes_keys_only_from_its_payer_and_jobs_are_not_ended(shared):
    host, guest, newcomer = shared.people
    # All that matters of a program here is its name.
    (program := shared.home / "codex").write_text("#!/bin/sh\nexec bash --norc\n")
    program.chmod(0o755)
    name = shared.define("shell", False, driver="terminal", command=[str(program), "x"])
    for who, key in ((host, "sk-hosts-dummy-key"), (guest, "sk-guests-dummy-key")):
        add_key(who, "codex", key)
    chat = host.start(name)
    chat.run("sleep 600 &")

    typed = guest.request("post", f"{chat.path}/input", json={"data": "echo hello\r"})
    prompted = guest.join(chat).run("echo hello")

    assert typed.status_code == 409 and "host's account" in typed.text
    assert prompted["state"] == "failed" and "`sleep 600`" in prompted["error"]
    assert host.get(f"{chat.path}/jobs")["jobs"]
    newcomer.join(chat).do("restart")  # The command's argument could be a prompt.
    assert "not signed in for newcomer" in chat.wait_for("failed")["error"]
    guest.join(chat).do("restart")
    chat.wait_for("idle")
    assert payer(chat) == "guest"
    guest.join(chat).do("input", data="grep -c guests $CODEX_HOME/auth.json\r")
    until(lambda: "1" in host.get(f"{chat.path}/screen")["lines"])

    host.call("delete", chat.path)
    for who in (host, guest):
        who.call("delete", "credentials/codex")


def test_a_sign_in_is_shown_to_its_starter_alone(shared):
    host, guest, _ = shared.people
    path = "sign-ins/" + guest.post("credentials/codex/sign-in")["id"]
    until(lambda: guest.get(path)["code"])

    assert [host.request(method, path).status_code for method in ("get", "delete")] == [404, 404]

    guest.call("delete", path)


def test_where_the_project_holds_credentials_a_viewer_gets_no_hidden_file(hub, shared):
    shared.share(hub.add("onlooker"))
    host, viewer = shared.people[0], shared.client("onlooker")
    (shared.root / "notes.txt").write_text("For everyone")
    token = f"runtime/jpserver-{shared.process.pid}.json"

    for route in ("api/contents/", "files/"):
        assert host.http.get(f"{route}.{token}").status_code == 200
        assert viewer.http.get(f"{route}notes.txt").status_code == 200
        assert [viewer.http.get(route + dot + token).status_code for dot in (".", "%2e")] == [
            403
        ] * 2
    assert viewer.http.put(f"api/collaboration/session/.{token}", json={}).status_code == 403
    assert "`ContentsManager.allow_hidden` is on" in str(host.get("status")["notes"])


def test_a_model_servers_key_is_its_owners_until_it_is_shared(shared, script):
    host, guest, _ = shared.people
    with model_server.serving(shared.model, key="guests-dummy-key") as mock:
        wish = {"address": f"{mock.address}/v1", "model": mock.models[0]}
        name = guest.post("endpoints", key=mock.key, **wish)["name"]
        assert "has no key for host" in listings(host)[name]["reason"]
        assert "needs an API key" in host.request("post", "endpoint-check", json=wish).text

        endpoint = model_server.standing(guest, mock)["program"]
        guest.call("patch", f"endpoints/{endpoint}", json={"shared": True})
        turn = (chat := host.start(name)).run(script(Say("Hello.")))

    assert (turn["reply"], turn["payer"]["username"]) == ("Hello.", "guest")
    chat.do("stop")
