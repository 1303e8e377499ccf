"""Which user of this machine holds the other end of a TCP connection, as sock_diag(7) tells."""

import socket
import struct
import sys
from ipaddress import ip_address

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_EVERY_STATE = _NO_COOKIE = 0xFFFFFFFF
_HEADER = struct.Struct("=IHHII")  # nlmsghdr: length, type, flags, sequence, sender
_QUERY = struct.Struct("=BBxxI36sIII")  # inet_diag_req_v2: family, protocol, states, ends, interface, cookie
_ANSWER = struct.Struct("=4x4s56xII")  # of inet_diag_msg: both ports, the user and the inode


def user_at(theirs: tuple[str, int], ours: tuple[str, int]) -> int | None:
    """None if no process here holds that socket. Raises OSError if the system does not tell."""
    if sys.platform != "linux":
        raise OSError("only Linux tells who holds a socket")
    family = socket.AF_INET6 if ":" in theirs[0] else socket.AF_INET
    ports = struct.pack("!HH", theirs[1], ours[1])
    ends = ports + b"".join(ip_address(address).packed.ljust(16, b"\0") for address, _ in (theirs, ours))
    query = _QUERY.pack(family, socket.IPPROTO_TCP, _EVERY_STATE, ends, 0, _NO_COOKIE, _NO_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + query)
        answer = kernel.recv(4096, socket.MSG_DONTWAIT)
    _, kind, *_ = _HEADER.unpack_from(answer)
    if kind != _SOCK_DIAG_BY_FAMILY:
        return None
    found_ports, user, inode = _ANSWER.unpack_from(answer, _HEADER.size)
    # The kernel falls back on a socket that listens on that port, and gives a closed one as root's.
    return int(user) if found_ports == ports and inode else None
