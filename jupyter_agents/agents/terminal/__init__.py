"""A shared terminal: its screen, its viewers, its program, and when that program is at work."""
