"""A private copy that an earlier version made keeps all that it held."""

import json

from tests.compatibility.copy_sample import SAMPLES
from tests.compatibility.test_samples import narrowed, unpacked
from tests.support.client import Chat
from tests.support.isolation import shell


def test_a_copy_of_the_first_release_gets_a_history_and_can_be_applied(new_server):
    server = new_server("--JupyterAgents.history_max_file_size=5000")  # `data.csv` is larger.
    unpacked(server, SAMPLES / "format-1.tar.xz")
    server.define_fake()
    ((session, then),) = json.loads((server.folder / "said.json").read_text()).items()
    api = server.start().api

    now = sorted(api.get(f"{session}/copy")["changes"], key=lambda change: change["path"])
    assert narrowed(now, then) == then
    diff = api.get(f"{session}/copy/diff", path="study/fit.py")
    assert (diff["before_text"], diff["after_text"]) == ("a\nb\nc\nd\n", "A\nb\nc\nd\n")

    chat = Chat(api, session.removeprefix("sessions/"))
    assert shell(chat, "git log --format=%s; echo new >later.txt").split() == ["Mine", "Begin"]
    chat.undo(api.get(f"{session}/turns")["turns"][-1])
    (fit := server.root / "study/fit.py").write_text("a\nb\nc\nD\n")
    assert chat.do("copy/apply")["applied"] == ["study/fit.py", "study/old.txt", "study/saved.txt"]
    assert fit.read_text() == "A\nb\nc\nD\n"
