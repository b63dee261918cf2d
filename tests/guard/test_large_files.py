"""Which commands name a file of which history has no copy."""

from pathlib import Path

import pytest

from jupyter_agents.sessions.runtime.large_files import named

FILES = {"/project/data/raw 1.h5": 1, "/project/model.pt": 1}


@pytest.mark.parametrize(
    "command",
    [
        "rm -r data/",
        "rm 'data/raw 1.h5'",
        "ls; cd data && rm *.h5",
        "echo >model.pt",
        "cat a 2>&1 >| /project/model.pt",
        "dd if=/dev/zero of=model.pt",
        "python -c \"import os; os.remove('model.pt')\"",
        "python - <<END\n# it's large\nopen('model.pt', 'w')\nEND",
        "echo $(rm model.pt)",
        "rm -rf $PWD",
        "find . -size +1G -delete",
        "git clean -fdx",
        "ls data/* | xargs rm",
    ],
)
def test_a_command_that_may_change_one(command):
    assert named(command, Path("/project"), FILES)


@pytest.mark.parametrize(
    "command",
    [
        "ls -l data | head > listing",
        "wc -c model.pt",
        "python load.py < model.pt",
        "pip install -e .",
        "cd /project && pytest",
        "rm data.csv model.pt.tmp data/notes",
        "echo 'unbalanced",
        "",
    ],
)
def test_a_command_that_leaves_them_alone(command):
    assert named(command, Path("/project"), FILES) == []
