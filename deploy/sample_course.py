"""`make hub`: the sample Hub, with a policy to edit and an agent that needs no account.

Each person's project starts as the demo's. The agent `demo` is the real Codex on the scripted
model, which runs inside the Hub's process.
"""

import os
import shutil
from pathlib import Path

from jupyter_agents.cli.demo import define_scripted, scripted_model, set_lab_defaults
from jupyter_agents.testing import sample

c = get_config()  # noqa: F821
here = Path(__file__).resolve().parent
load_subconfig(str(here / "jupyterhub_config.py"))  # noqa: F821
folder = Path(c.JupyterHub.cookie_secret_file).parent

policy = folder / "agents-policy.toml"
if not policy.exists():
    shutil.copy(here / policy.name, policy)
os.environ["JUPYTER_AGENTS_POLICY"] = str(policy)

model = scripted_model().__enter__()  # It ends with the Hub.
define_scripted(folder / "agents/demo.toml", folder / "codex", model.url)
define_scripted(folder / "agents/rival.toml", folder / "codex", model.url, rival=True)

WELCOME = f"""
The Hub    {c.JupyterHub.bind_url}  (Ctrl+C stops it)
Accounts   {", ".join(sorted(c.Authenticator.allowed_users))}
Password   {c.SharedPasswordAuthenticator.user_password}
Policy     {policy}  (edit it while a session is open)
"""


class Proxy(c.JupyterHub.proxy_class):
    async def add_hub_route(self, hub):
        await super().add_hub_route(hub)
        print(WELCOME, flush=True)  # Until now, the address led nowhere.


class Spawner(c.JupyterHub.spawner_class):
    def start(self):
        project = Path(self.format_string(self.notebook_dir))
        if not project.exists():
            sample.write_project(project, Path(self.home_dir, ".local/share/jupyter"))
            set_lab_defaults(Path(self.home_dir, ".jupyter"))
        return super().start()


c.JupyterHub.proxy_class = Proxy
c.JupyterHub.spawner_class = Spawner
c.JupyterHub.template_vars = {
    "announcement_login": "Sign in as <b>student</b> or <b>instructor</b>, "
    "with the password that <code>make hub</code> printed."
}
c.JupyterHub.log_level = "ERROR"  # The welcome must not scroll away. `ARGS=--debug` shows more.
c.ConfigurableHTTPProxy.log_level = "error"
c.Spawner.args.append("--ServerApp.log_level=WARN")
