"""Files that people attach to prompts."""

import base64
import json

from jupyter_agents.testing import Run, Say
from tests.support.files import artifacts, content, png, send, upload

MIB = 1 << 20


def test_an_agent_sees_an_image_reads_a_table_and_hands_a_file_back(
    server, folder, agent, script, model
):
    chat = server.api.start(agent, cwd=folder.name)
    picture, table = upload(chat, "plot", png()), upload(chat, "données 1.csv", b"a,b\n1,2\n")
    command = f"tail -n 1 '{table['location']}' > \"$JUPYTER_AGENTS_OUTBOX/last.csv\""

    turn = send(chat, script(Run(command), Say("Read.")), picture["file"], table["file"])

    assert (turn["state"], turn["reply"], turn["changes"]) == ("completed", "Read.", [])
    asked = json.dumps(model.requests[-1], ensure_ascii=False)
    assert table["location"] in asked
    image = {"codex": '"input_image"', "claude": '"type": "image"'}[agent]
    assert image in asked and base64.b64encode(png()).decode() in asked
    assert [each["path"] for each in chat.events("prompt")[0]["context"]] == [
        "plot",
        "données 1.csv",
    ]
    [file] = artifacts(chat)
    assert (file["name"], file["turn"], content(chat, file)) == ("last.csv", turn["id"], b"1,2\n")
    assert list(folder.iterdir()) == []
