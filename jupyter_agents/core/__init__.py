"""What every layer shares: refusals, people, project paths, stored files, text."""
