"""Going on with conversations that the real programs began in a shell."""

import json

from jupyter_agents.agents.conversations import claude, codex
from jupyter_agents.agents.conversations.saved import Asked, Saved
from jupyter_agents.testing import Run, Say, Write
from tests.support import notebooks
from tests.support.client import Chat, changes
from tests.support.outside import converse
from tests.support.server import KEY


def test_a_conversation_goes_on_with_our_tools_and_its_original_stays(
    server, folder, agent, script, model
):
    first = script(Run("echo $MODEL_KEY; exit 3"), Write("a.txt", "a\n"), Say("It is teal."))
    converse(server, agent, folder, first, second := script(Say("Noted.")))

    def listed():
        return [
            c for c in server.api.get("conversations")["conversations"] if c["cwd"] == folder.name
        ]

    (found,) = listed()
    assert (found["agent"], found["title"], found["session"]) == (agent, first, None)
    (original,) = server.home.glob(f".{agent}/**/*{found['id']}.jsonl")
    before = original.read_bytes()

    chat = Chat(server.api, server.api.post("sessions", conversation=found["id"])["id"])

    assert [event["text"] for event in chat.events("prompt")] == [first, second]
    assert [event["text"].strip() for event in chat.events("text")] == ["It is teal.", "Noted."]
    ran, wrote = chat.tools()
    assert (ran["command"], ran["status"]) == ("echo $MODEL_KEY; exit 3", "failed")
    assert KEY.encode() in before and KEY not in json.dumps(chat.events())
    assert wrote["paths"] == [f"{folder.name}/a.txt"] and "+a" in wrote["patches"][0]["diff"]

    notebooks.write(folder / "n.ipynb", "seen = 'by our tool'")
    read = notebooks.use("read_notebook", path="n.ipynb")
    turn = chat.run(script(read, Write("b.txt", "b\n"), Say("Went on.")))

    assert (turn["reply"], changes(turn)) == ("Went on.", {f"{folder.name}/b.txt": "added"})
    told = json.dumps([r for r in model.requests if turn["prompt"] in json.dumps(r)])
    assert "It is teal." in told and "by our tool" in told and "earlier-conversation" not in told
    assert "outbox" in told.lower()
    chat.do("stop")
    assert original.read_bytes() == before
    assert [(each["id"], each["session"]) for each in listed()] == [(found["id"], chat.id)]
    assert found["id"] in server.cli("conversations").stdout
    server.api.call("delete", chat.path)
    assert [each["id"] for each in listed()] == [found["id"]]
    other = {"agent": "fake", "conversation": found["id"]}
    assert server.api.request("post", "sessions", json=other).status_code == 404


def write(file, *rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows) + '{"half a row')
    return file


def said(story):
    return [
        part.text if isinstance(part, Asked) else getattr(part, "title", None) or f"> {part.text}"
        for part in story.parts
    ]


def test_an_older_codex_file_is_read_without_what_was_rolled_back(tmp_path):
    def event(kind, **more):
        return {"type": "event_msg", "payload": {"type": kind, **more}}

    def item(kind, **more):
        return {"type": "response_item", "payload": {"type": kind, "call_id": "1", **more}}

    (root := tmp_path / "project").mkdir()
    (beside := tmp_path / "project-2").mkdir()
    rows = [
        event("user_message", message="Count"),
        item("function_call", name="shell", arguments='{"command": ["bash", "-lc", "wc a"]}'),
        item("function_call_output", output="3"),
        [],
        event("agent_message", message="Three."),
        event("user_message", message="Oops"),
        event("thread_rolled_back", num_turns=1),
    ]
    sources = {"a": {}, "b": {"cwd": str(beside)}, "c": {"source": {"subagent": "review"}}}
    for id, more in sources.items():
        about = {"type": "session_meta", "payload": {"id": id, "cwd": str(root), **more}}
        write(tmp_path / f"sessions/2025/rollout-{id}.jsonl", about, *rows)

    (found,) = codex.find(tmp_path, root)

    assert (found.id, found.cwd, found.title) == ("a", "", "Count")
    assert said(codex.read(found, str)) == ["Count", "wc a", "> Three."]


def test_a_codex_fork_has_its_originals_start(tmp_path):
    def asked(ordinal, text):
        item = {"type": "UserMessage", "id": text, "content": [{"text": text}]}
        payload = {"type": "item_completed", "item": item}
        return {"ordinal": ordinal, "type": "event_msg", "payload": payload}

    def about(**more):
        return {"type": "session_meta", "payload": {"history_mode": "paginated", **more}}

    write(tmp_path / "archived_sessions/rollout-a.jsonl", about(), asked(1, "One"), asked(2, "No"))
    base = {"thread_id": "a", "end_ordinal_exclusive": 2}
    fork = write(tmp_path / "sessions/rollout-b.jsonl", about(history_base=base), asked(3, "Two"))

    assert said(codex.read(Saved("b", fork, "", "", 0), str)) == ["One", "Two"]


def test_claude_codes_file_is_read_along_its_present_branch(tmp_path):
    def row(id, parent, kind, text, **more):
        return {"uuid": id, "parentUuid": parent, "type": kind, "message": {"content": text}} | more

    file = write(
        tmp_path / "a.jsonl",
        row("1", None, "user", "Count"),
        row("2", "1", "assistant", "Three."),
        row("3", "2", "user", "Rewound"),
        {"uuid": "4", "parentUuid": None, "logicalParentUuid": "2", "type": "system"},
        row("5", "4", "user", "A summary", isCompactSummary=True),
        row("6", "5", "user", "<command-name>/fit</command-name><command-args>a</command-args>"),
        row("7", "6", "user", "<local-command-stdout>x</local-command-stdout>"),
        row("8", "7", "assistant", "Fitted."),
        row("9", "8", "assistant", "A sub-agent's", isSidechain=True),
    )

    story = claude.read(Saved("a", file, "", "", 0), str)

    assert (said(story), story.end) == (["Count", "> Three.", "/fit a", "> Fitted."], "8")
