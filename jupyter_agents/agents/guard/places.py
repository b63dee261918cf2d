"""The server's map of where an agent's changes matter, for the guard's `Zones`."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir, jupyter_runtime_dir

from ...core.names import LITTER
from ...core.secrets.stores import STORES
from .setting import Zone, Zoning

_SYSTEM_SCRATCH = "/tmp /var/tmp /dev /proc /sys /run /var/cache/fontconfig"
_HOME_SCRATCH = """
    .cache .npm .ipython .fontconfig .nv .triton .conda/pkgs .mamba/pkgs micromamba/pkgs
    .cargo/registry .cargo/git .bun/install/cache .yarn/berry/cache .local/share/pnpm/store
    .julia/compiled .julia/logs .local/state .pki/nssdb
    .codex .claude .claude.lock .gemini .copilot .aider .local/share/claude .local/share/goose
    .local/share/opencode .local/share/opentui .config/opencode .config/goose
"""
# OpenCode's folders, where a variable has moved them.
_XDG_SCRATCH = (
    ("XDG_DATA_HOME", "opencode"),
    ("XDG_DATA_HOME", "opentui"),
    ("XDG_CONFIG_HOME", "opencode"),
)
# What people write by hand in the programs' folders.
_HANDWRITTEN = """
    .claude/CLAUDE.md .claude/agents .claude/commands .claude/skills .claude/hooks .codex/AGENTS.md
    .codex/prompts .gemini/GEMINI.md .config/opencode/AGENTS.md .ipython/profile_default/startup
"""
# The starts of names in the home folder: programs write a draft beside each, or a lock.
_HOME_NOISE = """
    .claude.json .bash_history .zsh_history .zcompdump .python_history .node_repl_history .lesshst
    .sqlite_history .psql_history .viminfo .viminf .wget-hsts .Rhistory .ssh/known_hosts
    .rustup/settings.toml .cargo/.package-cache .cargo/.global-cache .config/mimeapps.list
    .local/share/applications/claude-code .local/share/applications/mimeinfo.cache
"""
# Programs make these as they start, often to leave them empty.
_USUAL_FOLDERS = """
    .config .local .local/share .local/share/applications .local/share/jupyter .config/matplotlib
    .jupyter .conda .cargo .pki .mamba micromamba .rustup
"""
_SCRATCH_VARIABLES = """
    TMPDIR TMP TEMP XDG_CACHE_HOME XDG_RUNTIME_DIR XDG_STATE_HOME PIP_CACHE_DIR UV_CACHE_DIR
    CONDA_PKGS_DIRS NPM_CONFIG_CACHE npm_config_cache IPYTHONDIR CLAUDE_CODE_TMPDIR
"""
_CACHES_IN_STORES = """
    .aws/cli/cache .aws/sso/cache .kube/cache .kube/http-cache .gnupg/random_seed
    .config/gh/state.yml
"""
# For each variable that moves an agent program's folder: the program, and its sign-in's files.
_PROGRAM_HOMES = {
    "CODEX_HOME": ("codex", ["auth.json"]),
    "CODEX_SQLITE_HOME": ("codex", []),
    "CLAUDE_CONFIG_DIR": ("claude", [".credentials.json", "api-key"]),
}
_SIGN_INS = {
    ".codex/auth.json": "codex",
    ".claude/.credentials.json": "claude",
    ".gemini/oauth_creds.json": "gemini",
    ".local/share/opencode/auth.json": "opencode",
}
_RENEWERS = _SIGN_INS | {
    ".git-credentials": "git",
    ".config/rclone": "rclone",
    ".config/gcloud": "gcloud",
    ".config/github-copilot": "copilot",
    ".azure": "azure",
}


def zoning(project: Path, state: Path, own: Iterable[Path], env: Mapping[str, str]) -> Zoning:
    """`own` are the agent's folders in `state`. This reads the disk."""
    real = os.path.realpath
    home, root = real(env.get("HOME") or Path.home()), real(project).rstrip("/")
    places: dict[str, Zone] = {"": "covered"}
    renewers = {f"/{ending}": program for ending, program in _RENEWERS.items()}
    holds_home = f"{home}/".startswith(f"{root}/")
    for folder in _scratch(home, env):
        if holds_home or not folder.startswith(f"{root}/"):
            places[folder] = "free"
    handwritten = (real(f"{home}/{name}") for name in _HANDWRITTEN.split())
    places |= dict.fromkeys(filter(os.path.exists, handwritten), "covered")
    for folder in [f for f in places if places[f] == "free" and root.startswith(f"{f}/")]:
        # What lies beside a project is work too, wherever the project is.
        places[f"{folder}/{root[len(folder) + 1 :].partition('/')[0]}"] = "covered"
    places |= dict.fromkeys(("/run/media", home.rstrip("/"), root), "covered")
    for ending in STORES:  # A store may be a link to a place with another name.
        if (store := real(f"{home}/{ending}")) not in ("/", home, root, os.devnull):
            places[store] = "secret"
            if ending in _RENEWERS:
                renewers[store] = _RENEWERS[ending]
    places[real(state)] = "ours"
    places |= dict.fromkeys(map(real, own), "free")
    for variables in (os.environ, env):  # A lent folder has links into the server's own.
        for variable, (program, files) in _PROGRAM_HOMES.items():
            if os.path.isabs(folder := variables.get(variable, "")):
                if real(folder) not in ("/", home, root):
                    places |= dict.fromkeys((real(folder), f"{real(folder)}.lock"), "free")
                for file in (real(f"{folder}/{name}") for name in files):
                    places[file], renewers[file] = "secret", program
    endings: dict[str, Zone] = {f"/{ending}": "secret" for ending in STORES}
    endings |= {f"/{ending}": "free" for ending in (*LITTER, *_CACHES_IN_STORES.split())}
    noise = [f"{home}/{start}" for start in _HOME_NOISE.split()]
    noise.append(real(f"{jupyter_data_dir()}/nbsignatures.db"))
    usual = [f"{home}/{name}" for name in _USUAL_FOLDERS.split()]
    return Zoning(places=places, endings=endings, noise=noise, usual=usual, renewers=renewers)


def _scratch(home: str, env: Mapping[str, str]) -> set[str]:
    found = [*_SYSTEM_SCRATCH.split(), tempfile.gettempdir(), jupyter_runtime_dir()]
    found += [f"{home}/{name}" for name in _HOME_SCRATCH.split()]
    found += [env.get(variable, "") for variable in _SCRATCH_VARIABLES.split()]
    found += [f"{env[variable]}/{name}" for variable, name in _XDG_SCRATCH if env.get(variable)]
    return {os.path.realpath(folder) for folder in found if os.path.isabs(folder)} - {"/"}
