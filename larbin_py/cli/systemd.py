"""Tells systemd that the daemon is up, and from then on that its loop still turns. See sd_notify(3)."""

import contextlib
import os
import socket

from larbin_py.engine.core import Global


def report_to_systemd(g: Global) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    _send(address, b"READY=1")
    if (microseconds := os.environ.get("WATCHDOG_USEC", "")).isdecimal() and int(microseconds):
        g.every(int(microseconds) / 1e6 / 4, lambda: _send(address, b"WATCHDOG=1"))


def _send(address: str, message: bytes) -> None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
        sock.setblocking(False)
        sock.sendto(message, f"\0{address[1:]}" if address.startswith("@") else address)
