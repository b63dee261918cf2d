"""Documents' files: read and written safely, and kept in their own layout."""
