"""`demo`: JupyterLab on a sample project, with the real Codex on the scripted model."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from ..core import state
from ..core.errors import Invalid
from ..testing import ScriptedModel, sample
from . import common
from .common import Commands

QUIET_CODEX = """\
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
"""
LAB_SETTINGS = {
    # JupyterLab's question about its news would cover the prompt box.
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}},
}


def register(commands: Commands) -> None:
    parser = common.add(commands, "demo", demo, data=False)
    parser.add_argument("options", nargs="*", metavar="-- OPTION", help="passed to `jupyter lab`")
    parser.add_argument(
        "--server", action="store_true", help="what follows -- is a Jupyter server's whole command"
    )


def demo(arguments: Namespace) -> int:
    """Try everything on a sample project, with no account.

    The real Codex program does the work, but its model follows a script. The project and its
    history are in a temporary folder, which goes when the demo ends.
    """
    if arguments.server and not arguments.options:
        raise Invalid("--server needs a command, as in: --server -- jupyter lab")
    with (
        tempfile.TemporaryDirectory(prefix="jupyter-agents-demo-") as temporary,
        scripted_model() as model,
    ):
        folder = Path(temporary).resolve()
        sample.write_project(folder / "demo", folder / "data")
        define_scripted(folder / "config/agents/codex.toml", folder / "codex", model.url)
        define_scripted(folder / "config/agents/rival.toml", folder / "codex", model.url, True)
        set_lab_defaults(folder / "config")
        env = {
            **os.environ,
            **_first_on("JUPYTER_CONFIG_PATH", folder / "config"),
            **_first_on("JUPYTER_PATH", folder / "data"),
            "JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"),
            "JUPYTERLAB_WORKSPACES_DIR": str(folder / "workspaces"),
        }
        settings: dict[str, dict[str, object]] = {
            "ServerApp": {"root_dir": str(folder / "demo"), "allow_root": os.geteuid() == 0},
            "JupyterAgents": {"state_dir": str(folder / "state")},
            "LabApp": {"default_url": f"/lab/tree/{sample.NOTEBOOK}"},
        }
        (folder / "config/jupyter_server_config.json").write_text(json.dumps(settings))
        # As options too, because a person's own jupyter_lab_config.py would win over that file.
        options = [f"--{a}.{k}={v}" for a, keys in settings.items() for k, v in keys.items()]
        program = [] if arguments.server else [sys.executable, "-m", "jupyterlab", *options]
        command = [*program, *arguments.options]
        print(f"The demo's project is {folder / 'demo'}. It is deleted when the demo ends.")
        with subprocess.Popen(command, env=env, cwd=folder) as lab:
            signal.signal(signal.SIGTERM, lambda *_: lab.terminate())
            while lab.returncode is None:
                with contextlib.suppress(KeyboardInterrupt):  # JupyterLab gets it too, and asks.
                    lab.wait()
        state.forget(folder / "state")
        return lab.returncode


def _first_on(variable: str, folder: Path) -> dict[str, str]:
    return {variable: os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))}


def set_lab_defaults(config_dir: Path) -> None:
    """As defaults they also reach a Hub's viewers, who have settings of their own."""
    file = config_dir / "labconfig/default_setting_overrides.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(LAB_SETTINGS))


def scripted_model() -> ScriptedModel:
    model = ScriptedModel(sample.OTHERWISE)
    for prompt, steps in (sample.SCRIPTS | sample.BUTTONS).items():
        model.script(prompt, *steps)
    return model


def define_scripted(file: Path, home: Path, model_url: str, rival: bool = False) -> None:
    """The demo's Codex has a home of its own, so it sees none of the person's settings or keys."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(QUIET_CODEX)
    file.parent.mkdir(parents=True, exist_ok=True)
    who = 'title = "Codex"'
    if rival:
        who = f'title = "A second Codex"\ninstructions = "{sample.RIVALS_TASTE}"'
    file.write_text(
        f'{who}\ndriver = "codex"\nscripted = true\n'
        f"suggestions = {json.dumps(list(sample.SCRIPTS))}\n"
        f'provider.base_url = "{model_url}"\n'
        f"env.CODEX_HOME = {json.dumps(str(home), ensure_ascii=False)}\n",
        "utf-8",
    )
