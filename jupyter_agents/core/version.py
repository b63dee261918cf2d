"""This release's number. The package's own module cannot hold it, since that imports the app."""

__version__ = "0.1.0"
