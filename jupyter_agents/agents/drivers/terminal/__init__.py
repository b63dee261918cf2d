"""The driver for any command, in a terminal."""
