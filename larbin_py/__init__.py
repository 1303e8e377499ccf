"""larbin-py: a fast, polite web crawler that loses nothing when killed."""

__version__ = "1.0.0"
