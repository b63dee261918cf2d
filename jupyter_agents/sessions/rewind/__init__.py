"""Rewind: a conversation goes back to just before one of its turns, and its work goes with it."""
