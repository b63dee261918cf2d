"""Documents are opened, closed and remembered, and servers stop or die, while people type."""

import asyncio
import contextlib
import secrets
import shutil
import sqlite3
import threading

from jupyter_ydoc import YNotebook
from pycrdt import Doc, Text

from jupyter_agents.live.documents.journal import LEAST_SQUASHED, Journal
from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.waiting import until

# Like a request that is still being served when the server stops, and that has used threads.
UNFINISHED_TASK = """
import anyio, asyncio, time
async def work():
    await asyncio.gather(anyio.to_thread.run_sync(time.sleep, 0.2), hold())
async def hold():
    await anyio.to_thread.run_sync(time.sleep, 0)
    await forever.wait()
forever = asyncio.Event()
c.FileContentsManager.post_save_hook = lambda **_: asyncio.ensure_future(work())
"""


def journal_of(server):
    return b"".join(
        file.read_bytes() for file in server.home.glob("data/agents/collaboration/*/journal.db*")
    )


def after_a_crash(server, scratch):
    """The one notebook, as a copy of the journal has it."""
    for file in server.home.glob("data/agents/collaboration/*/journal.db*"):
        shutil.copy(file, scratch)
    notebook = YNotebook(Doc())
    with contextlib.closing(sqlite3.connect(scratch / "journal.db")) as db:
        for (update,) in db.execute("SELECT data FROM updates ORDER BY rowid"):
            notebook.ydoc.apply_update(update)
    return notebook


def test_a_tab_that_opens_as_the_last_one_closes_is_served_and_saved(server, folder):
    (file := folder / "notes.md").write_text("<0>\n")
    client, path = server.client("Ada"), f"{folder.name}/notes.md"
    tab = Editor(client, path)
    for n in range(1, 13):
        (leaving := threading.Timer(n / 2000, tab.close)).start()
        tab = Editor(client, path)
        leaving.join()
        assert tab.type(f"<{n}>", after=f"<{n - 1}>")
        until(lambda tab=tab, n=n: tab.receive() or f"<{n}>" in file.read_text())
    tab.close()
    assert file.read_text() == "".join(f"<{n}>" for n in range(13)) + "\n"


def test_typing_that_is_dropped_with_the_last_tab_is_in_history(server, folder, opened):
    (file := folder / "draft.md").write_text("one\n")
    ada = opened(file, autosave=False)
    ada.type(" more", after="one")
    ada.is_heard()
    ada.close()

    def kept():
        versions = server.api.get("history/versions", path=ada.path)["versions"]
        return next((version for version in versions if version["unsaved"]), None)

    version = until(kept)
    assert (
        server.api.request("get", f"history/versions/{version['id']}/content").text == "one more\n"
    )
    assert opened(file).text == file.read_text() == "one\n"


def test_unsaved_typing_outlives_a_crash_and_a_stop_and_a_lost_journal_garbles_nothing(
    new_server, tmp_path
):
    server = new_server("--YDocExtension.document_save_delay=3600")
    (server.home / ".jupyter/jupyter_server_config.py").write_text(UNFINISHED_TASK)
    file = notebooks.write(server.root / "study.ipynb", "a = 1", minor=4)
    ada = Editor(server.start().client("Ada"), file.name)
    ada.type("_crash", after="a")
    until(lambda: (kept := after_a_crash(server, tmp_path)).dirty and "_crash" in str(kept.get()))
    ada.close()
    server.kill()

    server.start()
    ada.connect()
    until(lambda: notebooks.sources(file) == ["a_crash = 1"])
    ada.switch_autosave_off()
    ada.type("_stop", after="crash")
    ada.is_heard()
    server.stop()  # It fails unless the process ends.
    assert notebooks.sources(file) == ["a_crash_stop = 1"]

    ada.close()
    next(server.home.rglob("journal.db")).write_bytes(b"damaged" * 1000)
    notebooks.write(file, "something = 'else'", "b = 2", minor=4)
    server.start()
    ada.connect()
    assert ada.refusal["reloadable"]
    assert Editor(server.api, file.name).sources == ["something = 'else'", "b = 2"]


def test_a_purge_erases_what_was_typed_in_open_closed_and_moved_documents(server, folder, opened):
    words = {name: secrets.token_hex(8) for name in ("open", "closed", "moved", "linked", "other")}
    (vault := folder / "vault").mkdir()
    (folder / "latest").symlink_to("vault")
    places = {"moved": folder, "other": folder, "linked": folder / "latest"}
    tabs = {}
    for name, word in words.items():
        (file := places.get(name, vault) / name).write_text("key=\n")
        tabs[name] = opened(file)
        tabs[name].type(word, after="key=")
        until(lambda word=word, file=file: word in file.read_text())
        until(lambda word=word: word.encode() in journal_of(server))
    tabs["closed"].close()
    tabs["moved"].close()
    server.api.post("history/checkpoints")
    (folder / "moved").rename(vault / "moved")
    server.api.post("history/checkpoints")

    server.api.post("history/purge", path=f"{folder.name}/vault")

    assert [name for name, word in words.items() if word.encode() in journal_of(server)] == [
        "other"
    ]
    tabs["open"].type("!", after="key=")
    until(lambda: "key=!" in (vault / "open").read_text())


def test_the_journal_keeps_to_its_budget_and_to_what_a_document_holds(tmp_path):
    async def write(journal, name, sizes):
        document = Doc()
        text = document.get("source", type=Text)
        await journal.begin(name)
        for size in sizes:
            before = document.get_state()
            text.clear()
            text += secrets.token_hex(size // 2)
            journal.append(name, document.get_update(before))
        return str(text)

    async def text_of(journal, name):
        document = Doc()
        for update, _ in await journal.read(name):
            document.apply_update(update)
        return str(document.get("source", type=Text))

    async def story():
        journal = Journal(tmp_path / "journal.db", 3 * LEAST_SQUASHED, lambda id: id)
        edited = await write(journal, "edited", [100_000] * 100)
        closed = {}
        for name in "abcdefgh":
            closed[name] = await write(journal, name, [600_000])
            journal.end(name)
        assert await text_of(journal, "edited") == edited
        assert [await text_of(journal, name) for name in "ah"] == ["", closed["h"]]
        await journal.close()

    asyncio.run(story())
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 3.1 * LEAST_SQUASHED


def test_tabs_rejoin_whatever_was_noted_of_their_server_or_else_hand_their_typing_over(new_server):
    server = new_server()
    (script := server.root / "fit.py").write_text("x = 1\n")
    (notes := server.root / "notes.md").write_text("x\n")
    book = notebooks.write(server.root / "study.ipynb", "x = 1", "y = 2", minor=4)
    client = server.start().client("Ada")
    tabs = [Editor(client, file.name) for file in (script, book, notes)]

    def type_during_a_restart(keys, meanwhile):
        server.stop()
        for tab in tabs:
            tab.close()
            tab.type(keys, after="x")
            tab.document.dirty = True  # As a browser does.
        meanwhile()
        server.start()
        for tab in tabs:
            tab.connect()

    type_during_a_restart("2", next(server.home.rglob("sessions.json")).unlink)
    until(lambda: [tab.receive() for tab in tabs] and script.read_text() == "x2 = 1\n")
    until(lambda: notebooks.sources(book) == ["x2 = 1", "y = 2"] and notes.read_text() == "x2\n")
    until(lambda: not any(tab.receive() or tab.document.dirty for tab in tabs))
    assert [tab.refusal for tab in tabs] == [None] * 3

    def lose_the_journal():
        next(server.home.rglob("journal.db")).unlink()
        notes.write_text("rewritten\n")

    type_during_a_restart("1", lose_the_journal)
    assert all(tab.refusal["reloadable"] for tab in tabs)
    until(lambda: script.read_text() == "x12 = 1\n")
    until(lambda: notebooks.sources(book) == ["x12 = 1", "y = 2"])
    kept = server.api.get("history/versions", path="notes.md")["versions"][0]
    assert server.api.request("get", f"history/versions/{kept['id']}/content").text == "x12\n"
    assert notes.read_text() == "rewritten\n"
