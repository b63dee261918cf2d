"""Two people and an agent in the same open documents."""

import os

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Run, Say, Wait
from tests.browser.lab import button
from tests.support import notebooks
from tests.support.editor import Editor
from tests.support.waiting import until


@pytest.fixture
def pair(visit):
    return visit("Ada"), visit("Bob")


def bar(lab):
    return lab.page.locator(".jp-Agents-trouble:visible")


def chips(lab):
    return lab.page.locator(".jp-Agents-editChip:visible")


def cells(lab):
    return lab.page.locator(".jp-Notebook:visible .jp-Cell .cm-content")


def autosave(lab, on):
    if lab.page.evaluate("jupyterapp.commands.isToggled('docmanager:toggle-autosave')") != on:
        lab.command("docmanager:toggle-autosave")
    lab.page.wait_for_function(
        "on => jupyterapp.commands.isToggled('docmanager:toggle-autosave') === on", arg=on
    )


def test_a_notebook_changes_under_two_people_breaks_and_is_restored(server, model, pair):
    ada, bob = pair
    html = "from IPython.display import HTML; HTML('<input id=live>')"
    file = notebooks.write(server.root / "study.ipynb", html, "rate = 1", "steps = 2")
    for lab in pair:
        lab.open(file.name)
    ada.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.ready")
    ada.command("notebook:run-cell")
    ada.page.locator("#live").fill("state that only this page has")
    chat, pause, later = ada.start("trusted"), Wait(), Wait()
    edit = Run("touch study.ipynb; sed -i 's/steps = 2/steps = 200/' study.ipynb")
    damage = Run("echo '{' > study.ipynb")
    chat.send(model.script("More steps", Say("Soon."), pause, edit, later, damage, Say("Oops.")))
    expect(chat.transcript).to_contain_text("Soon.")

    cells(bob).nth(1).click()
    bob.page.keyboard.press("End")
    bob.page.keyboard.type("e-")
    pause.release()
    bob.page.keyboard.type("3  # typed meanwhile", delay=40)
    expect(cells(bob).nth(2)).to_have_text("steps = 200")
    bob.page.keyboard.type("!")
    expected = [html, "rate = 1e-3  # typed meanwhile!", "steps = 200"]
    expect(cells(ada)).to_have_text(expected)
    until(lambda: notebooks.sources(file) == expected)
    expect(ada.page.locator("#live")).to_have_value("state that only this page has")
    expect(bob.page.locator(".jp-Agents-changedCell")).to_contain_text("steps = 200")
    expect(chips(bob)).to_have_accessible_name("Changed by Trusted")
    expect(button(chips(bob), "Reject")).to_be_disabled()

    later.release()
    for lab in pair:
        expect(bar(lab)).to_contain_text("Trusted broke this file")
    expect(chat.transcript).to_contain_text("left study.ipynb broken")
    expect(cells(bob)).to_have_text(expected)
    button(bar(bob), "Restore This Version").click()
    expect(bar(ada)).to_have_count(0)
    assert notebooks.sources(file) == expected
    expect(bob.dialog).to_have_count(0)
    expect(bob.page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)


def test_following_taking_over_reviewing_in_place_and_handing_back(server, model, pair):
    ada, bob = pair
    (file := server.root / "fit.py").write_text("".join(f"x{n} = {n}\n" for n in range(1, 301)))
    chat = ada.start("trusted")
    button(chat.header, "Follow the agent’s edits").click()
    edit = Run("sed -i 's/^x200 = .*/x200 = 0/; s/^x203 = .*/x203 = 0/' fit.py")
    chat.send(model.script("Zero them", edit, Say("More to do."), Wait()))
    expect(ada.editor.get_by_text("x203 = 0")).to_be_in_viewport()
    expect(chat.box).to_be_focused()

    bob.command("agents:open", id=server.api.get("sessions")["sessions"][0]["id"])
    button(bob.chat.header, "Take Over").click()
    expect(bob.editor).to_be_focused()
    expect(chat.transcript).to_contain_text("Bob took over.")
    button(chips(bob).first, "Reject").click()
    expect(ada.editor).to_contain_text("x200 = 200")
    expect(chips(ada)).to_have_count(1)
    button(chips(ada), "Keep").click()
    expect(chips(bob)).to_have_count(0)
    bob.page.keyboard.type("fixed_")
    expect(ada.editor).to_contain_text("fixed_x203 = 0")

    model.script("I took over for a while", Say("Carrying on."))
    button(chat.header, "Hand Back").click()
    chat.finishes("Carrying on.")
    assert "+fixed_x203 = 0" in str(model.requests[-1])
    assert "x200 = 200\n" in file.read_text()
    expect(button(bob.chat.header, "Hand Back")).to_have_count(0)


def test_a_clash_keeps_the_typing_and_offers_the_comparison(server, lab):
    (server.root / "fit.py").write_text("rate = 1\n")
    autosave(lab, False)
    try:
        lab.open("fit.py")
        chat = lab.start("fake")
        chat.send("say('soon'.upper()); wait_for('go'); sh('echo rate = 5 > fit.py')")
        expect(chat.transcript).to_contain_text("SOON")
        lab.editor.press_sequentially("my_")
        witness = Editor(server.api, "fit.py")  # Keys that come after the write would not clash.
        witness.shows("my_rate")
        witness.close()
        (server.root / "go").touch()

        expect(bar(lab)).to_contain_text("fake changed lines that were being edited")
        expect(lab.editor).to_have_text("my_rate = 1")
        button(bar(lab), "Compare").click()
        shown = lab.page.locator(".cm-mergeView:visible, .cm-merge-b:visible").first
        expect(shown).to_contain_text("rate = 5")
        expect(shown).to_contain_text("my_rate = 1")
        lab.open("fit.py")
        button(bar(lab), "Dismiss").click()
        expect(bar(lab)).to_have_count(0)
    finally:
        autosave(lab, True)


def test_with_no_agent_two_people_work_as_before_and_sleep_through_a_restart(new_server, visit):
    server = new_server(lab=True)
    (text := server.root / "windows.txt").write_bytes(b"one\r\ntwo\r\n")
    file = notebooks.write(server.root / "old.ipynb", "6 * 7", "b = 2", minor=4)
    ada, bob = pair = visit("Ada", at=server.start()), visit("Bob", at=server)

    bob.command("terminal:create-new")
    bob.page.locator(".jp-Terminal .xterm-screen").click()
    bob.page.keyboard.type("echo $((6 * 7)) > ~/answer\n")
    until(lambda: (answer := server.home / "answer").exists() and answer.read_text() == "42\n")
    for lab in pair:
        lab.open(text.name)
    bob.editor.press_sequentially("zero ")
    expect(ada.editor).to_contain_text("zero one")
    until(lambda: text.read_bytes() == b"zero one\r\ntwo\r\n")
    for lab in pair:
        lab.open(file.name)
    ada.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.ready")
    ada.command("notebook:run-cell")
    expect(bob.page.locator(".jp-OutputArea-output")).to_have_text("42")
    until(lambda: notebooks.cells(file)[0]["outputs"])
    # A save removes its draft just after the file has changed.
    until(lambda: set(os.listdir(server.root)) - {".ipynb_checkpoints"} == {text.name, file.name})

    server.stop()
    notebooks.write(file, "6 * 7", "between", "b = 3", minor=4)
    bob.page.evaluate(  # Not by keys, since JupyterLab may put up a dialog about the lost server.
        "jupyterapp.shell.currentWidget.content.model.cells.get(0)"
        ".sharedModel.updateSource(5, 5, ' # asleep')"
    )
    server.start()

    expected = ["6 * 7 # asleep", "between", "b = 3"]
    for lab in pair:
        expect(cells(lab)).to_have_text(expected)
    until(lambda: notebooks.sources(file) == expected)
    versions = server.api.get("history/versions", path=file.name)["versions"]
    assert "agent" not in {version["author"]["kind"] for version in versions}
