"""Which links are followed: a list of small rules."""
