"""Going over what turns changed: keeping, undoing, and marking it in open documents."""
