"""Lines and notebooks: reading, comparing and merging them, with no store and no server."""
