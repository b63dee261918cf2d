"""Pages that account for agents' work: a session's hand-in, and the project's report."""
