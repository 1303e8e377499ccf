"""`larbin mirror`: copy a tree of directory listings."""
