"""`export -f site`: a copy that opens from disk with no server. Start with copy.py."""
