"""Background tasks: sessions that work for another session, and report back to it."""
