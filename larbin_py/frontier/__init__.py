"""What is known, what is queued, and whose turn it is."""
