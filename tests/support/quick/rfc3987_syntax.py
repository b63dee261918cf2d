"""Hides an optional format checker of jsonschema, whose import is a third of a server's start."""

raise ImportError("The tests' servers do without it.")
