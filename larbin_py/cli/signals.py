"""Signals that arrive before the loop is there to act on them."""

import signal

OBEYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
received: list[int] = []  # the loop takes them from here


def hold() -> None:
    """Until the command is known, since SIGHUP reloads the daemon but ends the others."""
    signal.pthread_sigmask(signal.SIG_BLOCK, OBEYED)


def release(*, daemon: bool) -> None:
    if daemon:
        catch(signal.SIGHUP)
        for number in (signal.SIGUSR1, signal.SIGUSR2):  # scripts that rotate logs send these out of habit
            signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, OBEYED)


def catch(number: int) -> None:
    signal.signal(number, lambda number, _: received.append(number))
