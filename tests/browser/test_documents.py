"""Open documents and agents' changes to their files."""

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from jupyter_agents.testing import Run, Say, Wait
from tests.browser.lab import button
from tests.support.waiting import until

KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}


def write_notebook(path, *sources):
    nbformat.write(new_notebook(cells=list(map(new_code_cell, sources)), metadata=KERNEL), path)


def open_slowly(lab, path):
    """jupyter-collaboration asks whether to go on waiting, until the document has come."""
    held = []
    lab.page.route("**/api/collaboration/session/**", lambda route: held.append(route), times=1)
    lab.page.evaluate("window.leaveQuestions = true")
    lab.command("docmanager:open", path=path)
    expect(lab.dialog).to_contain_text("taking some time to load")
    until(lambda: lab.page.title() and held)  # Playwright calls handlers only during a call.
    held[0].continue_()
    expect(lab.dialog).to_have_count(0)
    lab.open(path)


def test_unsaved_typing_is_saved_before_a_turn_and_survives_its_undo(server, model, lab):
    notes = server.root / "notes.txt"
    notes.write_text("saved\n")
    open_slowly(lab, "notes.txt")
    lab.editor.press_sequentially("typed ")

    chat = lab.start("trusted")
    chat.ask(model.script("Shout", Run("echo SHOUT >> notes.txt"), Say("Shouted.")), "Shouted.")
    assert notes.read_text() == "typed saved\nSHOUT\n"
    expect(lab.editor).to_contain_text("SHOUT")

    button(chat.changes, "Undo").click()
    lab.confirm("Undo")
    expect(lab.editor).to_have_text("typed saved")
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)

    notes.write_text("")
    expect(lab.editor).to_have_text("")


def test_without_collaboration_clean_documents_reload_and_dirty_ones_do_not(
    new_server, model, visit
):
    server = new_server("--YDocExtension.disable_rtc=True", lab=True)

    work_without_collaboration(server, model, visit)


def work_without_collaboration(server, model, visit):
    server.define("trusted", driver="codex", title="Trusted", permissions="auto")
    (server.home / ".jupyter/jupyter_server_config.py").write_text(
        "from jupyter_agents.api import news\n"
        "news.SAVE_PATIENCE = 60  # A page on a busy machine would be taken to be asleep."
    )
    lab = visit("Ada", at=server.start())
    (server.root / "long.txt").write_text("".join(f"old {n}\n" for n in range(1, 301)))
    (server.root / "mine.txt").write_text("old\n")
    write_notebook(server.root / "study.ipynb", *(f"'old {n}'" for n in range(60)))
    lab.open("study.ipynb")
    lab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.content.model.getMetadata('language_info')?.version"
    )
    lab.command("docmanager:save")  # The kernel has described itself, which counts as an edit.
    chat = lab.start("trusted")
    rewrite = model.script("Renew", Run("sed -i s/old/new/ study.ipynb"), Say("Renewed."))

    requests = []
    lab.page.on("request", lambda request: requests.append(request.url))

    def reads_of(name):
        return sum(f"api/contents/{name}?" in url and "content=1" in url for url in requests)

    lab.page.locator(".jp-Notebook .jp-InputPrompt").first.click()
    for _ in range(40):
        lab.page.keyboard.press("ArrowDown")
    active = lab.page.locator(".jp-Notebook .jp-Cell.jp-mod-active")
    expect(active).to_contain_text("old 40")
    chat.ask(rewrite, "Renewed.")
    expect(active).to_contain_text("new 40")
    assert reads_of("study.ipynb") == 1
    expect(active.get_by_role("group", name="Changed by Trusted")).to_be_visible()
    expect(active).to_be_in_viewport()
    expect(chat.box).to_be_focused()
    (server.root / "study.ipynb").write_text('{"cells": [')  # Broken: the open copy stays.

    pause, command = Wait(), Run("sed -i s/old/new/ *.txt && touch fresh.txt")
    chat.send(model.script("Again", Say("Soon."), pause, command, Say("Done again.")))
    expect(chat.transcript).to_contain_text("Soon.")
    lab.open("mine.txt")
    lab.editor.press_sequentially("mine ")
    lab.open("long.txt")
    lab.editor.press("Control+End")
    lab.editor.press("ArrowUp")
    requests.clear()
    pause.release()
    chat.finishes("Done again.")

    expect(lab.editor.get_by_text("new 300")).to_be_in_viewport()
    assert reads_of("long.txt") == 1  # A key pressed during a second read would be lost.
    expect(lab.page.get_by_text("Ln 300, Col 1")).to_be_visible()
    expect(lab.page.locator(".jp-DirListing-item", has_text="fresh.txt")).to_be_visible()
    lab.open("mine.txt")
    chat.ask(model.script("Anything else?", Say("Nothing else.")), "Nothing else.")
    expect(lab.editor).to_have_text("mine old")
    bar = lab.page.locator(".jp-Agents-trouble:visible")
    expect(bar).to_contain_text("Trusted changed this file while it has unsaved edits here")
    assert server.api.get("history/versions", path="mine.txt")["versions"][0]["unsaved"]
    lab.open("study.ipynb")
    expect(bar).to_contain_text("broke this file")
    expect(lab.dialog).to_have_count(0)
    assert (server.root / "mine.txt").read_text() == "new\n"

    # Two people have edits in one file as a turn begins. Both are kept, and no dialog asks.
    (both := server.root / "both.txt").write_text("text")
    labs = {"Ada": lab, "Bob": visit("Bob", at=server)}
    for name, each in labs.items():
        each.open(both.name)
        each.editor.press_sequentially(f"{name} ")
    chat.ask(model.script("Look", Say("Looked.")), "Looked.")

    def kept():
        versions = server.api.get("history/versions", path=both.name)["versions"]
        return {version["author"].get("name") for version in versions}

    until(lambda: kept() >= labs.keys())
    for each in labs.values():
        expect(each.dialog).to_have_count(0)
