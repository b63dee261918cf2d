"""The person's git repository: what an agent did in it, and commits of an agent's changes."""
