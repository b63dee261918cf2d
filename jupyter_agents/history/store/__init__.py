"""The database: versions, their contents, and how much room they may take."""
