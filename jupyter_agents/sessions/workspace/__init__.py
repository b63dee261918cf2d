"""The files and kernels that a session works on: the project's, or a private copy."""
