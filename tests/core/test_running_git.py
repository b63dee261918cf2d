import pytest

from jupyter_agents.core.errors import Conflict
from jupyter_agents.core.git import Git


def test_a_git_that_is_killed_has_not_said_no(tmp_path):
    """An empty answer from `check-ignore` would put ignored files into a commit."""
    git = Git(tmp_path)
    git.settings = {"alias.no": "!exit 1", "alias.die": "!kill -KILL 0"}
    assert git("no", may_fail=True) == ""
    with pytest.raises(Conflict, match="Git was ended: Killed"):
        git("die", may_fail=True)
