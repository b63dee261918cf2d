"""The package imports what it declares, and declares what it imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
RUN_BUT_NOT_IMPORTED = {"jupyter-collaboration", "jupyterlab", "playwright", "s3fs"}
OWN = {*sys.stdlib_module_names, "jupyter_agents"}  # Scripts import the package by its name.


def imported():
    for file in (ROOT / "jupyter_agents").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_imports_and_dependencies_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {re.match(r"[\w-]+", line)[0] for lines in lists for line in lines}
    owners = packages_distributions()

    used = set()
    for package in {name.partition(".")[0] for name in imported()} - OWN:
        names = {name.lower().replace("_", "-") for name in owners[package]}
        assert names & declared, f"{package} is imported, but not declared"
        used |= names

    assert declared - used == RUN_BUT_NOT_IMPORTED
