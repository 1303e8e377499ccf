"""The larbin command."""
