"""Going into the background, with the caller held until the daemon is up."""

import os
import sys
from collections.abc import Callable

_READY = b"\0"


def detach() -> Callable[[], None]:
    """Returns only in the daemon, with the function to call once it is up.

    Until then it shares the caller's standard error, so that a failed start is reported as usual.
    """
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        if os.read(reading, 1) == _READY:
            os._exit(0)
        os._exit(abs(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) or 1)
    os.close(reading)
    os.setsid()

    def ready() -> None:
        let_go_of_terminal()
        os.write(writing, _READY)
        os.close(writing)

    return ready


def let_go_of_terminal() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
