"""What a stored page says: its text, its Markdown and its main content."""
