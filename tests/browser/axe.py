"""Checks that our part of a page can be used without a mouse, and without good sight."""

from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from tests.support.waiting import until

AXE = Path(__file__).parents[2] / "labextension/node_modules/axe-core/axe.min.js"
OURS = (
    ".jp-Agents-panel, .jp-Agents-view, .jp-Agents-sidebar, .jp-Dialog:has(.jp-Agents-dialog),"
    ".jp-Agents-trouble, .jp-Agents-editChip, .jp-Agents-count, .jp-Agents-fix"
)
# Nothing is ever half faded in.
STILL = "*, ::before, ::after { animation: none !important; transition: none !important; }"
# A theme is one style sheet, so the dark one can be laid over the light one in an instant.
ADD_DARK = """() => new Promise((onload, onerror) => {
    const light = document.querySelector('link[href*="theme-light-extension"]');
    window.dark = Object.assign(light.cloneNode(), { media: 'not all', onload, onerror });
    dark.href = light.href.replace('theme-light', 'theme-dark');
    light.after(dark);
}).then(() => null)"""
FINDINGS = """async ours => {
    // A program chooses the colours in its terminal.
    const context = { include: [ours], exclude: ['.xterm-rows'] };
    const run = async (theme, options) => {
        dark.media = theme === 'dark' ? 'all' : 'not all';
        const found = await axe.run(context, { resultTypes: ['violations'], ...options });
        return found.violations.flatMap(({ id, nodes }) => nodes
            .filter(({ impact }) => impact === 'serious' || impact === 'critical')
            .map(node => `${theme}, ${id}: ${node.html.slice(0, 200)} ${node.failureSummary}`));
    };
    return [...await run('dark', { runOnly: ['cat.color'] }), ...await run('light')];
}"""
# Text fields show their focus by a caret.
UNSEEN_FOCUS = """ours => {
    const node = document.activeElement;
    const unseen = node.closest(ours) && !node.matches('textarea, [contenteditable=true]') &&
        getComputedStyle(node).outlineStyle === 'none';
    return unseen ? node.outerHTML.slice(0, 200) : null;
}"""


class Axe:
    def __init__(self, page: Page) -> None:
        self.page = page
        page.add_style_tag(content=STILL)
        page.add_script_tag(path=AXE)
        page.evaluate(ADD_DARK)

    def findings(self) -> list[str]:
        """The serious and critical ones, in both themes."""
        return self.page.evaluate(FINDINGS, OURS)

    def passes(self, *drawn: Locator) -> None:
        """With these on screen. A finding counts if it lasts, since the page may be mid-change."""
        for each in drawn:
            expect(each).to_be_visible()
        found: list[str] = []

        def clean() -> bool:
            found[:] = self.findings()
            return not found

        try:
            until(clean)
        except AssertionError:
            raise AssertionError("\n".join(found)) from None


def reach(control: Locator, key: str = "Tab") -> Locator:
    """Presses the key until the control has the focus, which must show at each stop on the way."""
    expect(control).to_be_enabled()
    page = control.page
    for _ in range(200):
        if control.evaluate("node => node === document.activeElement"):
            return control
        page.keyboard.press(key)
        assert page.evaluate(UNSEEN_FOCUS, OURS) is None
    raise AssertionError(f"{key} does not lead to {control}")
