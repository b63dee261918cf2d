"""`sessions.db`, and all the SQL that reads and writes it."""
