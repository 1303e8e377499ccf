"""Faults that are shown to the user as a message, never as a traceback."""

import contextlib
from collections.abc import Iterator


class LarbinError(Exception):
    """The job could not be done."""

    exit_status = 1


class UsageError(LarbinError):
    """The call or the conf is wrong."""

    exit_status = 2


@contextlib.contextmanager
def as_bad_settings() -> Iterator[None]:
    """Around all that reads settings, or the files that they name, so that a reload can only be refused."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"{error.filename or 'a file in the settings'}: {error.strerror or error}") from None
    except ValueError as error:
        raise UsageError(f"a setting cannot be used: {error}") from None
