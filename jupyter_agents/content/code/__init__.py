"""What can be told from a cell's or a script's code without running it."""
