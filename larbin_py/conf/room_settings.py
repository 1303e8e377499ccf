"""The settings of `larbin rooms`."""


class RoomSettings:
    """Live rooms"""
