"""Faults that are shown to the user as a message, never as a traceback."""


class LarbinError(Exception):
    """The job could not be done."""

    exit_status = 1


class UsageError(LarbinError):
    """The call or the conf is wrong."""

    exit_status = 2
