"""The wheel, as someone without Node or this checkout gets it."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("present", "missing"), [((), "Python 3.11 or newer"), (("python3",), "Node.js 20 or newer")]
)
def test_a_missing_prerequisite_gets_one_sentence(tmp_path, present, missing):
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "find").symlink_to(shutil.which("find"))
    for name in present:
        (programs / name).symlink_to(os.path.realpath(sys.executable))
    for name in (
        "Makefile",
        "pyproject.toml",
        "constraints.txt",
        "jupyter_agents/api/openapi.yaml",
        "labextension/package.json",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, tmp_path / name)

    made = subprocess.run(
        [shutil.which("make"), "run"],
        cwd=tmp_path,
        env={"PATH": str(programs)},
        capture_output=True,
        text=True,
    )

    sentence, *from_make = made.stderr.splitlines()
    assert made.returncode != 0 and sentence.startswith(missing)
    assert all(line.startswith("make") for line in from_make)


def test_the_wheel_has_both_extensions(tmp_path):
    """An sdist is the checkout with its interface built, and PKG-INFO."""
    source = tmp_path / "source"
    skipped = shutil.ignore_patterns(".*", "node_modules", "__pycache__", "dist")
    shutil.copytree(CHECKOUT, source, ignore=skipped)
    shutil.copy(CHECKOUT / ".gitignore", source)
    (source / "PKG-INFO").write_text("Metadata-Version: 2.4\nName: jupyter-agents\nVersion: 1\n")

    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel"]
    subprocess.run(build, cwd=source, env={"PATH": ""}, check=True, capture_output=True)

    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        names = [name.partition(".data/data/")[2] or name for name in wheel.namelist()]
    assert "etc/jupyter/jupyter_server_config.d/jupyter_agents.json" in names
    assert "share/jupyter/labextensions/jupyter-agents/package.json" in names
    assert any("labextensions/jupyter-agents/static/remoteEntry" in name for name in names)
    assert {"jupyter_agents/api/openapi.yaml", "jupyter_agents/testing/server.py"} <= set(names)


def test_every_dependency_is_pinned_and_no_lock_names_a_registry():
    settings = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    project, groups = settings["project"], settings["dependency-groups"]
    lists = [project["dependencies"], *project["optional-dependencies"].values(), *groups.values()]
    declared = {re.match(r"[\w-]+", line)[0] for lines in lists for line in lines}
    pins = (CHECKOUT / "constraints.txt").read_text()

    assert declared <= set(re.findall(r"(?m)^([\w-]+)==", pins)), "Run `make lock`."
    assert "://" not in pins
    assert '"resolved"' not in (CHECKOUT / "labextension/package-lock.json").read_text()
