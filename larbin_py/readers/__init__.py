"""A document in, links and facts out."""
