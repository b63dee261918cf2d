"""Makes a virtual environment that also has this Python's packages: `python building.py LAYER
STARTUP`. Pip installs into the layer, and leaves alone what it finds beneath.
"""

from __future__ import annotations

import glob
import importlib.util
import os
import shlex
import sys
import venv


def build(layer: str, startup: str) -> None:
    venv.create(layer, symlinks=True)
    beneath = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    lines = [f"import site; site.addsitedir({each!a})" for each in beneath]
    # This serves a command that sets a PYTHONPATH of its own.
    lines += [startup, "import _jupyter_agents_copy"]
    packages = glob.glob(os.path.join(glob.escape(layer), "lib", "*", "site-packages"))[0]
    with open(os.path.join(packages, "beneath.pth"), "w") as file:
        file.write("\n".join(lines) + "\n")
    programs = {name: [path] for name, path in _scripts().items()}
    if importlib.util.find_spec("pip"):
        programs.update({name: ["-m", "pip"] for name in ("pip", "pip3")})
    python = os.path.join(layer, "bin", "python")
    for name, arguments in programs.items():
        if not os.path.islink(program := os.path.join(layer, "bin", name)):
            with open(program, "w") as file:
                file.write(f'#!/bin/sh\nexec {shlex.join([python, *arguments])} "$@"\n')
            os.chmod(program, 0o755)
    open(os.path.join(layer, "complete"), "w").close()


def _scripts() -> dict[str, str]:
    """Those such as `pytest` that name this Python, which would not see the layer's packages."""
    folder, found = os.path.dirname(sys.executable), {}
    for name in [] if folder in ("/usr/bin", "/bin") else os.listdir(folder):
        try:
            with open(path := os.path.join(folder, name), "rb") as file:
                start = file.read(1024)
        except OSError:
            continue
        first, _, rest = start.partition(b"\n")
        # Where the path is too long for the first line, the second has it.
        line = rest.partition(b"\n")[0] if rest.startswith(b"'''exec'") else first
        if first.startswith(b"#!") and os.fsencode(os.path.join(folder, "python")) in line:
            found[name] = path
    return found


if __name__ == "__main__":
    build(*sys.argv[1:])
