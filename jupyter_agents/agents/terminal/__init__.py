"""The parts of a shared terminal, which `drivers/terminal.py` puts together."""
