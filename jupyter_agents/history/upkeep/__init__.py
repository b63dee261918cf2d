"""What history does unasked: following the watcher, pruning, checking, and telling of it."""
