"""The guard for agents' cells. A kernel is a person's, so it tells the guard of its own calls."""
