"""The guard: sees each of a runtime's changes to files before it happens, and keeps the old."""
