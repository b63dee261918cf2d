"""The files that go into a session (attachments) and come out of it (artifacts)."""
