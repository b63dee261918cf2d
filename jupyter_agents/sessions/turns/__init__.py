"""Prompts and what follows from them: the queue, the running turn, and its requests."""
