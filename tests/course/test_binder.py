"""Binder's start step. `python binder/check.py` runs its install step too, which takes minutes."""

import subprocess
import sys
from pathlib import Path


def test_binders_start_step_leads_to_a_working_demo():
    check = [sys.executable, Path(__file__).parents[2] / "binder/check.py", "--installed"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == 0 and "The demo works" in done.stdout, done.stderr
