"""A session's events: writing, masking, storing, searching and exporting them."""
