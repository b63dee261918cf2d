"""The arguments and variables that start each program, in a chat or a terminal alike."""
