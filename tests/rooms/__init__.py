"""Tests of `larbin rooms`, and the stand-in for the live service that they run against."""
