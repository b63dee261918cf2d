"""A session's events: writing, numbering and masking them."""
