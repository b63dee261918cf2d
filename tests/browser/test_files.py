"""Files go into a chat and come back out, and nothing in them runs as Jupyter."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lab import VIEW, button
from tests.support.files import png
from tests.support.site import serving
from tests.support.waiting import until

CSV = '\ufeffville;prix\r\n"Orléans; centre";1,50\r\n<b>Nice</b>;2,00\r\n'
NAME = "prix <i>été 2.csv"
TRANSFER = """([name, bytes, size]) => {
    const data = new DataTransfer();
    const file = new File([new Uint8Array(bytes)], name);
    if (size) Object.defineProperty(file, 'size', { value: size });
    data.items.add(file);
    return data;
}"""
PASTE = """(box, clipboardData) =>
    box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }))"""
# It reports what a script can reach from where it runs.
PROBE = """<h1>Report</h1><p id="said">still</p><img src="%s/pixel"><script>
const tried = f => { try { f(); return 'reached'; } catch { return 'refused'; } };
const found = [self.origin, tried(() => document.cookie), tried(() => localStorage.length)];
if (parent !== self) found.push(tried(() => parent.document.title));
fetch('../../../../../contents', { credentials: 'include' })
    .then(() => 'reached', () => 'refused')
    .then(api => { said.textContent = [...found, api].join(' '); });
</script>"""
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="30"/>
<script>document.documentElement.id = 'ran'; localStorage.svg = 'ran'</script></svg>"""


def test_files_go_in_and_come_back(lab, server):
    page, chat = lab.page, lab.start("fake")
    waiting = chat.panel.locator(".jp-Agents-promptBox").get_by_role("listitem")

    def carrying(name, content, size=0):
        return page.evaluate_handle(TRANSFER, [name, list(content), size])

    def card(name):
        return chat.transcript.get_by_role("region", name=name, exact=True)

    chat.transcript.dispatch_event("drop", {"dataTransfer": carrying(NAME, CSV.encode())})
    expect(waiting).to_have_text([f"{NAME} {len(CSV.encode())} B"])
    chat.box.evaluate(PASTE, carrying("huge.bin", b"", 101 << 20))
    expect(waiting.get_by_role("alert")).to_contain_text("huge.bin: It is over 100 M")
    chat.send("say('too soon')")
    expect(page.get_by_text("A file could not be attached")).to_be_visible()
    expect(chat.box).to_have_value("say('too soon')")
    button(waiting, "Remove huge.bin").click()

    # A prompt that is sent during an upload waits for it.
    held = []
    page.route("**/attachments?*", lambda route: held.append(route), times=1)
    with page.expect_file_chooser() as chooser:
        button(chat.panel, "Attach files").click()
    chooser.value.set_files({"name": "plot.png", "mimeType": "image/png", "buffer": png()})
    expect(waiting.get_by_role("progressbar", name="Uploading plot.png")).to_be_visible()
    with serving() as site:
        made = {"report.html": PROBE % site.url, "logo.svg": SVG}
        chat.send(
            "import pathlib, shutil; os.chdir(os.environ['JUPYTER_AGENTS_OUTBOX'])\n"
            "for block in blocks[:-1]: shutil.copy(block.splitlines()[2], '.')\n"
            f"for name, text in {made!r}.items(): pathlib.Path(name).write_text(text)\n"
            "say('Made.')"
        )
        until(lambda: page.evaluate("1") and held)[0].continue_()
        chat.finishes("Made.")
        expect(waiting).to_have_count(0)
        expect(chat.prompts.get_by_role("listitem")).to_contain_text([NAME, "plot.png"])

        for name, width in (("logo.svg", 40), ("plot.png", 32)):
            card(name).scroll_into_view_if_needed()
            expect(card(name).get_by_role("img", name=name)).to_have_js_property(
                "naturalWidth", width
            )
        card("report.html").scroll_into_view_if_needed()
        frame = card("report.html").frame_locator("iframe")
        expect(frame.locator("#said")).to_have_text("still")
        button(card("report.html"), "Turn On").click()
        expect(frame.locator("#said")).to_have_text("null refused refused refused refused")

        # Neither does any better when it is opened as a page of its own.
        alone = page.context.new_page()
        alone.goto(card("report.html").locator("iframe").get_attribute("src"))
        expect(alone.locator("#said")).to_have_text("null refused refused refused")
        alone.goto(card("logo.svg").get_by_role("img", name="logo.svg").get_attribute("src"))
        assert alone.evaluate("[self.origin, document.documentElement.id]") == ["null", "ran"]
        alone.close()
        assert (page.evaluate("localStorage.svg"), site.asked) == (None, [])

    card(NAME).scroll_into_view_if_needed()
    cells = ["ville", "prix", "Orléans; centre", "1,50", "<b>Nice</b>", "2,00"]
    expect(card(NAME).locator("th, td")).to_have_text(cells)
    with page.expect_download() as download:
        button(card(NAME), "Download").click()
    assert Path(download.value.path()).read_bytes() == CSV.encode()

    (server.root / NAME).write_text("mine")
    button(card(NAME), "Save to project").click()
    button(lab.dialog, "Save").click()
    button(lab.dialog, "Choose Another Name").click()
    lab.dialog.get_by_role("textbox").fill("out/prix.csv")
    lab.confirm("Save")
    expect(page.get_by_text("Saved out/prix.csv")).to_be_visible()
    assert (server.root / "out/prix.csv").read_bytes() == CSV.encode()
    assert (server.root / NAME).read_text() == "mine"

    button(card(NAME), "Open").click()
    expect(page.locator(VIEW).locator("th, td")).to_have_text(cells)
