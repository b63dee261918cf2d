"""What every layer shares: refusals, people, paths, reading the disk, stored files, text."""
