"""Schedules on a real Hub: a culled server is started for one, and a guest's ends with access."""

import asyncio
import json
import logging
from datetime import UTC, datetime, timedelta

import httpx
from jupyterhub_idle_culler import cull_idle

from tests.support.receiver import Receiver
from tests.support.waiting import until

LATER = 1200  # seconds


def test_a_culled_server_is_started_for_a_prompt_of_someone_who_may_still_edit(hub, clock):
    owner, stays, leaves = map(hub.add, ("sleeper", "stays", "leaves"))
    server = hub.spawn(owner, "night", env=clock.env)
    chat, at = server.api.start("fake"), datetime.now(UTC) + timedelta(seconds=LATER)
    with Receiver() as receiver:
        for name in (stays, leaves):
            server.share(name, edit=True)
            guest = server.client(name)
            guest.post("notifications/addresses", url=receiver.url(name))
            assert len(guest.get("notifications")["addresses"]) == 1
            guest.post("schedules", session=chat.id, text=f"sh('touch {name}')", at=at.isoformat())
        alarms = hub.folder / "agents-wake.json"
        until(lambda: alarms.exists() and f"{owner}/night" in json.loads(alarms.read_text()))
        page = {"Authorization": f"token {guest.token}"}
        for headers in ({}, page):
            body = {"server": "night", "due": None}
            assert (
                httpx.put(hub.wake_url, json=body, headers=headers, trust_env=False).status_code
                == 403
            )

        hub.api.post("users/night-culler", json={"admin": True}).raise_for_status()
        scopes = ("list:users", "read:users:activity", "read:servers", "delete:servers")
        token = hub.token("night-culler", [f"{scope}!user={owner}" for scope in scopes])

        def culled():
            asyncio.run(cull_idle(f"{hub.url}hub/api", token, 0, logging.getLogger()))
            return server.as_listed() is None

        until(culled)
        hub.api.patch(f"shares/{owner}/night", json={"user": leaves}).raise_for_status()
        assert not (server.root / stays).exists()

        clock.ahead(LATER)

        # The run may end before the Hub has noticed that the server is up, and made its route.
        until(lambda: (server.as_listed() or {}).get("ready"), timeout=120)
        message = receiver.wait_for("completed", stays)["message"]
        assert f"{server.url}lab?agent-session={chat.id}" in message
        api = server.client()
        (turn,) = api.get(f"{chat.path}/turns")["turns"]
        assert (turn["author"]["username"], (server.root / stays).exists()) == (stays, True)
        until(lambda: api.get("schedules")["schedules"][1]["paused_by"] == "access")
        until(lambda: json.loads(alarms.read_text()) == {})
        assert receiver.messages(leaves) == []
    server.stop()
    clock.ahead(0)


def test_the_hub_says_who_edits_by_a_role_and_only_to_that_server(hub):
    def ask(token, user):
        query, headers = {"server": "lab/", "user": user}, {"Authorization": f"token {token}"}
        return hub.api.get("agents/editor", params=query, headers=headers)

    own = hub.token("lab", ["read:shares!user=lab"])
    people = ("editor", "instructor", "viewer", "student", "nobody")

    assert [ask(own, each).json()["editor"] for each in people] == [True, True, False, False, False]
    assert ask(hub.token("student"), "editor").status_code == 403
