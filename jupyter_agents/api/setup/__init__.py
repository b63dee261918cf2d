"""Routes for setting up: definitions, credentials, sharing and a course's rules."""
