"""The frontier that several nodes share through a Redis or Valkey server."""
