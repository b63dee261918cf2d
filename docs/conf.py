"""Sphinx's settings. The pages are plain Markdown, so that they read on GitHub too."""

import re

project = html_title = "jupyter-agents"
extensions = ["myst_parser"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
highlight_language = "none"
smartquotes = False  # It would turn `--` in a command's help into a dash.
html_theme = "furo"
html_static_path = html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = False


def add_contents(app, page, source):
    """The index's tables are the contents. Sphinx warns of a page that they leave out."""
    if page != "index":
        return
    for section in source[0].split("\n## ")[1:]:
        if pages := re.findall(r"^\| \[.+?\]\((.+?)\.md\)", section, re.MULTILINE):
            caption = section.partition("\n")[0]
            lines = ["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"]
            source[0] += "\n" + "\n".join(lines) + "\n"


def setup(app):
    app.connect("source-read", add_contents)
