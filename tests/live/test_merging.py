"""An agent writes to files that people have open."""

import os
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from jupyter_agents.testing import Run, Say, Wait
from tests.live.conftest import SAVE_DELAY
from tests.support import races
from tests.support.editor import Editor
from tests.support.waiting import until


def authors(server, file):
    """Oldest first, for versions that were on disk."""
    path = str(file.relative_to(server.root))
    versions = server.api.get("history/versions", path=path)["versions"]
    return [v["author"].get("agent") or v["author"].get("name") for v in reversed(versions)]


def content_of(server, version):
    return server.api.request("get", f"history/versions/{version}/content").text


def begin(server, folder, *commands):
    """A turn whose agent runs each shell command when the test asks for the next."""
    chat = server.api.start("fake")
    gates = [server.folder / f"{folder.name}-{n}" for n in range(len(commands) + 1)]
    steps = [
        f"wait_for({str(gate)!r}); sh({f'cd {folder.name}; {command}'!r})"
        for gate, command in zip(gates, [*commands, "true"], strict=True)
    ]
    turn = chat.prompt("say('Begun.'); " + "; ".join(steps))
    until(lambda: chat.events("text"))

    def go():
        gates.pop(0).touch()
        return None if gates else chat.finish(turn)

    return chat, go


def test_unsaved_typing_and_the_agents_edit_both_stay_and_each_has_its_author(
    server, folder, opened
):
    (file := folder / "model.py").write_text("rate = 1\nsteps = 2\nseed = 3\n")
    ada, bob = opened(file, autosave=False), opened(file, "Bob", autosave=False)
    chat, go = begin(server, folder, "sed -i s/3/42/ model.py")
    ada.type("0  # é😀", after="rate = 1")
    bob.shows("😀")

    go()
    bob.shows("seed = 42")
    assert bob.text == "rate = 10  # é😀\nsteps = 2\nseed = 42\n"
    assert file.read_text() == "rate = 1\nsteps = 2\nseed = 42\n"
    assert bob.save() == "success"
    assert file.read_text() == bob.text
    turn = go()
    assert authors(server, file)[-2:] == ["fake", "Ada"]

    ada.type("00", after="steps = 2")
    bob.shows("200")
    assert chat.undo(turn)["applied"] == [f"{folder.name}/model.py"]
    bob.shows("seed = 3")
    assert bob.text == file.read_text() == "rate = 10  # é😀\nsteps = 200\nseed = 3\n"


def test_a_rewrite_from_an_older_read_keeps_typing_that_was_saved_since(server, folder, opened):
    (file := folder / "notes.md").write_text("one\ntwo\nthree\n")
    ada = opened(file)
    _, go = begin(server, folder, r"printf 'one\ntwo\nTHREE\n' > notes.md")
    for keys, after in ((" and", "one"), (" a half", "and")):
        ada.type(keys, after)
        until(lambda keys=keys: keys in file.read_text())

    go()
    until(lambda: file.read_text() == "one and a half\ntwo\nTHREE\n")
    ada.shows("THREE")
    assert ada.text == file.read_text()
    assert ada.trouble is None
    go()


def test_another_turn_or_a_checkpoint_does_not_forget_what_an_agent_has_read(
    server, folder, opened
):
    (file := folder / "notes.md").write_text("one\ntwo\nthree\n")
    ada = opened(file)
    _, go = begin(server, folder, r"printf 'one\ntwo\nTHREE\n' > notes.md")
    ada.type(" and a half", after="one")
    until(lambda: "half" in file.read_text())
    server.api.start("fake").run("say('Hello.')")
    server.api.post("history/checkpoints")

    go()
    until(lambda: file.read_text() == "one and a half\ntwo\nTHREE\n")
    go()


def test_going_back_to_an_earlier_version_on_purpose_is_followed(folder, opened):
    (file := folder / "notes.md").write_text("one\n")
    ada = opened(file)
    ada.type(" more", after="one")
    until(lambda: "more" in file.read_text())
    assert ada.save() == "success"  # A write in the midst of the save would count as before it.

    file.write_text("one\n")
    os.utime(file, (0, 0))  # An older time must not hide a write.
    until(lambda: ada.text == "one\n")


def test_where_both_changed_a_line_the_persons_stays_and_the_agents_is_in_history(
    server, folder, opened
):
    (file := folder / "model.py").write_text("rate = 1\nsteps = 2\nend\n")
    ada = opened(file, autosave=False)
    _, go = begin(server, folder, r"printf 'rate = 5\nsteps = 6\nend\nmore\n' > model.py")
    ada.type("0", after="rate = 1")
    ada.type("mine\n", after="end\n")
    ada.is_heard()

    go()
    trouble = until(lambda: ada.trouble)
    assert ada.text == "rate = 10\nsteps = 6\nend\nmine\nmore\n"
    assert (trouble["kind"], trouble["agent"]) == ("conflict", "fake")
    assert content_of(server, trouble["version"]) == "rate = 5\nsteps = 6\nend\nmore\n"
    go()


def test_a_file_that_is_still_being_written_is_neither_shown_nor_saved_over(folder, opened):
    (file := folder / "table.csv").write_text("head\n1\n2\n")
    ada = opened(file)
    with file.open("w") as slow:
        slow.write("he")
        slow.flush()
        ada.type("er", after="head")
        ada.receive(3 * SAVE_DELAY)
        assert (ada.text, file.read_text()) == ("header\n1\n2\n", "he")
        slow.write("ad\n1\n2\n3\n")
    until(lambda: file.read_text() == "header\n1\n2\n3\n")


def test_a_deleted_file_is_not_brought_back_until_someone_saves(server, folder, opened):
    (file := folder / "gone.py").write_text("x = 1\n")
    ada = opened(file)
    file.unlink()
    assert until(lambda: ada.trouble)["kind"] == "deleted"
    ada.type("0", after="1")

    def kept():
        versions = server.api.get("history/versions", path=ada.path)["versions"]
        return next((v for v in versions if v["unsaved"]), None)

    assert content_of(server, until(kept)["id"]) == "x = 10\n"
    assert not file.exists()
    assert ada.save() == "success"
    assert file.read_text() == "x = 10\n"
    until(lambda: ada.trouble is None)


def test_a_document_follows_its_file_through_a_rename(server, folder, opened):
    (file := folder / "old.py").write_text("x = 1\n")
    ada = opened(file)
    renamed = {"path": f"{folder.name}/new.py"}
    server.api.http.patch(f"api/contents/{ada.path}", json=renamed).raise_for_status()
    ada.type("0", after="1")
    until(lambda: (folder / "new.py").read_text() == "x = 10\n")
    (folder / "new.py").write_text("x = 10\ny = 2\n")
    ada.shows("y = 2")
    assert not file.exists()
    assert ada.trouble is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"one\r\ntwo\r\n", b"one!\r\nnew\r\ntwo\r\n"),
        (b"one\r\ntwo\nthree\r\nend", b"one!\r\nnew\r\ntwo\nthree\r\nend"),
        (b"\xef\xbb\xbfone\ntwo", b"\xef\xbb\xbfone!\nnew\ntwo"),
    ],
)
def test_typing_keeps_line_endings_and_byte_order_marks(folder, opened, before, after):
    (file := folder / "windows.txt").write_bytes(before)
    ada = opened(file)
    assert "\r" not in ada.text
    ada.type("!\nnew", after="one")
    until(lambda: file.read_bytes() != before)
    assert file.read_bytes() == after


def test_saving_keeps_links_modes_owners_and_access_lists(folder, opened):
    for name in ("plain", "linked", "target"):
        (folder / name).write_text("text\n")
    os.link(folder / "linked", folder / "twin")
    (folder / "pointer").symlink_to("target")
    entries = [(1, 7, -1), (2, 6, 4242), (4, 4, -1), (16, 6, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(folder / "plain", "system.posix_acl_access", access)
    if os.getuid() == 0:
        os.chown(folder / "plain", 4242, 4243)
    before = (folder / "plain").stat()

    for name in ("plain", "linked", "pointer"):
        ada = opened(folder / name)
        ada.type("!", after="text")
        ada.is_heard()
        assert ada.save() == "success"

    assert {file.read_text() for file in folder.iterdir()} == {"text!\n"}
    assert len(list(folder.iterdir())) == 5
    assert (folder / "pointer").is_symlink()
    after = (folder / "plain").stat()
    assert (after.st_mode, after[4:6]) == (before.st_mode, before[4:6])
    assert os.getxattr(folder / "plain", "system.posix_acl_access") == access


def test_no_race_loses_a_key_or_an_edit(server, folder):
    _, go = begin(server, folder)  # Outside a turn, a read counts for two seconds only.

    def run(seed):
        return races.race(server, server.client("Ada"), seed, SAVE_DELAY, patience=20)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(24))) == [races.Result(False, False, False)] * 24
    go()


def test_the_real_programs_hear_at_once_that_they_broke_an_open_notebook(
    server, folder, opened, agent, script, model
):
    (file := folder / "study.ipynb").write_text(races.content(notebook=True))
    ada, pause = opened(file), Wait()
    chat = server.api.start(agent, cwd=folder.name)
    turn = chat.prompt(script(Run("echo '{\"cells\": [' > study.ipynb"), pause, Say("Done.")))
    until(
        lambda: ([chat.answer(request) for request in chat.info()["requests"]] and 0) or ada.trouble
    )
    pause.release()
    chat.finish(turn)
    until(lambda: f"After your write, {ada.path} is not valid JSON" in str(model.requests))


def test_a_tab_sleeps_through_a_restart_while_the_file_changes(new_server):
    server = new_server()
    server.define_fake()
    (file := server.root / "study.ipynb").write_text(races.content(notebook=True))
    server.start()
    Editor(server.api, file.name).close()
    server.stop()
    server.start()  # The room now comes from its store.
    ada = Editor(server.client("Ada"), file.name)
    server.api.start("fake").run("sh('sed -i s/part_1/agents/ study.ipynb')")
    ada.shows("agents = 1")
    ada.close()
    ada.type(" asleep", after="<5>")
    server.stop()

    file.write_text(file.read_text().replace("part_7", "meanwhile"))
    server.start()
    ada.connect()
    until(lambda: "asleep" in file.read_text())
    ada.shows("meanwhile")
    expected = [
        f"part_{n} = {n}  # <{n}>".replace("part_1", "agents").replace("part_7", "meanwhile")
        for n in range(races.PARTS)
    ]
    expected[5] += " asleep"
    assert ada.sources == expected
    until(lambda: authors(server, file)[-3:] == ["fake", None, "Ada"])
    assert {path.name for path in server.root.iterdir()} <= {file.name, ".ipynb_checkpoints"}
    assert not list(server.folder.glob(".jupyter*"))
