"""From a conversation begun in a shell to a commit, and to the paragraph for a paper."""

import json
import subprocess

from playwright.sync_api import expect

from jupyter_agents.testing import Run, Say
from tests.browser.lab import button
from tests.history.project import GIT, numbered
from tests.support.outside import converse


def test_a_conversation_is_continued_committed_and_reported(server, lab, script):
    def sh(command):
        ran = {"cwd": server.root, "env": server.env, "check": True, "capture_output": True}
        return subprocess.run(["sh", "-ec", command], text=True, **ran).stdout

    (server.root / "fit.py").write_text(numbered(9))
    sh(f"{GIT} init -q; git add .; {GIT} commit -qm Start; sed -i 's/line 1/mine/' fit.py")
    sh("git config maintenance.auto false")
    converse(server, "codex", server.root, first := script(Say("The fit is off.")))
    page, chat, dialog = lab.page, lab.chat, lab.dialog

    lab.card("Begun Outside…").click()
    dialog.get_by_role("searchbox").fill(first)
    expect(dialog.get_by_role("option")).to_have_count(1)
    lab.confirm("Continue")
    chat.finishes("The fit is off.")

    chat.pick("Permissions", "Never ask")
    hook = "printf '#!/bin/sh\\ntest -e ok || { echo Not ok; exit 1; }' > .git/hooks/pre-commit"
    work = f"sed -i 's/line 7/theirs/' fit.py; git tag v1; {hook}; chmod +x .git/hooks/pre-commit"
    chat.ask(script(Run(work), Say("Mended.")), "Mended.")
    expect(chat.changes.get_by_role("group", name="Git")).to_contain_text("Made the tag v1")
    refused = server.cli("commit")
    assert refused.returncode == 1 and "echo Not ok" in refused.stderr

    chat.menu("Commit Changes…")
    expect(dialog).to_contain_text("echo Not ok")
    button(dialog, "Let These Run").click()
    dialog.get_by_role("textbox", name="Message").fill("Mend the fit")
    button(dialog, "Commit").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Git refused: Not ok")
    (server.root / "ok").touch()
    lab.confirm("Commit")
    expect(chat.transcript).to_contain_text("Ada committed 1 file")
    shown = sh("git show --format=%B")
    assert shown.startswith("Mend the fit\n\nAgent: Codex ") and "\nAgent-Model: " in shown
    assert "+theirs" in shown and "mine" not in shown
    assert "nothing to commit" in server.cli("commit").stderr

    page.get_by_role("menuitem", name="File", exact=True).click()
    page.get_by_role("menuitem", name="Report on AI Use").click()
    expect(page.get_by_role("row", name="fit.py")).to_contain_text("1 of 9 lines")
    statement = json.loads(server.cli("report", "--json").stdout)["statement"]
    assert "1 of the 9 lines in 1 code file" in statement
    with page.expect_download() as saving:
        button(page, "Download").click()
    assert "Not reviewed: lines 8." in saving.value.path().read_text()
