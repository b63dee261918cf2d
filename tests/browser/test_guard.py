"""What the guard sees and keeps, on the card, in history, and in the session's header."""

import sys

from playwright.sync_api import expect

from tests.browser.axe import Axe
from tests.browser.lab import button
from tests.browser.test_history import sidebar
from tests.browser.test_review import Review, tick
from tests.support.downgrade import DOWNGRADE, make_environment

LARGE = 300 << 20
DEBUG = [sys.executable, "-ISc", "import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)"]


def test_all_that_a_turn_did_is_shown_undone_and_let_go(server, lab):
    root, page, dialog = server.root, lab.page, lab.dialog
    module, scans = make_environment(root), [root / "2023.bin", root / "2024.bin"]
    for file in scans:
        with file.open("wb") as holes:
            holes.truncate(LARGE)
    (root / "fit.py").write_text("rate = 1\n")
    (notes := server.home / "notes.txt").write_text("mine\n")
    gate = server.folder / "tmp/go-on"
    chat, axe = lab.start("fake"), Axe(page)
    card, status = chat.changes, chat.changes.get_by_role("status")

    # One turn: an edit, two large files, a package, a file elsewhere, and a job.
    job = f"(until [ -e {gate} ]; do sleep 0.05; done; echo 1 > late.txt) >/dev/null 2>&1 &"
    commands = ["sed -i s/1/2/ fit.py", "rm 202?.bin", DOWNGRADE, "echo more >> ~/notes.txt", job]
    chat.ask(f"for each in {commands}: sh(each)\nsay('Tid' + 'ied')", "Tidied")
    expect(card.get_by_role("heading", level=3)).to_have_text("4 files and 1 folder changed")
    expect(card.get_by_role("group", name="Outside the project")).to_contain_text("notes.txt")
    expect(card.get_by_role("group", name="Packages")).to_contain_text("tabulate 0.9.0 → 0.8.10")
    environment = card.get_by_role("listitem").filter(has_text=".venv")
    expect(environment).to_contain_text("3 files")
    expect(environment.get_by_role("button")).to_have_count(0)

    button(card, "Review").click()
    review = Review(lab)
    expect(review.show(".venv")).to_contain_text("3 files, which are kept or rejected together")
    axe.passes(review.view.get_by_role("group", name="Packages"))
    button(review.show("fit.py"), "Show the file’s history").click()
    axe.passes(review.view.get_by_text("Written by sed -i s/1/2/ fit.py"))
    page.get_by_role("tab", name="History: fit.py").locator(".lm-TabBar-tabCloseIcon").click()

    # What is unticked stays, and the job's late write ends "Undone".
    button(card, "Undo").click()
    expect(dialog.get_by_role("region", name="Packages")).to_contain_text("0.8.10 → 0.9.0")
    axe.passes(dialog.get_by_role("region", name="Outside the project"))
    tick(lab, "notes.txt").uncheck()
    lab.confirm("Undo")
    expect(status).to_have_text("Partly undone by Ada")
    assert [file.stat().st_size for file in scans] == [LARGE] * 2
    assert (module.read_text(), notes.read_text()) == ("new\n", "mine\nmore\n")
    button(card, "Undo").click()
    lab.confirm("Undo")
    expect(status).to_have_text("Undone by Ada")
    assert notes.read_text() == "mine\n"
    gate.touch()
    expect(card).to_contain_text("late.txt")
    expect(status).to_have_text("Partly undone by Ada")
    cards = chat.transcript.get_by_role("region", name="Changed files")
    expect(cards).to_have_count(1)

    # A turn that changes nothing in the project still has Undo.
    chat.ask("sh('rm ~/notes.txt'); say('Go' + 'ne')", "Gone")
    expect(cards).to_have_count(2)
    button(card, "Undo").click()
    lab.confirm("Undo")
    expect(status).to_have_text("Undone by Ada")
    assert notes.read_text() == "mine\n"

    # A file with no versions cannot be merged, so its conflict can only be left.
    chat.ask("sh('echo agent > ~/notes.txt'); say('Wr' + 'ote')", "Wrote")
    expect(cards).to_have_count(3)
    notes.write_text("mine again\n")
    button(card, "Undo").click()
    lab.confirm("Undo")
    button(card, "Resolve…").click()
    axe.passes(review.view.get_by_text("This could not be undone."))
    button(review.view, "Leave As It Is").click()
    expect(button(card, "Resolve…")).to_have_count(0)
    assert notes.read_text() == "mine again\n"

    # This time the space was wanted.
    chat.ask("sh('rm 202?.bin'); say('Fr' + 'eed')", "Freed")
    kept = sidebar(lab, "Disk").get_by_role("region", name="Kept for undo")
    first, second = (kept.get_by_role("listitem", name=file.name) for file in scans)
    expect(first).to_contain_text("300 MiB")
    axe.passes(kept.get_by_text("no undo can then bring it back"))
    button(first, "Let Go").click()
    expect(first).to_have_count(0)
    expect(second).to_be_visible()
    button(kept, "Let All Go").click()
    expect(kept).to_contain_text("Nothing.")
    button(card, "Undo").click()
    expect(dialog).to_contain_text("No file will change")
    axe.passes(dialog.get_by_text(scans[0].name))
    page.keyboard.press("Escape")

    # A debugger cannot run under the guard, so the agent goes on without it, and then with it.
    chat.ask(f"subprocess.run({DEBUG}); say('Tr' + 'ied')", "Tried")
    button(chat.transcript, "Restart Without the Guard").click()
    axe.passes(dialog.get_by_text("Without the guard, history"))
    lab.confirm("Restart")
    button(chat.header, "The guard is off").click()
    expect(button(chat.transcript, "Restart Without the Guard")).to_have_count(0)
    axe.passes(dialog.get_by_text("It has been turned off for this session."))
    lab.confirm("Restart With the Guard")
    expect(button(chat.header, "The guard is on")).to_be_visible()
    notes.unlink()
