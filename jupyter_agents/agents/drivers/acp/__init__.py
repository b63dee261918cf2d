"""The driver for ACP agents."""
