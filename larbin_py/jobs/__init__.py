"""What to fetch and keep: one policy for each command, on the one engine."""
