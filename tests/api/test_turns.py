"""The real Codex and Claude Code at work, on the scripted model."""

from jupyter_agents.testing import Edit, Plan, Run, Say, Think, Write
from tests.support.client import changes


def test_a_turn_streams_asks_edits_and_is_undone(server, folder, agent, script):
    (folder / "model.py").write_bytes(b"rate = 1\nsteps = 2\n")
    chat = server.api.start(agent, cwd=folder.name)
    turn = chat.prompt(
        script(
            Think("The rate looks wrong."),
            Say("I will fix it."),
            Plan({"Fix the rate": "in_progress", "Report": "pending"}),
            Run("python -c \"open('log.txt', 'w').write('ran'); print(6 * 7)\""),
            Edit("model.py", "rate = 1", "rate = 5"),
            Write("notes.md", "Fixed.\n"),
            Say("All done."),
        )
    )

    request = chat.request()
    assert request["command"].startswith("python -c")
    assert chat.info()["state"] == "waiting"
    assert not (folder / "log.txt").exists()
    chat.answer(request)
    turn = chat.finish(turn, answer=None)

    assert (turn["state"], turn["reply"]) == ("completed", "I will fix it.\n\nAll done.")
    assert "".join(e["text"] for e in chat.events("reasoning")) == "The rate looks wrong."
    assert chat.events("plan")[-1]["steps"] == [
        {"text": "Fix the rate", "status": "in_progress"},
        {"text": "Report", "status": "pending"},
    ]
    command, *_, edit, _ = chat.tools()
    assert (command["status"], command["output"].strip()) == ("completed", "42")
    assert "-rate = 1\n+rate = 5\n" in edit["patches"][0]["diff"]
    usage = chat.info()["usage"]
    assert 0 < usage["context_used"] < usage["input_tokens"] < usage["context_size"]
    assert changes(turn) == {
        f"{folder.name}/log.txt": "added",
        f"{folder.name}/model.py": "modified",
        f"{folder.name}/notes.md": "added",
    }
    assert [c["certainty"] for c in turn["changes"]] == ["inferred", "exact", "exact"]
    diff = server.api.get(f"{chat.path}/turns/{turn['id']}/diff", path=f"{folder.name}/model.py")
    assert diff["diff"] == "@@ -1,2 +1,2 @@\n-rate = 1\n+rate = 5\n steps = 2\n"

    outcome = chat.undo(turn)

    assert sorted(outcome["applied"]) == sorted(changes(turn))
    assert {f.name: f.read_bytes() for f in folder.iterdir()} == {
        "model.py": b"rate = 1\nsteps = 2\n"
    }
