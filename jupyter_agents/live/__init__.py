"""What people do through Jupyter itself: open documents, saves, kernels and terminals."""
