"""Typing that the server has not heard yet: during a restart, or as an agent removes its cell."""

import json

from playwright.sync_api import expect

from tests.support import notebooks
from tests.support.waiting import until

# While `window.held` is an array, what the page sends to a document's room collects there.
SLOW_LINE = """() => { const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
    const slow = window.held && this.url.includes('/room/json');
    slow ? held.push(() => send.call(this, data)) : send.call(this, data);
}}"""


def click_end_of(lab, text):
    lab.page.locator(".cm-line:visible", has_text=text).click()
    lab.page.keyboard.press("End")


def test_every_tab_rejoins_after_a_restart_with_its_typing(new_server, visit):
    server = new_server(lab=True).start()
    (script := server.root / "fit.py").write_text("x = 1\n")
    book = notebooks.write(server.root / "study.ipynb", "a = 1", "b = 2", "c = 3")
    lab = visit("Ada", at=server)
    lab.open("fit.py")
    lab.open("study.ipynb")

    until(lambda: "language_info" in json.loads(book.read_text())["metadata"])  # It has a kernel.
    away = lab.dialog.filter(has_text="Server Connection Error")
    lab.page.add_locator_handler(away, lambda: away.get_by_role("button").last.click())
    server.stop()
    click_end_of(lab, "a = 1")
    lab.page.keyboard.type("1")
    click_end_of(lab, "b = 2")
    lab.page.keyboard.type("2")
    lab.page.get_by_role("tab", name="fit.py").click()
    click_end_of(lab, "x = 1")
    lab.page.keyboard.type("0")
    notebooks.write(book, "a = 1")  # Meanwhile a job drops two cells.
    server.start()

    until(lambda: script.read_text() == "x = 10\n")
    until(lambda: notebooks.sources(book) == ["a = 11", "b = 22"])
    expect(lab.page.get_by_role("button", name="Reload", exact=True)).to_have_count(0)

    # Without the journal a tab cannot rejoin, but its typing is kept before it is told so.
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
    server.stop()
    next(server.home.rglob("journal.db")).unlink()
    click_end_of(lab, "x = 10")
    lab.page.keyboard.type("0")
    server.start()
    expect(lab.dialog).to_contain_text("what you typed is in the file's history")
    until(lambda: script.read_text() == "x = 100\n")


def test_a_cell_that_is_removed_as_someone_types_keeps_every_key(server, lab):
    book = notebooks.write(server.root / "study.ipynb", "a = 1", "b = 2", "c = 3", "d = 4")
    lab.open("study.ipynb")
    page, keyboard = lab.page, lab.page.keyboard
    page.evaluate(SLOW_LINE)
    chat = server.api.start("fake")
    until(lambda: "language_info" in json.loads(book.read_text())["metadata"])

    def rewrite(change):
        chat.run(
            f"import json\nbook = json.load(open('study.ipynb')); cells = book['cells']\n{change}\n"
            "json.dump(book, open('study.ipynb', 'w'))"
        )

    def type_during(change, line):
        click_end_of(lab, line)
        page.evaluate("window.held = []")
        keyboard.type(" + x")
        editor = page.locator(".cm-content:focus").element_handle()
        rewrite(change)
        while editor.evaluate("node => node.isConnected"):
            keyboard.type("d")  # Outside an editor, two of these delete a cell.
            yield "d"
        keyboard.type("dd")
        page.evaluate("held.splice(0).forEach(send => send()); window.held = null")
        yield "dd"

    deleted = "b = 2 + x" + "".join(type_during("del cells[1]", "b = 2"))
    until(lambda: notebooks.sources(book) == ["a = 1", deleted, "c = 3", "d = 4"])
    expect(page.get_by_text("so it has been kept")).to_be_visible()

    retype = "cells[2] = dict(id='c', cell_type='markdown', metadata={}, source='c = 3\\n\\nNote')"
    retyped = "c = 3 + x" + "".join(type_during(retype, "c = 3")) + "\n\nNote"
    until(lambda: notebooks.sources(book) == ["a = 1", deleted, retyped, "d = 4"])
    assert notebooks.cells(book)[2]["cell_type"] == "markdown"

    # Typing that the agent could read is its to delete, and later keys harm no other cell.
    click_end_of(lab, "b = 2")
    rewrite("del cells[1]")
    expect(page.locator(".jp-Notebook .jp-Cell")).to_have_count(3)
    keyboard.type("add")
    click_end_of(lab, "a = 1")
    keyboard.type("!")
    until(lambda: notebooks.sources(book) == ["a = 1!", retyped, "d = 4"])
