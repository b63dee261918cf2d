"""Finds what has changed on the disk, and records it as versions."""
