"""The real programs, run as a person would in a shell, with no Jupyter."""

import subprocess

from jupyter_agents.agents.drivers import DRIVERS
from tests.support.server import KEY


def converse(server, agent, folder, *prompts):
    """One conversation in the server's HOME, on the scripted model."""
    program, env = str(DRIVERS[agent].bundled()), server.env
    for number, prompt in enumerate(prompts):
        if agent == "codex":
            provider = f'name="o", base_url="{server.model.url}", env_key="MODEL_KEY"'
            words = ["-c", f"model_providers.own={{{provider}}}", "-c", "model_provider=own"]
            words += ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"]
            words += [*(["resume", "--last"] if number else []), prompt]
        else:
            env = env | {
                "ANTHROPIC_BASE_URL": server.model.url.removesuffix("/v1"),
                "ANTHROPIC_API_KEY": KEY,
            }
            words = ["--allowedTools=Bash,Write", *(["--continue"] if number else []), "-p", prompt]
        done = subprocess.run(
            [program, *words], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
        assert done.returncode == 0, done.stderr
