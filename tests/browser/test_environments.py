"""A disposable session's panel says what would be lost, and keeps it."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import button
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
    button(bar, "Apply").click()
    expect(lab.dialog).to_contain_text("notes.txt")
    lab.confirm("Keep the Project’s")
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
