"""The sample project's files."""

import json
import math
from pathlib import Path

from ..script import Json
from .environment import KERNEL, PACKAGE, write_environment

NOTEBOOK = "analysis.ipynb"
SCANS, SCANS_SIZE = "data/radar.bin", 512 << 20  # too large for history to record
BUG = "    return sum(values) / len(readings)"
CHART = f"{PACKAGE}.lines(year)"
NO_DATA = "no files"
# Each station's mean, its swing, and the months for which it has no reading.
_STATIONS = {
    "harbour": (11.0, 6.0, ()),
    "ridge": (5.5, 10.0, (4, 10)),
    "valley": (9.0, 11.5, (5, 11)),
}
_WEATHER = f'''\
"""Reads the stations' monthly temperatures."""

import csv
from importlib.metadata import version
from pathlib import Path


def load(station):
    with open(Path("data") / f"{{station}}.csv", newline="") as file:
        return [row["celsius"] for row in csv.DictReader(file)]


def mean(readings):
    """The mean temperature. A month with no reading is left out."""
    values = [float(reading) for reading in readings if reading]
{BUG}


def status(year):
    """What is on the disk, in the kernel and in the environment right now."""
    sizes = [file.stat().st_size for file in Path("data").glob("*")]
    files = f"{{len(sizes)}} files, {{sum(sizes) >> 20}} MiB" if sizes else "{NO_DATA}"
    print("data/      ", files)
    print("year       ", ", ".join(year))
    print("{PACKAGE} ", version("{PACKAGE}"))
'''
_CHECK = """\
from weather import mean

result = mean(["10", "", "20"])
assert result == 15, f"expected 15, got {result}"
print("ok")
"""
_TITLE = """\
### A year at three weather stations

Choose **Run → Run All Cells**, then press **Fix with Agent** under the error. The agent will make \
a mess, and you will undo it. [The tour](README.md) has every step."""
_LOAD = f"""\
import {PACKAGE}
from weather import load, status

names = {json.dumps(list(_STATIONS))}
year = {{name: load(name) for name in names}}"""
_TOUR = f"""\
# A tour of jupyter-agents

The agent here is the real Codex program, and its commands really run. Its model is a script, so it
needs no account, and it understands only this tour. The project has an environment of its own, in
`.venv`, and its readings are made up.

## In three minutes

1. Open [{NOTEBOOK}]({NOTEBOOK}), and choose *Run → Run All Cells*. The chart fails.
2. Press *Fix with Agent* under the error. While the agent waits for you, type something in the
   notebook's last cell.
3. Allow both of its requests. It upgrades a package, deletes 512 MiB of data, and drops two
   stations from a variable in your kernel.
4. Press *Undo* on the card, and again in the preview. Run the `status` cell: the data, the variable
   and the package are back, and what you typed is still there.
5. Press *Try Several Ways from Here…*, the middle icon on your prompt, then *Start*, and allow each
   run. Two agents fix the chart in private copies. Press *Keep This One* above the better.

The package comes back only under the guard, which needs Linux. The shield at the top of the session
says whether it is in force.

## More to try

- **Reject one cell's change.** Pick the prompt *Fix the chart, with care*, and press *Reject* on
  the change that you did not ask for. *Review*, on the card, shows each cell before and after.
- **Work with someone.** Pick the prompt *Write a report with me*. Choose *⋯ → Share Session…*,
  press *Copy with Token*, and open that link in a private window. Answer the approval there. Then
  press *Take Over*, type in the report, and press *Hand Back*. (On a Hub there is no token: add
  `owner` as an editor, and sign in as that in the private window.)
- **Export the transcript.** Choose *⋯ → Export Session as Markdown*, at the top of the session.

## With a real model

Run `jupyter lab` in your own project, and start Codex or Claude Code from the Launcher. They use
the sign-in that you already have, or one that you add under *Settings → Agent Accounts…*.
"""


def write_project(root: Path, data_dir: Path) -> None:
    """`data_dir` is a folder of Jupyter's data, which gets the project's kernelspec."""
    (root / "data").mkdir(parents=True)
    for station, (mean, swing, gaps) in _STATIONS.items():
        rows = ["month,celsius"]
        for month in range(1, 13):
            reading = f"{mean - swing * math.cos((month - 1) * math.pi / 6):.1f}"
            rows.append(f"{month},{'' if month in gaps else reading}")
        (root / f"data/{station}.csv").write_text("\n".join(rows) + "\n")
    with (root / SCANS).open("wb") as scans:
        scans.write(b"Made-up radar scans\n")
        scans.truncate(SCANS_SIZE)  # The rest is a hole, which takes no room on disk.
    texts = {
        NOTEBOOK: json.dumps(_notebook(), indent=1, sort_keys=True, ensure_ascii=False) + "\n",
        "weather.py": _WEATHER,
        "check.py": _CHECK,
        "README.md": _TOUR,
        "report.md": "# Report\n",
    }
    for name, text in texts.items():
        (root / name).write_text(text, "utf-8")
    write_environment(root, data_dir)


def _notebook() -> Json:
    """It has no outputs, so whoever sees the error has the variables in a kernel."""
    code = {"load": _LOAD, "status": "status(year)", "chart": CHART, "yours": "# Your notes: "}
    cells = [_cell("title", "markdown", _TITLE)]
    cells += [_cell(id, "code", code[id], execution_count=None, outputs=[]) for id in code]
    return {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}


def _cell(id: str, kind: str, source: str, **rest: object) -> Json:
    lines = source.splitlines(keepends=True)
    return {"id": id, "cell_type": kind, "metadata": {}, "source": lines, **rest}
