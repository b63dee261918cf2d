"""A minute of the soak. `make soak` runs half an hour."""

import subprocess
import sys

import psutil
import pytest


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux lets anyone mount a small disk.")
@pytest.mark.timeout(400)
def test_a_minute_of_faults_loses_nothing(pytestconfig):
    command = [sys.executable, "-m", "tests.soak", "--seconds", "60"]

    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    assert done.returncode == 0 and "Nothing is lost" in done.stdout, done.stdout + done.stderr
