"""Open documents, kept in step with their files."""
