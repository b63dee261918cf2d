"""What agents' runs did to kernels' variables, and undoing that from snapshots."""
