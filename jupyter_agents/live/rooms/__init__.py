"""Joins jupyter-collaboration's rooms to our open documents."""
