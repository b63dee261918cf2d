"""Where people's credentials lie. History and the guard never copy what is there."""

import re

# Each is matched against the end of a path, at any depth.
STORES = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker/config.json", ".netrc", ".pgpass"),
    *(".git-credentials", ".pypirc", ".npmrc", ".cargo/credentials.toml", ".huggingface"),
    *(".config/gh", ".config/gcloud", ".config/rclone", ".config/github-copilot", ".kaggle"),
    *(".local/share/keyrings", "Library/Keychains", ".password-store"),
    *(".codex/auth.json", ".claude/.credentials.json", ".gemini/oauth_creds.json"),
    *(".local/share/opencode/auth.json", ".jupyter/jupyter_server_config.json"),
    ".config/fsspec",
)
_INSIDE = re.compile(f"/(?:{'|'.join(map(re.escape, STORES))})/")


def is_in_a_store(path: str) -> bool:
    return bool(_INSIDE.search(f"/{path}/"))
