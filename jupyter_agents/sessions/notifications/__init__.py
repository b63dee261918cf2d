"""Messages to people who have no tab open."""
