"""What an agent does after waking by itself is for whoever asked last."""

from jupyter_agents.testing import Run, Say
from tests.support.jobs import waiting_command
from tests.support.notebooks import use
from tests.support.waiting import until


def test_a_task_delegated_unprompted_is_the_last_askers(server, folder, script):
    chat = server.api.start("claude", cwd=folder.name)
    guest = server.client("Grace").join(chat)
    guest.run(script(Run(waiting_command(folder), background=True), Say("Started.")))
    server.model.script("<task-notification>", use("delegate", task="say('Hi')", agent="fake"))
    try:
        (folder / "go").touch()
        chat.answer(chat.request())
        task = until(lambda: chat.events("task"))[0]["task"]
    finally:
        server.model.script("<task-notification>")

    assert server.api.get(f"sessions/{task}")["owner"]["name"] == "Grace"
    server.api.call("delete", chat.path)
