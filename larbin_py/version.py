"""The number of this release."""

__version__ = "1.0.0"
