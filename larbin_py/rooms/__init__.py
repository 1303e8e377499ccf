"""`larbin rooms`: live chat into SQLite. What only one service does is in bilibili/."""
