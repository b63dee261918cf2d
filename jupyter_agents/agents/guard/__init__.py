"""The guard: sees each change that a runtime makes to files before it happens, and keeps the old."""
