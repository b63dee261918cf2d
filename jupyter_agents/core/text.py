"""Small ways of putting text that every layer needs."""

import re

TITLE = 60  # characters of a title that we make up for a session
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def one_line(text: str, limit: int) -> str:
    return shortened(" ".join(text[: 10 * limit].split()), limit)


def counted(number: int, noun: str) -> str:
    """As in "1 file" and "2,000 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def package_change(name: str, before: str | None, after: str | None) -> str:
    """As in "tabulate 0.9.0 → 0.8.10" and "tabulate 0.9.0 installed"."""
    if before is None or after is None:
        return f"{name} {before or after} {'installed' if after else 'removed'}"
    return f"{name} {before} → {after}"


def variable_change(
    name: str, notebook: str, kind: str, before: str | None, after: str | None
) -> str:
    """As in "df in fit.ipynb, modified: DataFrame of 90 rows → DataFrame of 80 rows"."""
    values = " → ".join(dict.fromkeys(filter(None, [before, after])))
    return f"{name} in {notebook}, {kind}{f': {values}' if values else ''}"


def extent(files: int | None) -> str:
    """What follows the path of a change that stands for many files."""
    return f" ({counted(files, 'file')})" if files and files > 1 else ""


def uncoloured(text: str) -> str:
    """Without a terminal's colours and cursor movements."""
    return _ESCAPE.sub("", text)
