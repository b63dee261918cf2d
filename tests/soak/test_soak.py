"""A little of each soak. `make soak` runs half an hour of faults, and 1,000 rounds of writers."""

import subprocess
import sys

import psutil
import pytest

from tests.soak import writers


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux lets anyone mount a small disk.")
@pytest.mark.timeout(400)
def test_a_little_of_every_fault_loses_nothing(pytestconfig):
    command = [sys.executable, "-m", "tests.soak", "--seconds", "20"]

    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    assert done.returncode == 0 and "Nothing is lost" in done.stdout, done.stderr + done.stdout


def test_undo_takes_only_the_agents_part_among_four_writers(server, folder):
    counts = writers.play(server, folder, rounds=12, seed=1)
    assert counts["shared files"] > counts["conflicts"] > 0
