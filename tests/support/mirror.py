"""For the tests of `mirror`."""

import contextlib
import socket

QUICK = ["-s", "retryWait 0.02"]


def tree(top):
    files = (
        path for path in top.rglob("*") if path.is_file() and path.relative_to(top).parts[0] != ".larbin"
    )
    return {str(path.relative_to(top)): path.read_bytes() for path in files}


def accepts(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
