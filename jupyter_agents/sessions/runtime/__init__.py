"""One run of a session's agent: its launch, its exit, and what it borrows meanwhile."""
