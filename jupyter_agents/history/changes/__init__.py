"""Reads what was recorded: a turn's changes, diffs, review marks, and the past."""
