"""Puts files back: plans an undo or a restore, and carries it out."""
