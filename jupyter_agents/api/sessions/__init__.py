"""Routes for sessions, and for all that belongs to one."""
