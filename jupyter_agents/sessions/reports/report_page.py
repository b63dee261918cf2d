"""Writes the project's report as one page."""

from collections.abc import Callable

from . import page
from .project import Report


def write(report: Report, mask: Callable[[str], str]) -> bytes:
    writer = page.Writer(mask)
    text = writer.text
    parts = [
        writer.head(f"Use of AI agents in {report.project}"),
        f"<p>Made on {page.time(report.made)}.</p>",
        f"<h2>For a paper</h2><blockquote>{text(report.statement)}</blockquote>",
        writer.agents(report.agents),
        writer.shares(report.files),
        "<h2>What this cannot know</h2><ul>",
        *(f"<li>{text(limit)}" for limit in report.limits),
        "</ul>",
    ]
    return page.encoded(parts) + page.END
