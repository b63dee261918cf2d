"""A project with its history and sessions, as write-once pieces: packs, and the backup."""
