"""A definition's `[provider]` as Codex and Claude Code take it, in place of any of their own."""

import re

from ... import variables
from ...credentials.endpoint import KEY_VARIABLE
from ...definitions import Provider
from ...launch import Launch
from ...processes.json_lines import Json

_BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"
_CLAUDES_ACCOUNT = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN"
    r"|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+))"
)
_CLAUDES_ROUTING = re.compile(
    r"ANTHROPIC_(\w*BASE_URL|\w*MODEL\w*|CUSTOM_HEADERS)"
    r"|CLAUDE_CODE_(SUBAGENT_MODEL|SKIP_[A-Z_]+_AUTH)"
)


def codex_name(provider: Provider) -> str:
    return {"bedrock": "amazon-bedrock", "vertex": "gcp"}.get(provider.service, "jupyter_agents")


def codex_flags(provider: Provider) -> Json:
    table: Json = {"base_url": provider.base_url}
    if provider.service == "bedrock":
        table |= {"aws.region": provider.region, "aws.profile": provider.profile}
    elif provider.service == "vertex":
        table |= {"project_id": provider.project, "location": provider.region}
        if provider.api_key_env:
            table |= {"auth.command": "printenv", "auth.args": [KEY_VARIABLE]}
    else:
        table |= {"name": "jupyter-agents", "wire_api": "responses", "env_key": KEY_VARIABLE}
        table |= {"request_max_retries": 1, "stream_max_retries": 3}
    name = codex_name(provider)
    given = {f"model_providers.{name}.{k}": v for k, v in table.items() if v is not None}
    # A snapshot is a file in Codex's home with every variable in it, the key among them.
    return {"model_provider": name, "features.shell_snapshot": False, **given}


def codex_environment(launch: Launch) -> dict[str, str]:
    if (provider := launch.definition.provider) is None:
        return dict(launch.env)
    if provider.service == "bedrock":
        return _for_bedrock(launch, provider, launch.env)
    return {**launch.env, KEY_VARIABLE: variables.provider_key(launch.definition, launch.env)}


def claude_environment(launch: Launch, env: dict[str, str]) -> dict[str, str]:
    definition = launch.definition
    if (provider := definition.provider) is None:
        return env
    key = variables.provider_key(definition, launch.env)
    env = {
        name: value
        for name, value in env.items()
        if not _CLAUDES_ACCOUNT.fullmatch(name)
        and (name in definition.env or not _CLAUDES_ROUTING.fullmatch(name))
    }
    # Otherwise the address, key and model in the person's own settings.json win over ours.
    ours: dict[str, str | None] = {"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1"}
    if provider.service == "bedrock":
        env = _for_bedrock(launch, provider, env)
        ours |= {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": provider.base_url}
    elif provider.service == "vertex":
        ours |= {
            "CLAUDE_CODE_USE_VERTEX": "1",
            "ANTHROPIC_VERTEX_BASE_URL": provider.base_url,
            "ANTHROPIC_VERTEX_PROJECT_ID": provider.project,
            "CLOUD_ML_REGION": provider.region,
        }
        if provider.api_key_env:
            ours |= {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": key}
    else:
        address = (provider.base_url or "").rstrip("/").removesuffix("/v1")
        ours |= {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": key}
        if provider.api_key_env == KEY_VARIABLE:  # vLLM and Ollama's cloud read only this header.
            ours["ANTHROPIC_AUTH_TOKEN"] = key
        # Small jobs go to Haiku, which a local server does not have.
        ours["ANTHROPIC_DEFAULT_HAIKU_MODEL"] = env.get(
            "ANTHROPIC_DEFAULT_HAIKU_MODEL", definition.model
        )
    return env | {name: value for name, value in ours.items() if value}


def _for_bedrock(launch: Launch, provider: Provider, env: dict[str, str]) -> dict[str, str]:
    """A key or a profile that the definition names wins over whatever the server has."""
    env = dict(env)
    if provider.profile:
        for name in (_BEDROCK_KEY, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            env.pop(name, None)
        env["AWS_PROFILE"] = provider.profile
    if provider.api_key_env:
        env[_BEDROCK_KEY] = variables.provider_key(launch.definition, launch.env)
    if provider.region:
        env["AWS_REGION"] = provider.region
    return env
