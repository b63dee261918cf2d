"""The demo's sample project, and what the scripted model does in it. The data is made up."""

import json
import math
from pathlib import Path

from .script import Edit, Json, Plan, Run, Say, Step, Think, Write

_STATIONS = {"harbour": (11.0, 6.0), "ridge": (5.5, 10.0), "valley": (9.0, 11.5)}
_BUG = "    return sum(values) / len(readings)"
_FIX = "    return sum(values) / len(values)"
_WEATHER = f'''\
"""Reads the stations' monthly temperatures."""

import csv
from pathlib import Path


def load(station):
    with open(Path("data") / f"{{station}}.csv", newline="") as file:
        return [row["celsius"] for row in csv.DictReader(file)]


def mean(readings):
    """The mean temperature. A month with no reading is left out."""
    values = [float(reading) for reading in readings if reading]
{_BUG}
'''
_CHECK = """\
from weather import mean

result = mean(["10", "", "20"])
assert result == 15, f"expected 15, got {result}"
print("ok")
"""
_PLOT = """\
from weather import load

colours = {"harbour": "#1f77b4", "ridge": "#2ca02c", "valley": "#ff7f0e"}
parts = ['<rect width="420" height="220" fill="white"/>']
for row, (station, colour) in enumerate(colours.items()):
    known = [(month, float(t)) for month, t in enumerate(load(station)) if t]
    points = " ".join(f"{20 + month * 34},{175 - t * 7:.0f}" for month, t in known)
    parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
    parts.append(f'<text x="16" y="{24 + row * 18}" fill="{colour}">{station}</text>')
with open("year.svg", "w") as file:
    file.write('<svg xmlns="http://www.w3.org/2000/svg" width="420" height="220" ')
    file.write('font-family="sans-serif" font-size="14">' + "".join(parts) + "</svg>")
print("wrote year.svg")
"""
_CELLS = [
    ("markdown", "# A year at three weather stations\n\nThe readings are made up."),
    ("code", "from weather import load, mean"),
    (
        "code",
        f"for station in {list(_STATIONS)}:\n    print(station, round(mean(load(station)), 1))",
    ),
]
_README = """\
# A sample project

Start **Codex** from the Launcher and pick one of its suggested prompts. Then look at the files
that changed, and undo the turn. Open this page in a second browser to share the session.

The agent is the real Codex program, and its commands really run here. Its model is a script, so
it needs no account, and it understands only the suggested prompts.
"""
_STEPS = ("Reproduce the fault", "Fix it", "Check the fix")


def _say(text: str) -> Say:
    return Say(text, delay=0.02)


def _plan(done: int) -> Plan:
    states = ["completed"] * done + ["in_progress"] + ["pending"] * len(_STEPS)
    return Plan(dict(zip(_STEPS, states, strict=False)))


SCRIPTS: dict[str, list[Step]] = {
    "The mean temperatures look too low. Find out why, and fix it.": [
        Think("Some months have no reading. They may be counted all the same.", delay=0.02),
        _plan(0),
        _say("I will run the project's check first."),
        Run("python check.py"),
        _plan(1),
        Edit("weather.py", _BUG, _FIX),
        _plan(2),
        Run("python check.py"),
        _plan(3),
        _say(
            "`mean` left the missing months out of the sum, but still counted them. In "
            "[weather.py:15](weather.py:15) it now divides by the $n$ readings that exist:\n\n"
            "$$\\bar{t} = \\frac{1}{n} \\sum_{i=1}^{n} t_i$$\n\n"
            f"```python\n{_FIX.strip()}\n```"
        ),
    ],
    "Plot the year for each station.": [
        Write("plot.py", _PLOT),
        Run("python plot.py"),
        _say("Here it is, from [plot.py](plot.py):\n\n![The year at each station](year.svg)"),
    ],
    "Tidy up, and delete too much.": [
        Run("rm -r data && mv README.md README.old"),
        _say("That deleted `data/` with a shell command. **Undo** brings back every byte."),
    ],
}
OTHERWISE = [
    _say(
        "My model is a script, so I understand only the suggested prompts. To ask for anything "
        "else, run `jupyter lab` in your own project, and start Codex or Claude Code there."
    )
]


def write_project(root: Path) -> None:
    (root / "data").mkdir(parents=True)
    for offset, (station, (mean, swing)) in enumerate(_STATIONS.items()):
        rows = ["month,celsius"]
        for month in range(1, 13):
            reading = f"{mean - swing * math.cos((month - 1) * math.pi / 6):.1f}"
            rows.append(f"{month},{'' if month in (3 + offset, 9 + offset) else reading}")
        (root / f"data/{station}.csv").write_text("\n".join(rows) + "\n")
    cells: list[Json] = [
        {"id": f"cell-{number}", "cell_type": kind, "metadata": {}, "source": source}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for number, (kind, source) in enumerate(_CELLS, 1)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "cells": cells,
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    (root / "analysis.ipynb").write_text(json.dumps(notebook, indent=1) + "\n")
    for name, text in {"weather.py": _WEATHER, "check.py": _CHECK, "README.md": _README}.items():
        (root / name).write_text(text)
