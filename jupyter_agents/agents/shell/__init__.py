"""Tells whether a shell command only reads, so that it needs no approval."""
