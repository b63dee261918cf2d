"""Takes in the guard's journals: who changed each path, and where its old contents are kept."""
