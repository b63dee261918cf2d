"""The MCP servers that an agent is given: our own, and how the others are doing."""
