"""This is here because these tests have no network."""

from jupyter_agents.testing import Run
from tests.support.programs import OPENCODE


def test_opencode_starts_though_it_cannot_fetch_its_package_for_plugins(server, folder, script):
    env = {"OPENCODE_DISABLE_MODELS_FETCH": "1"}
    server.define("own", driver="acp", command=[str(OPENCODE), "acp"], env=env)
    chat = server.api.start("own", cwd=folder.name)

    turn = chat.run(script(Run('echo "[$npm_config_fetch_retries]"')))

    assert (turn["state"], chat.tools()[0]["output"].strip()) == ("completed", "[]")
