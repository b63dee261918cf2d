"""Terminal sessions in Chromium: the real programs' own interfaces, sharing, and keys."""

import contextlib
import sys

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Edit, Say
from tests.browser.lab import button
from tests.support.programs import define_programs
from tests.support.terminal import Terminal
from tests.support.waiting import until

SLOW_START_MS = 150_000
WINDOW = ".jp-Agents-screen"
# Shows a scrollback, then a full-screen view with its size and each key that it reads.
FULL_SCREEN = r"""
import os, signal, tty
print(*(f"old line {n}" for n in range(200)), sep="\n")
tty.setraw(0)
keys = b""
def draw(*_):
    size = "%d by %d" % tuple(os.get_terminal_size())
    os.write(1, f"\x1b[2J\x1b[H\x1b[38;2;200;30;90m漢字\x1b[0m {size}\r\n{keys[-200:]!r}".encode())
signal.signal(signal.SIGWINCH, draw)
os.write(1, b"\x1b[?1049h\x1b[?2004h\x1b[?1000h\x1b[?1006h")
while not keys.endswith(b"q"):
    draw()
    keys += os.read(0, 1 << 16)
    open(os.environ["TMPDIR"] + "/keys", "wb").write(keys)
os.write(1, b"\x1b[?1049l\x1b[?1000l")
os.read(0, 1)
"""


class Panel:
    def __init__(self, lab, id=None):
        if id:
            lab.command("agents:open", id=id)
        self.keyboard, self.node = lab.page.keyboard, lab.chat.panel
        self.rows = self.node.locator(".xterm-rows")
        self.bar = self.node.get_by_role("toolbar", name="Terminal")
        self.turns = self.node.get_by_role("region", name="Turns")
        expect(self.node.get_by_role("textbox", name="Terminal")).to_be_focused()

    def lines(self):
        return [
            row.replace("\xa0", " ").rstrip()
            for row in self.rows.locator("> div").all_text_contents()
        ]

    def shows_all(self):
        window, screen = (self.node.locator(n).bounding_box() for n in (WINDOW, ".xterm-screen"))
        return screen["width"] <= window["width"] and screen["height"] <= window["height"]

    def click_on(self, text):
        """The screen may still shift, and xterm looks for a link only when the pointer moves."""
        label, mouse = self.rows.get_by_text(text).last, self.node.page.mouse
        pointing = self.node.locator(".xterm-cursor-pointer")

        def aim():
            box = until(label.bounding_box)  # A row may be drawn anew.
            mouse.move(box["x"] + 20, box["y"] + 60)
            mouse.move(box["x"] + 20, box["y"] + 5)
            with contextlib.suppress(AssertionError):
                expect(pointing).to_have_count(1, timeout=5000)
                return label.bounding_box() == box

        until(aim, timeout=60)
        mouse.down()
        mouse.up()


@pytest.mark.parametrize(
    ("program", "ready"), [("codex", "Ask Codex"), ("claude", "accept edits on")]
)
def test_a_real_program_edits_a_file_which_is_listed_and_undone(
    server, lab, script, program, ready
):
    define_programs(server)
    (file := server.root / "fit.py").write_bytes(b"rate = 1\nsteps = 2\n")
    lab.command("agents:new", agent=f"{program}-terminal")
    panel = Panel(lab)
    expect(panel.rows).to_contain_text(ready, timeout=SLOW_START_MS)
    expect(lab.chat.state).to_have_text("Ready", timeout=SLOW_START_MS)

    prompt = script(Edit(str(file), "rate = 1", "rate = 5"), Say("The rate is fixed."))
    panel.keyboard.type(prompt, delay=20)
    expect(panel.rows).to_contain_text(prompt)
    panel.keyboard.press("Enter", delay=200)

    expect(panel.rows).to_contain_text("The rate is fixed.", timeout=SLOW_START_MS)
    expect(panel.turns).to_contain_text("Ada: Edited fit.py")
    assert file.read_bytes() == b"rate = 5\nsteps = 2\n"
    button(panel.turns, "Undo").click()
    lab.confirm("Undo")
    expect(panel.turns).to_contain_text("Undone by Ada")
    assert file.read_bytes() == b"rate = 1\nsteps = 2\n"


def test_two_people_see_the_same_and_keys_and_size_follow_control(server, visit):
    terminal = Terminal.start(server.api, [sys.executable, "-c", FULL_SCREEN])
    ada_lab, grace_lab = visit("Ada"), visit("Grace")
    grace_lab.page.set_viewport_size({"width": 1200, "height": 600})  # A refusal fills her bar.
    ada = Panel(ada_lab, terminal.id)
    expect(ada.bar).to_contain_text("You have control")
    expect(ada.rows.get_by_text("漢")).to_have_css("color", "rgb(200, 30, 90)")

    page = "".join(f"line {n} of a pasted page\n" for n in range(400))
    ada_lab.page.evaluate("text => navigator.clipboard.writeText(text)", page)
    for key in ("Shift+Enter", "Escape", "Control+c", "Control+r", "Control+b", "Tab", "Control+v"):
        ada.keyboard.press(key)
    pasted = b"\x1b[200~" + page.replace("\n", "\r").encode() + b"\x1b[201~"
    keys = server.folder / "tmp/keys"
    until(lambda: keys.exists() and keys.read_bytes() == b"\x1b\r\x1b\x03\x12\x02\t" + pasted)
    assert terminal.turns() == []  # None of those line breaks submitted anything.
    expect(ada_lab.page.locator("#filebrowser")).to_be_visible()  # Ctrl+B would have hidden it.

    def size():
        screen = server.api.get(f"{terminal.path}/screen")
        return f"{screen['columns']} by {screen['rows']}"

    def shows_the_size(panel):  # A window may take several steps to fit its bar.
        return until(lambda: (now := size()) in "".join(panel.lines()) and now)

    alone = shows_the_size(ada)
    grace = Panel(grace_lab, terminal.id)
    expect(grace.bar).to_contain_text("Ada has control")
    until(lambda: size() != alone and grace.lines() == ada.lines() and grace.shows_all())
    expect(grace.rows).to_have_css("font-size", "11px")
    grace_lab.command("launcher:create")  # Out of view, her window holds nobody back.
    until(lambda: size() == alone)
    grace = Panel(grace_lab, terminal.id)
    until(lambda: size() != alone and grace.shows_all())
    adas = size()
    grace.keyboard.press("q")
    expect(grace.bar).to_contain_text("Take it to type")
    button(grace.bar, "Take Control").click()
    expect(ada.bar).to_contain_text("Grace has control")
    until(lambda: size() != adas)
    shows_the_size(ada)

    ada_lab.reload()
    shows_the_size(ada)
    grace.node.locator(".xterm-screen").click(position={"x": 3, "y": 3})
    expect(ada.rows).to_contain_text("[<0;1;1m")
    grace.keyboard.press("q")
    expect(ada.rows).to_contain_text("old line 199")
    button(ada.bar, "Find in the terminal").click()
    ada.keyboard.type("old line 0")
    expect(ada.rows).to_contain_text("old line 0")


def test_any_command_runs_and_its_output_opens_nothing_by_itself(server, lab):
    (server.root / "notes.txt").write_text("one\ntwo\n")
    lab.card("More Agents…").click()
    expect(lab.dialog).to_contain_text("npm install -g @google/gemini-cli")
    lab.confirm("Close")
    expect(lab.card("Gemini CLI")).to_have_count(0)
    lab.page.evaluate("navigator.clipboard.writeText('mine')")

    lab.card("Run a Command…").click()
    link = rf"\033]8;;{server.url}api\aa friendly label\033]8;;\a"
    lab.dialog.get_by_role("textbox").fill(
        rf"read x; printf '\033]52;c;dGhlaXJz\a\377\033[6n{link}\nnotes.txt:2\n'; cat"
    )
    lab.confirm("Run")
    panel = Panel(lab)
    expect(panel.bar).to_contain_text("You have control")
    panel.keyboard.press("Enter")
    expect(panel.rows).to_contain_text("a friendly label")
    expect(lab.chat.state).not_to_have_text("Starting")  # Its steps lie above the screen.

    assert lab.page.evaluate("navigator.clipboard.readText()") == "mine"
    panel.click_on("a friendly label")
    expect(lab.dialog).to_contain_text(f"{server.url}api")
    lab.confirm("Cancel")
    assert len(lab.page.context.pages) == 1
    assert "".join(panel.lines()).count("^[[") == 1  # The echo of one answer: the server's.
    panel.click_on("notes.txt:2")
    expect(lab.editor).to_contain_text("two")

    panel.node.locator(".xterm-screen").click()
    panel.keyboard.press("Control+c")
    expect(panel.bar).to_contain_text("Not running")
    with lab.page.expect_download() as download:
        button(panel.bar, "Export as text").click()
    assert "a friendly label" in download.value.path().read_text()
