"""What history does unasked: following the watcher, pruning, checking, and sending notices."""
