"""The sample project's own virtual environment, with one package for the agent to ruin.

It reads this Python's packages, so it needs no download, and what is installed in it stays in it.
"""

import importlib.util
import json
import os
import shlex
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

KERNEL = {"name": "weather", "display_name": "Python (weather)", "language": "python"}
PACKAGE = "stationkit"
# By its path, so that no other pip on PATH can be taken for it.
UPGRADE = f".venv/bin/pip install -U --no-index -f wheels {PACKAGE}"
_IN_CELSIUS = 'UNIT, FACTOR, ZERO = "°C", 1, 0'
_IN_FAHRENHEIT = 'UNIT, FACTOR, ZERO = "°F", 1.8, 32'
_SOURCE = f"""\
\"\"\"Two small charts of stations' temperatures. A reading of None is left out.\"\"\"

from IPython.display import SVG

{_IN_CELSIUS}
COLOURS = ["#1f77b4", "#2ca02c", "#ff7f0e"]


def lines(year):
    def draw(row, heights):
        points = " ".join(f"{{12 + month * 29}},{{y}}" for month, y in heights.items())
        return f'<polyline points="{{points}}" fill="none" stroke-width="2"/>'

    return _chart(year, draw)


def ranges(year):
    def draw(row, heights):
        top, bottom = min(heights.values()), max(heights.values())
        return f'<rect x="{{12 + row * 115}}" y="{{top}}" width="44" height="{{bottom - top}}"/>'

    return _chart(year, draw)


def _chart(year, draw):
    parts = ['<rect width="345" height="130" fill="white"/>']
    for row, (name, readings) in enumerate(year.items()):
        known = {{month: float(t) for month, t in enumerate(readings) if t is not None}}
        label = f"{{name}} {{max(known.values()) * FACTOR + ZERO:.0f}} {{UNIT}}"
        parts.append(f'<g fill="{{COLOURS[row % 3]}}" stroke="{{COLOURS[row % 3]}}">')
        parts.append(f'<text x="{{10 + row * 115}}" y="16" stroke="none">{{label}}</text>')
        parts.append(draw(row, {{m: round(106 - t * 3.8) for m, t in known.items()}}) + "</g>")
    start = '<svg xmlns="http://www.w3.org/2000/svg" width="345" height="130" '
    return SVG(f'{{start}}font-family="sans-serif" font-size="13">{{"".join(parts)}}</svg>')
"""


def write_environment(root: Path, data_dir: Path) -> None:
    """Version 1.0 is installed, and 2.0 lies in `wheels/`. `data_dir` gets the kernelspec."""
    prefix = root / ".venv"
    venv.create(prefix, symlinks=True)
    python, packages = prefix / "bin/python", next(prefix.glob("lib/*/site-packages"))
    beneath = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    lines = [f"import site; site.addsitedir({each!a})" for each in beneath]
    (packages / "beneath.pth").write_text("\n".join([*lines, *_bundled_pip(), ""]), "utf-8")

    # The person's settings for pip could name another place to install in.
    pip = [str(python), "-I", "-m", "pip", "--isolated", "--disable-pip-version-check"]
    script = f'#!/bin/sh\nPIP_CONFIG_FILE={os.devnull} exec {shlex.join(pip)} "$@"\n'
    (prefix / "bin/pip").write_text(script, "utf-8")
    (prefix / "bin/pip").chmod(0o755)

    for name, text in _release("1.0", _SOURCE).items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text, "utf-8")
    (root / "wheels").mkdir()
    with zipfile.ZipFile(root / f"wheels/{PACKAGE}-2.0-py3-none-any.whl", "w") as wheel:
        for name, text in _release("2.0", _SOURCE.replace(_IN_CELSIUS, _IN_FAHRENHEIT)).items():
            wheel.writestr(name, text)

    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    argv.append("--InteractiveShell.xmode=Minimal")  # A traceback would hide the button below it.
    spec = data_dir / "kernels" / KERNEL["name"] / "kernel.json"
    spec.parent.mkdir(parents=True, exist_ok=True)
    spec.write_text(json.dumps({**KERNEL, "argv": argv}))


def _bundled_pip() -> list[str]:
    """For an environment with no pip, as uv makes them. Python brings one as a wheel."""
    if importlib.util.find_spec("pip"):
        return []
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled")
    folder = Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)
    return [str(wheel) for wheel in folder.glob("pip-*.whl")]


def _release(version: str, source: str) -> dict[str, str]:
    info = f"{PACKAGE}-{version}.dist-info"
    files = {
        f"{PACKAGE}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {PACKAGE}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{info}/RECORD"
    return files | {record: "".join(f"{name},,\n" for name in (*files, record))}
