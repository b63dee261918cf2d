"""What a reply looks like, what it may not do, and how the page behaves while it streams."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from jupyter_agents.testing import Plan, Run, Say, Think, Wait
from tests.browser.lab import button
from tests.support.waiting import until

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"/>'
# Rows go and others come within one frame, so the browser scrolls up though nobody asked it to.
SHRINK_AND_GROW = """({ firstChild: rows }) => {
    rows.style = `height: ${rows.offsetHeight - 150}px; overflow: hidden`;
    rows.parentNode.scrollTop;
    rows.style = '';
    rows.firstChild.style.paddingTop = '150px';
}"""

# Whether it was there already. Each page that loads above keeps the reader's place.
SCROLL_TO_START = """node => {
    const first = node.querySelector('[data-type=text]'), top = node.scrollTop;
    node.scrollTo(0, 0);
    return top === 0 && first.textContent === 'Step 0.';
}"""


@pytest.fixture
def other_site():
    """Another web server on loopback: its address, and the paths that it has been asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(SVG.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}", asked
        site.shutdown()


def test_a_reply_has_math_code_images_and_links_to_lines(server, model, lab):
    work = server.root / "work"
    work.mkdir()
    (work / "fit.py").write_text("".join(f"line_{n} = {n}\n" for n in range(1, 301)))
    (work / "loss plot.svg").write_text(SVG)
    reply = (
        "The **rate** exceeds $2/L$. ![the loss](<loss plot.svg>)\n\n"
        "```python\nimport numpy\n```\n\n"
        f"See [here](fit.py#L120), [there]({work}/fit.py:250), `fit.py:7` and `absent.py`."
    )
    chat = lab.start("codex", cwd="work")
    steps = Think("A private thought."), Plan({"Look": "completed", "Fix": "pending"}), Say(reply)
    chat.ask(model.script("Explain", *steps), "absent.py")

    expect(chat.transcript.locator("strong")).to_have_text("rate")
    expect(chat.transcript.locator("mjx-container")).to_be_visible()
    expect(chat.transcript.get_by_alt_text("the loss")).to_have_js_property("naturalWidth", 40)
    expect(chat.transcript.get_by_role("region", name="Plan")).to_contain_text("1 of 2 done")
    expect(chat.transcript.locator("pre span[class]", has_text="import")).to_be_visible()
    button(chat.transcript, "Copy code").click()
    assert lab.page.evaluate("navigator.clipboard.readText()") == "import numpy"

    expect(chat.transcript).not_to_contain_text("A private thought.")
    button(chat.transcript, "Reasoning").click()
    expect(chat.transcript).to_contain_text("A private thought.")

    for link, line in (("here", 120), ("there", 250), ("fit.py:7", 7)):
        chat.transcript.get_by_role("link", name=link, exact=True).click()
        expect(lab.page.get_by_text(f"Ln {line}, Col 1")).to_be_visible()
        expect(lab.editor.get_by_text(f"line_{line} = {line}", exact=True)).to_be_in_viewport()
    expect(chat.transcript.get_by_role("link", name="absent.py")).to_have_count(0)


def test_nothing_in_a_reply_runs_or_is_fetched_without_a_click(model, lab, other_site):
    site, asked = other_site
    markup = f'<img src="{site}/tag" onerror="window.ran=1"><script>window.ran=1</script>'
    reply = (
        f"{markup}\n\n[a script link](javascript:window.ran=1) ![chart]({site}/chart.svg)\n\n"
        f'$\\mmlToken{{mglyph}}[src="{site}/math"]{{}}$ and $x^2$. The end.'
    )
    chat = lab.start("trusted")
    prompt = model.script(f"Show {markup}", Run(f"printf '\\033[31m%s' '{markup}'"), Say(reply))
    chat.ask(prompt, "The end.")

    expect(chat.prompts).to_contain_text(markup)
    expect(chat.transcript.get_by_text(markup, exact=True)).to_be_visible()
    expect(chat.transcript.locator("mjx-container")).to_have_count(1)
    chat.transcript.get_by_text("a script link").click()
    chat.transcript.get_by_role("button", name="printf").click()
    expect(chat.transcript.locator(".ansi-red-fg")).to_have_text(markup)
    expect(chat.transcript.get_by_role("link", name="a script link")).to_have_count(0)

    assert asked == []
    chat.transcript.get_by_role("button", name="Load image from 127.0.0.1").click()
    expect(chat.transcript.get_by_alt_text("chart")).to_have_js_property("naturalWidth", 40)
    assert asked == ["/chart.svg"]
    assert lab.page.evaluate("window.ran") is None


def paragraphs(first, last):
    return Say([f"Paragraph {number}.\n\n" for number in range(first, last + 1)])


def test_streaming_leaves_a_reader_and_their_selection_alone(model, lab):
    chat, pause = lab.start("codex"), Wait()
    chat.send(model.script("Go on at length", paragraphs(1, 80), pause, paragraphs(81, 160)))
    expect(chat.transcript.get_by_text("Paragraph 80.")).to_be_in_viewport()
    chat.transcript.evaluate(SHRINK_AND_GROW)
    expect(chat.transcript.get_by_text("Paragraph 80.")).to_be_in_viewport()

    reading = chat.transcript.get_by_text("Paragraph 20.")
    reading.click(click_count=3)
    place = reading.bounding_box()
    pause.release()
    chat.finishes("Paragraph 160.")
    assert reading.bounding_box() == place
    assert lab.page.evaluate("getSelection().toString().trim()") == "Paragraph 20."

    button(chat.panel, "Jump to latest").click()
    expect(chat.transcript.get_by_text("Paragraph 160.")).to_be_in_viewport()


def test_a_long_session_opens_at_its_end_and_keeps_only_what_is_near_or_selected(server, visit):
    session = server.api.start("fake")
    for first in range(0, 1200, 200):
        session.run(
            f"for n in range({first}, {first + 200}):\n"
            "    say(f'Step {n}.')\n"
            "    update('tool_call', toolCallId=str(n), title=f'Call {n}', status='completed')"
        )
    lab = visit("Ada", query=f"?agent-session={session.id}")
    chat = lab.chat
    steps = chat.transcript.get_by_text(re.compile(r"^Step \d+\.$"))

    def step(number):
        return chat.transcript.get_by_text(f"Step {number}.", exact=True)

    expect(step(1199)).to_be_in_viewport()
    expect(chat.prompts).to_have_count(0)

    top = chat.transcript.get_by_text(steps.first.text_content(), exact=True)
    chat.transcript.evaluate("node => node.scrollTo(0, 0)")
    expect(chat.prompts).to_have_count(1)
    expect(top).to_be_in_viewport()

    step(1000).evaluate("node => getSelection().selectAllChildren(node)")
    until(lambda: chat.transcript.evaluate(SCROLL_TO_START))
    expect(step(700)).to_have_count(0)
    assert chat.transcript.evaluate("getSelection().toString().trim()") == "Step 1000."

    step(0).evaluate("node => getSelection().extend(node, 0)")
    expect(step(700)).to_have_count(1)
    expect(step(999)).to_have_count(1)

    button(chat.panel, "Jump to latest").click()
    expect(step(1199)).to_be_in_viewport()
    expect(step(0)).to_have_count(0)

    (sidebar := lab.sidebar()).get_by_role("searchbox").fill("Step 333")
    sidebar.get_by_role("button", name="Step 333.").click()
    expect(step(333)).to_be_in_viewport()
    expect(step(150)).to_have_count(1)
    expect(step(333)).to_be_in_viewport()
