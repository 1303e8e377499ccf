"""The way of a URL from link to commit, in pipeline.py, and the steps that it calls on."""
