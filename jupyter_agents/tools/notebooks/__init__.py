"""What the notebook tools are built from: cells, runs, and outputs in words."""
