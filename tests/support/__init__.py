"""Servers and helpers for tests. Everything listens on loopback, and every name resolves there."""
