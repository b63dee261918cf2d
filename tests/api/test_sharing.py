"""Several people in one session: the queue, requests, the transcript and the WebSocket."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.waiting import until


def test_two_people_prompt_at_once_and_the_queue_can_be_changed(server, folder):
    first = server.client("First").start("fake", cwd=folder.name)
    second = server.client("Second").join(first)
    running = first.prompt("wait_for('go'); say('one')")
    until(lambda: first.info()["running"])
    edited, withdrawn, last = [second.prompt(f"say('{word}')") for word in ("typo", "no", "three")]

    assert [entry["turn"] for entry in first.info()["queue"]] == [edited, withdrawn, last]
    second.client.call("patch", f"{second.path}/turns/{edited}", json={"text": "say('two')"})
    second.client.call("delete", f"{second.path}/turns/{withdrawn}")
    assert second.client.request("delete", f"{second.path}/turns/{running}").status_code == 409
    (folder / "go").touch()
    first.finish(last)

    turns = first.client.get(f"{first.path}/turns")["turns"]
    assert [(t["author"]["name"], t["state"], t["reply"]) for t in turns] == [
        ("First", "completed", "one"),
        ("Second", "completed", "two"),
        ("Second", "cancelled", ""),
        ("Second", "completed", "three"),
    ]
    assert first.events() == second.events()
    assert [e["author"]["name"] for e in first.events("prompt")] == ["First", "Second", "Second"]


def test_prompts_that_race_all_run_once_in_one_order(server):
    chat = server.api.start("fake")
    people = [server.client().join(chat) for _ in range(8)]

    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: people[n].prompt(f"say('{n}')"), range(8)))

    assert [chat.finish(id)["reply"] for id in ids] == list("01234567")
    listed = [turn["id"] for turn in server.api.get(f"{chat.path}/turns")["turns"]]
    assert [event["turn"] for event in chat.events("prompt")] == listed


def test_send_now_interrupts_an_agent_that_cannot_be_steered(server):
    chat = server.api.start("fake")
    slow = chat.prompt("say('started'); wait_for('never')")
    until(lambda: chat.turn(slow)["reply"] == "started")
    later, urgent = chat.prompt("say('later')"), chat.prompt("say('urgent')")

    chat.do(f"turns/{urgent}/send")
    chat.finish(later)

    assert chat.turn(slow)["state"] == "interrupted"
    assert [event["turn"] for event in chat.events("prompt")] == [slow, urgent, later]


def test_one_of_two_answers_counts(server):
    chat = server.api.start("fake")
    turn = chat.prompt("say(ask())")
    route = f"{chat.path}/requests/{chat.request()['request']}"
    assert server.api.request("post", route, json={"option": "perhaps"}).status_code == 400
    people = {option: server.client(option.title()) for option in ("yes", "no")}

    with ThreadPoolExecutor(2) as pool:
        sent = {
            o: pool.submit(p.request, "post", route, json={"option": o}) for o, p in people.items()
        }

    winner = {reply.result().status_code: option for option, reply in sent.items()}
    assert sorted(winner) == [200, 409]
    assert chat.finish(turn)["reply"] == winner[200]
    (answer,) = chat.events("answer")
    assert (answer["option"], answer["author"]["name"]) == (winner[200], winner[200].title())


def test_stop_works_while_an_approval_waits_and_the_queue_is_kept(server):
    chat = server.api.start("fake")
    turn, queued = chat.prompt("say(ask())"), chat.prompt("say('kept')")
    request = chat.request()["request"]

    stopped = chat.do("stop")

    assert (stopped["state"], stopped["requests"]) == ("stopped", [])
    assert (chat.turn(turn)["state"], chat.turn(queued)["state"]) == ("interrupted", "queued")
    assert [event["request"] for event in chat.events("withdrawn")] == [request]
    late = server.api.request("post", f"{chat.path}/requests/{request}", json={"option": "yes"})
    assert late.status_code == 409
    chat.do(f"turns/{queued}/send")
    assert chat.finish(queued)["reply"] == "kept"


def test_a_client_that_reconnects_gets_no_gap_and_no_double(server):
    chat = server.api.start("fake")
    chat.prompt("for n in range(300): say(f'{n} '); time.sleep(0.002)")
    seen = []

    while not seen or seen[-1].get("state") != "completed":
        socket = server.api.socket()
        socket.send(subscribe=chat.id, after=len(seen))
        seen += socket.receive()["events"]
        socket.close()

    assert seen == chat.events()
    assert [event["seq"] for event in seen] == list(range(1, len(seen) + 1))
    assert "".join(e["text"] for e in seen if e["type"] == "text").split() == list(
        map(str, range(300))
    )


def test_a_burst_of_text_and_tool_calls_keeps_its_order(server):
    chat = server.api.start("fake")

    chat.run(
        "for n in range(600):\n"
        "    call = dict(toolCallId=str(n), title=f'{n} ', status='completed')\n"
        "    say(f'{n} ') if n % 70 else update('tool_call', **call)"
    )

    shown = " ".join(
        e.get("text") or e.get("title", "") for e in chat.events() if e["type"] != "prompt"
    )
    assert shown.split() == [str(n) for n in range(600)]


def test_the_transcript_pages_in_both_directions(server):
    chat = server.api.start("fake")
    chat.run(
        "for n in range(9): update('tool_call', toolCallId=str(n), title='t', status='failed')"
    )
    events, route = chat.events(), f"{chat.path}/events"

    assert server.api.get(route, after=2, limit=3) == {"events": events[2:5], "more": True}
    assert server.api.get(route, before=10**9, limit=3) == {"events": events[-3:], "more": True}
    assert server.api.get(route, before=3) == {"events": events[:2], "more": False}
    assert server.api.get(route, after=10**9) == {"events": [], "more": False}


def test_followers_see_sessions_watchers_files_and_deletions(server, folder):
    follower, viewer = server.api.socket(), server.client("Viewer").socket()
    follower.send(follow=True)
    assert follower.receive() == {"type": "sessions", "sessions": [], "all": True}
    chat = server.api.start("fake", cwd=folder.name)

    def watchers(names):
        def matches(message):
            return [[p["name"] for p in s["watchers"]] for s in message.get("sessions", [])] == [
                names
            ]

        return follower.receive(matches)

    viewer.send(subscribe=chat.id, after=0)
    watchers(["Viewer"])
    viewer.close()
    watchers([])
    chat.prompt("sh('echo x > made.txt')")
    follower.send(saved=follower.receive(lambda m: m.get("type") == "save")["id"])
    follower.receive(lambda m: f"{folder.name}/made.txt" in m.get("paths", []))
    server.api.call("delete", chat.path)
    assert follower.receive(lambda m: m.get("type") == "deleted")["id"] == chat.id
    follower.close()


def test_a_deleted_session_is_gone_from_the_disk(server):
    chat = server.api.start("fake")
    chat.run("say('a pasted ' + 'confidence')  # never-to-be-kept")

    server.api.call("delete", chat.path)

    assert server.api.request("get", chat.path).status_code == 404
    stored = b"".join(f.read_bytes() for f in server.home.glob("data/agents/*/sessions.db*"))
    assert stored and b"never-to-be-kept" not in stored and b"a pasted confidence" not in stored
