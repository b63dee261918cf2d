"""What every layer shares: refusals, people, project paths, the state folder, SQLite."""
