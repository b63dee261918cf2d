"""Several people do everything to the same sessions at once. Nothing is lost, stuck or left."""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.client import ENDED
from tests.support.waiting import alive, until

SEED = int(os.environ.get("RANDOM_USE_SEED", "1"))
STEPS = int(os.environ.get("RANDOM_USE_STEPS", "30"))
PEOPLE = 4
WORK = [
    "say('done')",
    "say('done')",
    "sh(f'echo x > file-{os.getpid()}')",
    "ask()",
    "wait_for('../over')",
    "sh('sleep 600 >/dev/null 2>&1 &')",
    "os._exit(3)",
    "threading.Timer(0.01, os._exit, [3]).start()",
]
ACTIONS = {
    "prompt": 10,
    "answer": 3,
    "send": 3,
    "withdraw": 2,
    "edit": 1,
    "undo": 1,
    "interrupt": 3,
    "stop": 1,
    "restart": 1,
    "reset": 1,
    "finish": 3,
}


def use(client, chats, dice, acknowledged):
    def call(method, route, **body):
        reply = client.request(method, f"{chat.path}/{route}", json=body)
        assert reply.status_code < 400 or reply.status_code in (404, 409), reply.text
        return reply.json()

    for action in dice.choices(list(ACTIONS), list(ACTIONS.values()), k=STEPS):
        chat, work = client.join(dice.choice(chats)), dice.choice(WORK)
        turns, back = acknowledged[chat.id], dice.randint(1, 3)
        turn = turns[-back] if len(turns) >= back else "none"
        match action:
            case "prompt":
                turns.append(call("post", "prompts", text=work)["turn"])
            case "answer":
                for request in chat.info()["requests"]:
                    call("post", f"requests/{request['request']}", option="yes")
            case "send" | "undo":
                call("post", f"turns/{turn}/{action}")
            case "withdraw":
                call("delete", f"turns/{turn}")
            case "edit":
                call("patch", f"turns/{turn}", text=work)
            case "finish":  # Or else hardly any runtime would get as far as a turn.
                until(lambda chat=chat: chat.info()["state"] != "starting")
            case _:
                call("post", action)


def test_random_use_loses_no_prompt_and_leaves_no_process(server, folder):
    (folder / "work").mkdir()
    before = set(server.descendants())
    chats = [server.api.start("fake", cwd=f"{folder.name}/work") for _ in range(2)]
    acknowledged = {chat.id: [] for chat in chats}

    with ThreadPoolExecutor(PEOPLE) as pool:
        for person in [
            pool.submit(use, server.client(), chats, random.Random(f"{SEED} {n}"), acknowledged)
            for n in range(PEOPLE)
        ]:
            person.result()

    (folder / "over").touch()
    for chat in chats:
        chat.do("resume")
        for id in acknowledged[chat.id]:
            chat.finish(id)
        assert chat.wait_for("idle", "stopped", "failed")["queue"] == []
        assert chat.do("stop")["requests"] == []

        turns, events = server.api.get(f"{chat.path}/turns")["turns"], chat.events()
        assert sorted(turn["id"] for turn in turns) == sorted(acknowledged[chat.id])
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        for turn in turns:
            told = [e["state"] for e in events if (e["type"], e["turn"]) == ("turn", turn["id"])]
            ran = [] if turn["state"] == "cancelled" else ["running"]
            assert turn["state"] in ENDED and told == ["queued", *ran, turn["state"]]
        kinds = Counter(event["type"] for event in events)
        assert kinds["request"] == kinds["answer"] + kinds["withdrawn"]
    assert not [process for process in set(server.descendants()) - before if alive(process)]
    last = chats[0].run("sh('echo x > last.txt')")
    assert [change["certainty"] for change in last["changes"]] == ["exact"]
