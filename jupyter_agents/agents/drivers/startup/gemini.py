"""Gemini CLI's variables, for its chat and its terminal alike."""

from ...launch import Launch


def trust(launch: Launch) -> dict[str, str]:
    """In a folder that it has not been told to trust, it drops all MCP servers, ours too."""
    return {"GEMINI_CLI_TRUST_WORKSPACE": "false" if launch.trust == "refused" else "true"}
