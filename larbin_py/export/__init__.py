"""Reads a stored crawl, also one that is running or was killed. Nothing here writes to its folder."""
