"""A few of schemathesis's requests for each route. `python -m tests.fuzz.routes` sends many."""

import subprocess
import sys

import psutil
import pytest


@pytest.mark.skipif(not psutil.LINUX, reason="Only Linux has network namespaces.")
@pytest.mark.timeout(400)
def test_no_request_gets_a_server_error(pytestconfig):
    command = [sys.executable, "-m", "tests.fuzz.routes", "--examples", "2", "--valid-only"]

    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    assert done.returncode == 0 and "200:" in done.stdout, done.stdout + done.stderr
