"""What people do through Jupyter itself: their saves, their kernels and their terminals."""
