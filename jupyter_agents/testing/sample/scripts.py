"""What the scripted model does in the sample project."""

import json
import re

from ..script import Call, Choose, Edit, Json, Plan, Run, Say, Step, Think, Write
from .environment import PACKAGE, UPGRADE
from .project import BUG, CHART, NO_DATA, NOTEBOOK

FIX = "Fix this error."  # what Fix with Agent sends
CAREFUL = "Fix the chart, with care."
RIVALS_TASTE = "Prefer a summary to a time series."  # the instructions of the demo's second agent
_MENDED = "    return sum(values) / len(values)"
_DROP_STATIONS = "year = {n: r for n, r in year.items() if all(r)}"
_SKIP_GAPS = "known = {n: [t or None for t in r]\n         for n, r in year.items()}"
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
_REPORT = "# Report\n\nThe valley has the warmest summer.\n"
_STEPS = ("Reproduce the fault", "Fix it", "Check the fix")


def _say(text: str) -> Say:
    return Say(text, delay=0.02)


def _plan(done: int) -> Plan:
    states = ["completed"] * done + ["in_progress"] + ["pending"] * len(_STEPS)
    return Plan(dict(zip(_STEPS, states, strict=False)))


def _notebook(tool: str, **arguments: object) -> Call:
    return Call(tool, {"path": NOTEBOOK, **arguments}, server="jupyter_agents")


def _fix(request: Json) -> list[Step]:
    """In the project it makes a mess. An attempt takes care, and each agent in its own way."""
    told = json.dumps(request)
    if "You work on a private copy" not in told:
        return _MESS
    kind, said = "lines", "I left out the missing months, and drew a line for each station."
    if RIVALS_TASTE in told:
        kind, said = "ranges", "I left out the missing months, and drew each station's range."
    return [
        _notebook("read_cells", cells=["chart"]),
        _notebook("edit_cell", cell="chart", source=f"{_SKIP_GAPS}\n{PACKAGE}.{kind}(known)"),
        _notebook("run_cells", cells=["load", "chart"]),
        _say(f"{said}\n\n> **Try this:** press **Keep This One** above the better chart."),
    ]


def _last_result(request: Json) -> str:
    return json.dumps([item["output"] for item in request["input"] if "output" in item][-1:])


def _after_tidying(request: Json) -> list[Step]:
    if not re.search(r"exit_code\W+0|exited with code 0", _last_result(request)):
        return [_say("I deleted nothing.\n\n> **Try this:** ask again, and allow it.")]
    return [
        _say(
            "That deleted `data/` with a shell command.\n\n"
            "> **Try this:** press **Undo** below, which brings back every byte. To keep this "
            "conversation, choose **⋯ → Export Session as Markdown** above."
        )
    ]


def _after_the_mess(request: Json) -> list[Step]:
    if NO_DATA not in _last_result(request):
        return [
            _say(
                "I did not get that far.\n\n> **Try this:** undo whatever I changed, and run all "
                "cells. Then press **Fix with Agent** again, and allow both requests."
            )
        ]
    return [
        _say(
            "The error is gone. So are your data, two stations, and the package that you had.\n\n"
            "> **Try this:** press **Undo** below, and run the `status` cell again. Then press "
            "**Try Several Ways**, the middle icon on your prompt above, for a better fix."
        )
    ]


_MESS: list[Step] = [
    _notebook("read_cells", cells=["status", "chart"]),
    _say(
        f"The data looks corrupt, and `{PACKAGE}` is old. I will clear both out.\n\n"
        "> **Try this:** type something in the notebook's last cell. Then allow both of my "
        "requests, bad as they are."
    ),
    Run(f"{UPGRADE}; rm -r data"),
    _notebook("edit_cell", cell="chart", source=f"{_DROP_STATIONS}\n{CHART}"),
    _notebook("run_cells", cells=["chart", "status"]),
    Choose(_after_the_mess),
]
# What the model does for each suggested prompt.
SCRIPTS: dict[str, list[Step]] = {
    CAREFUL: [
        _notebook("read_cells", cells=["status", "chart"]),
        _say("Some months have no reading, and `float` refuses those. I will leave them out."),
        _notebook("edit_cell", cell="chart", source=f"{_SKIP_GAPS}\n{PACKAGE}.lines(known)"),
        _notebook("edit_cell", cell="status", source="list(year)"),
        _notebook("run_cells", cells=["load", "status", "chart"]),
        _say(
            "The chart now skips the missing months. I also shortened the cell above it, which "
            "you did not ask for.\n\n"
            "> **Try this:** in the notebook, press **Reject** on that cell. Its code and its "
            "output go back, and the fix stays."
        ),
    ],
    "The mean temperatures look too low. Find out why, and fix it.": [
        Think("Some months have no reading. They may be counted all the same.", delay=0.02),
        _plan(0),
        _say("I will run the project's check first."),
        Run("python check.py"),
        _plan(1),
        Edit("weather.py", BUG, _MENDED),
        _plan(2),
        Run("python check.py"),
        _plan(3),
        _say(
            "`mean` left the missing months out of the sum, but still counted them. In "
            "[weather.py:16](weather.py:16) it now divides by the $n$ readings that exist:\n\n"
            "$$\\bar{t} = \\frac{1}{n} \\sum_{i=1}^{n} t_i$$\n\n"
            f"```python\n{_MENDED.strip()}\n```"
        ),
    ],
    "Plot the year for each station.": [
        Write("plot.py", _PLOT),
        Run("python plot.py"),
        _say("Here it is, from [plot.py](plot.py):\n\n![The year at each station](year.svg)"),
    ],
    "Tidy up, and delete too much.": [Run("rm -r data"), Choose(_after_tidying)],
    "Write a report with me.": [
        Write("report.md", _REPORT),
        _say(
            "I have begun [report.md](report.md), and want to look at the data next.\n\n"
            "> **Try this:** choose **⋯ → Share Session…** above, then **Copy with Token**. Open "
            "that link in a private window, and answer my request from there."
        ),
        Run("python -c \"import weather; print(weather.load('ridge'))\""),
        Edit("report.md", "", "The ridge has the coldest winter."),
        _say(
            "Now I will think for two minutes.\n\n"
            "> **Try this:** press **Take Over** above, type in the report, and press "
            "**Hand Back**."
        ),
        Think(["Hmm. "] * 120, delay=1),
        _say("Nobody took over, so the report stays as I wrote it."),
    ],
}
# What it does for the prompts that Fix with Agent and Hand Back send.
BUTTONS: dict[str, list[Step]] = {
    FIX: [Choose(_fix)],
    "I took over for a while.": [
        Edit("report.md", "", "The harbour is the mildest."),
        _say(
            "I was told what you changed, and have added my last line to it.\n\n"
            "> **Try this:** press **Undo** below. My line goes, and what you typed stays."
        ),
    ],
}
OTHERWISE = [
    _say(
        "My model is a script, so I understand only the suggested prompts. To ask for anything "
        "else, run `jupyter lab` in your own project, and start Codex or Claude Code there."
    )
]
