"""The driver for Codex."""
