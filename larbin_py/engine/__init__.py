"""`Global`, the loop, and a module for each of its phases."""
