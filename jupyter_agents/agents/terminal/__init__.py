"""The parts of a shared terminal, which the terminal driver puts together."""
