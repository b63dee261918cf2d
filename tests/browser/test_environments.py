"""A disposable session's panel says what would be lost, and keeps it."""

import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import VIEW, button
from tests.support import notebooks
from tests.support.waiting import until


def test_a_private_copy_is_applied_undone_and_discarded(server, lab):
    (notes := server.root / "notes.txt").write_text("mine\n")
    lab.card("Start with Options…").click()
    place = lab.dialog.get_by_label("Environment")
    goose = lab.dialog.get_by_text("Goose", exact=True)
    place.select_option(label="Container")
    goose.click()  # It is not installed here, but an image may have it.
    expect(button(lab.dialog, "Start")).to_be_enabled()
    place.select_option(label="Disposable sandbox")
    expect(lab.dialog.get_by_role("alert")).to_contain_text("goose is not installed")
    expect(button(lab.dialog, "Start")).to_be_disabled()
    lab.dialog.get_by_role("radio", name="fake", exact=True).check()
    expect(goose).to_have_count(0)
    lab.confirm("Start")
    chat = lab.chat
    bar = chat.panel.get_by_role("region", name="Private copy")
    expect(chat.header).to_contain_text("disposable sandbox")
    expect(bar).to_contain_text("nothing would be lost")

    # The job outlasts its turn, and writes when the test lets it.
    job = "until [ -e go ]; do sleep 0.1; done; rm go; echo agent >notes.txt; touch result.csv"
    start = f"subprocess.Popen(['sh', '-c', {job!r}], stdin=-3, stdout=-3, stderr=-3)"
    chat.ask(f"{start}; say('All ' + 'done')", "All done")
    expect(bar).to_contain_text("a job is running in it")
    [session] = server.api.get("sessions")["sessions"]
    copy = Path(server.api.get(f"sessions/{session['id']}/copy")["location"])
    (copy / "go").touch()
    button(bar, "2 changes only in the copy").click()
    expect(bar.get_by_role("listitem")).to_have_text(["notes.txt changed", "result.csv added"])

    notes.write_text("mine, edited\n")
    chat.menu("Review Changes")
    review = lab.page.locator(VIEW)
    review.get_by_label("What to review").select_option(label="The copy, beside the project")
    expect(review.get_by_role("option", name="Modified notes.txt")).to_contain_text("conflict")
    expect(review.locator(".jp-Agents-filePane")).to_contain_text("agent")
    button(review, "Apply All").click()
    expect(lab.dialog).to_contain_text("notes.txt")
    lab.confirm("Keep the Project’s")
    button(review, "Open the session").click()
    expect(bar).to_contain_text("1 change only in the copy")
    assert (server.root / "result.csv").exists() and notes.read_text() == "mine, edited\n"

    lab.page.locator(".jp-Notification-Status").click()  # Its toast does not stay for ever.
    button(lab.page.locator(".jp-Notification-Center"), "Undo…").click()
    lab.confirm("Undo")
    expect(bar).to_contain_text("2 changes only in the copy")
    until(lambda: not (server.root / "result.csv").exists())

    chat.menu("Rebuild Environment…")
    lab.confirm("Rebuild")
    expect(chat.transcript).to_contain_text("asked for a rebuild")
    button(bar, "Discard…").click()
    expect(lab.dialog).to_contain_text("result.csv added")
    (copy / "model.bin").touch()
    button(lab.dialog, "Discard").click()
    expect(lab.dialog).to_contain_text("has changed since you looked")
    expect(lab.dialog).to_contain_text("model.bin added")
    lab.confirm("Discard")
    expect(bar).to_have_count(0)
    expect(chat.transcript).to_contain_text("All done")


def test_a_copys_files_are_opened_from_a_reply_and_put_on_a_branch(server, lab):
    (fit := server.root / "fit.py").write_text("rate = 0.1\nsteps = 10\n")
    notebooks.write(server.root / "a.ipynb", "x = 1", "y = 2")
    commit = "git -c user.name=A -c user.email=a@example.org commit -qm Begin"
    subprocess.run(f"git init -q && git add . && {commit}", shell=True, cwd=server.root, check=True)
    lab.card("Start with Options…").click()
    lab.dialog.get_by_role("radio", name="fake", exact=True).check()
    lab.dialog.get_by_label("Work on a private copy").check()
    lab.confirm("Start")
    chat, page = lab.chat, lab.page
    bar = chat.panel.get_by_role("region", name="Private copy")
    edit = "sed -i s/0.1/0.5/ fit.py; sed -i s/x.=.1/x=7/ a.ipynb"
    chat.ask(f"sh({edit!r}); say('See [the ' + f'book]({{os.getcwd()}}/a.ipynb).')", "See the book")
    expect(bar).to_contain_text("2 changes only in the copy")

    chat.transcript.get_by_role("link", name="the book").click()
    cell = page.locator(".jp-Notebook .cm-content").first
    expect(cell).to_have_text("x=7")
    cell.click()
    page.keyboard.press("End")
    page.keyboard.type("7")
    [session] = server.api.get("sessions")["sessions"]
    book = Path(session["works_in"], "a.ipynb")
    # Its kernel's start changes the metadata too, which must not come after the branch.
    until(lambda: all(text in book.read_text() for text in ("x=77", "(ipykernel)", "codemirror")))
    expect(page.locator(".lm-TabBar-tab[data-copy]")).to_have_text("a.ipynb")
    assert notebooks.sources(server.root / "a.ipynb")[0] == "x = 1"

    button(bar, "Branch…").click()
    lab.confirm("Create Branch")
    expect(bar).to_contain_text("Saved on the branch agent/")
    expect(button(bar, "Branch…")).to_have_count(0)

    button(bar, "Review and Apply").click()
    review = page.locator(VIEW)
    expect(review.locator(".jp-Agents-filePane")).to_contain_text("x=77")
    review.get_by_role("option", name="Modified fit.py").click()
    expect(review.locator(".jp-Agents-filePane")).to_contain_text("rate = 0.5")
    button(review, "Apply This File").click()
    expect(review).to_contain_text("1 change is not in the project yet")
    assert fit.read_text() == "rate = 0.5\nsteps = 10\n"
    assert notebooks.sources(server.root / "a.ipynb")[0] == "x = 1"
    server.api.call("delete", f"sessions/{session['id']}/copy")
