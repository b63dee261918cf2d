"""The demo's sample project, and what the scripted model does in it. The data is made up."""

import json
import math
from pathlib import Path

from .script import Call, Choose, Edit, Json, Plan, Run, Say, Step, Think, Write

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
_CHARTS = """\
\"\"\"Two small charts for the notebook, which need no library.\"\"\"

from IPython.display import SVG

COLOURS = ["#1f77b4", "#2ca02c", "#ff7f0e"]


def chart(year, draw):
    parts = ['<rect width="300" height="190" fill="white"/>']
    for row, (name, readings) in enumerate(year.items()):
        known = {month: float(t) for month, t in enumerate(readings) if t}
        label = f'<text x="{10 + row * 100}" y="18" stroke="none">{name}</text>'
        parts.append(f'<g fill="{COLOURS[row]}" stroke="{COLOURS[row]}">')
        parts.append(f"{label}{draw(row, known)}</g>")
    start = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="190" '
    return SVG(f'{start}font-family="sans-serif" font-size="14">{"".join(parts)}</svg>')


def lines(row, known):
    points = " ".join(f"{12 + month * 25},{155 - t * 6:.0f}" for month, t in known.items())
    return f'<polyline points="{points}" fill="none" stroke-width="2"/>'


def ranges(row, known):
    low, high = min(known.values()), max(known.values())
    top, height = 155 - high * 6, (high - low) * 6
    return f'<rect x="{12 + row * 100}" y="{top:.0f}" width="44" height="{height:.0f}"/>'
"""
NOTEBOOK = "analysis.ipynb"
_TITLE = """\
# A year at three weather stations

This notebook fails. **Press *Fix with Agent* under the error**: each reply says what to try next.
[The tour](README.md) has every step. The readings are made up."""
_LOAD = f"""\
from weather import load, mean

names = {json.dumps(list(_STATIONS))}
year = {{name: load(name) for name in names}}"""
_MEANS = "{n: round(mean(year[n]), 2) for n in names}"
_WARMEST = "{n: max(float(t) for t in year[n])\n for n in names}"
_ERROR = "could not convert string to float: ''"
LOGGER = "logger.ipynb"
_LOGGER_TITLE = """\
# A reading every second

Run the cell below. It writes to `log.txt` for two minutes, or until you interrupt it."""
LOGGING = """\
import time

for _ in range(120):
    with open("log.txt", "a") as log:
        print(time.strftime("%X"), file=log)
    time.sleep(1)"""
SCANS, SCANS_SIZE = "radar/scans.bin", 512 << 20  # too large for history to record
FREE_SPACE = "Delete a large data set while my cell runs."
COMPARE = "Chart how the stations differ."
RIVALS_TASTE = "Prefer a summary to a time series."  # the instructions of the demo's second agent
_README = """\
# A tour of jupyter-agents

The agent here is the real Codex program, and its commands really run. Its model is a script, so it
needs no account, and it understands only the prompts that it suggests. This project is deleted
when the demo ends.

## By yourself

1. **Fix a notebook.** In [analysis.ipynb](analysis.ipynb), press *Fix with Agent* under the error.
2. **Reject one cell's change.** Press *Reject* on the change that you did not ask for.
   *Review*, on the card of changed files, shows each cell before and after.
3. **Recover a folder.** Pick the prompt *Tidy up, and delete too much*, then press *Undo*.
   *Delete a large data set while my cell runs* shows the same for 512 MiB, with a kernel at work.
4. **Undo a ruined variable.** Pick the prompt *Try something, and ruin a variable*, then press
   *Undo*. The notebook's kernel has its readings again.
5. **Try two ways.** Pick the prompt *Chart how the stations differ*. Then press *Try Several Ways*
   on that prompt, compare the two charts, and press *Keep This One*.
6. **Export the transcript.** Choose *⋯ → Export Session as Markdown*, at the top of the session.

## With someone else

A private window of your browser can be the other person.

7. **Share a turn.** Pick the prompt *Write a report with me*. Choose *⋯ → Share Session…*, press
   *Copy with Token*, and open that link as the other person.
8. **Answer an approval** there. Both windows show who did.
9. **Take over.** Press *Take Over*, type in the report, and press *Hand Back*.

## With a real model

10. **Add an account** under *Settings → Agent Accounts…*. A made-up key of 12 characters or more
    shows how that goes, and the demo forgets it. Only the agents that are marked as scripted work
    without a real one.
11. Run `jupyter lab` in your own project, and start Codex or Claude Code from the Launcher.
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


def _chart(request: Json) -> list[Step]:
    kind, said = "lines", "A line for each station: the harbour's year is the flattest."
    if RIVALS_TASTE in json.dumps(request):
        kind, said = "ranges", "A bar from each station's coldest month to its warmest."
    source = f"from charts import chart, {kind}\nfrom weather import load\n\n"
    source += f"chart({{name: load(name) for name in {json.dumps(list(_STATIONS))}}}, {kind})"
    attempt = "private copy" in json.dumps(request)
    hint = (
        "compare the charts below, and press **Keep This One** above the better."
        if attempt
        else "press **Try Several Ways** on your prompt above, and then **Start**."
    )
    return [
        _notebook("insert_cells", cells=[{"source": source}], after="title"),
        _notebook("run_cells", cells=[2]),
        _say(f"{said}\n\n> **Try this:** {hint}"),
    ]


_FIX_NOTEBOOK: list[Step] = [
    _notebook("read_cells", cells=["means", "warmest"]),
    _say("Some months have no reading, and `float` refuses an empty one. I will leave those out."),
    _notebook("edit_cell", cell="warmest", source=_WARMEST.replace("[n])", "[n] if t)")),
    _notebook("edit_cell", cell="means", source=_MEANS.replace(", 2)", ")")),
    _notebook("run_cells"),
    _say(
        "The last cell now skips the missing months. I also rounded the means above it to whole "
        "degrees, which you did not ask for.\n\n"
        "> **Try this:** in the notebook, press **Reject** on the cell of the means. Its code and "
        "its output go back, and the fix stays. Then pick another prompt."
    ),
]
# What the model does for each suggested prompt.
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
    "Fix the error in the notebook.": _FIX_NOTEBOOK,
    "Plot the year for each station.": [
        Write("plot.py", _PLOT),
        Run("python plot.py"),
        _say("Here it is, from [plot.py](plot.py):\n\n![The year at each station](year.svg)"),
    ],
    "Tidy up, and delete too much.": [
        Run("rm -r data"),
        _say(
            "That deleted `data/` with a shell command.\n\n"
            "> **Try this:** press **Undo** below, which brings back every byte. To keep this "
            "conversation, choose **⋯ → Export Session as Markdown** above."
        ),
    ],
    "Try something, and ruin a variable.": [
        _notebook("run_cells", cells=["load"]),
        _notebook("run_code", code='del year["ridge"]\nlist(year)'),
        _say(
            "That dropped the ridge from `year`, in your notebook's live kernel. No file shows "
            "it.\n\n"
            "> **Try this:** press **Undo** below, and `year` is as it was before this turn."
        ),
    ],
    COMPARE: [Choose(_chart)],
    FREE_SPACE: [
        _say(
            f"`{SCANS}` takes 512 MiB, which is too large for history to record.\n\n"
            f"> **Try this:** open [{LOGGER}]({LOGGER}) and run its cell. Then allow my command."
        ),
        Run("rm -r radar"),
        _say(
            "The data set is gone, and the card lists nothing that your cell wrote.\n\n"
            "> **Try this:** press **Undo** below. The data set comes back at once, since the "
            "guard kept it, and your cell goes on with its `log.txt`. The shield above says "
            "whether this machine has the guard."
        ),
    ],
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
    "Fix this error.": _FIX_NOTEBOOK,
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


def write_project(root: Path) -> None:
    (root / "data").mkdir(parents=True)
    for offset, (station, (mean, swing)) in enumerate(_STATIONS.items()):
        rows = ["month,celsius"]
        for month in range(1, 13):
            reading = f"{mean - swing * math.cos((month - 1) * math.pi / 6):.1f}"
            rows.append(f"{month},{'' if month in (3 + offset, 9 + offset) else reading}")
        (root / f"data/{station}.csv").write_text("\n".join(rows) + "\n")
    (root / SCANS).parent.mkdir()
    with (root / SCANS).open("wb") as scans:
        scans.write(b"Made-up radar scans\n")
        scans.truncate(SCANS_SIZE)  # The rest is a hole, which takes no room on disk.
    logger = _document(
        _cell("title", "markdown", _LOGGER_TITLE),
        _cell("log", "code", LOGGING, execution_count=None, outputs=[]),
    )
    for name, notebook in ((NOTEBOOK, _failed_notebook()), (LOGGER, logger)):
        (root / name).write_text(json.dumps(notebook, indent=1, sort_keys=True) + "\n")
    texts = {"weather.py": _WEATHER, "check.py": _CHECK, "charts.py": _CHARTS, "README.md": _README}
    for name, text in {**texts, "report.md": "# Report\n"}.items():
        (root / name).write_text(text, "utf-8")


def _failed_notebook() -> Json:
    """As it is saved after a run, so that the demo opens on the error."""
    means = {"text/plain": ["{'harbour': 9.17, 'ridge': 4.58, 'valley': 7.5}"]}
    result = {"output_type": "execute_result", "execution_count": 2, "metadata": {}, "data": means}
    error = {"output_type": "error", "ename": "ValueError", "evalue": _ERROR}
    error_output: Json = {**error, "traceback": [f"\x1b[31mValueError\x1b[39m: {_ERROR}"]}
    return _document(
        _cell("title", "markdown", _TITLE),
        _cell("load", "code", _LOAD, execution_count=1, outputs=[]),
        _cell("means", "code", _MEANS, execution_count=2, outputs=[result]),
        _cell("warmest", "code", _WARMEST, execution_count=3, outputs=[error_output]),
    )


def _cell(id: str, kind: str, source: str, **rest: object) -> Json:
    lines = source.splitlines(keepends=True)
    return {"id": id, "cell_type": kind, "metadata": {}, "source": lines, **rest}


def _document(*cells: Json) -> Json:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
