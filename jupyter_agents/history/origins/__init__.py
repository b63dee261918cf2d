"""Where things came from: who wrote each line, and which runs made a file or an output."""
