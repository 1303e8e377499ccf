"""Runs a page's scripts in Chromium, which has no network but the crawler's."""
