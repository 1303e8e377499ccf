"""A name server whose answers the test sets."""

import contextlib
import ipaddress
import socket
import struct
import threading

SERVFAIL, SILENCE = "SERVFAIL", "SILENCE"


class NameServer:
    """`names` maps a name to a list of addresses, SERVFAIL, SILENCE, or a function that returns one.

    `for_ipv6` holds what differs for a name's IPv6 query. `delay` gives the seconds that an answer takes,
    from the name and whether the query is for IPv4.

    Other names under .test are 127.0.0.1, unless they start with "no."; the rest do not exist.
    """

    def __init__(self):
        self.names = {}
        self.for_ipv6 = {}
        self.delay = lambda name, is_ipv4: 0
        self.ttl = 300
        self.silent = False
        self.asked = []  # each name, once for every query for its IPv4 addresses
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.endpoint = f"127.0.0.1:{self._socket.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _serve(self):
        with contextlib.suppress(OSError):
            while query := (received := self._socket.recvfrom(1500))[0]:
                name, question, kind = _read_question(query)
                answer = self._answer(query, name, question, kind)
                if answer and (seconds := self.delay(name, kind == 1)):
                    threading.Timer(seconds, self._send, (answer, received[1])).start()
                elif answer:
                    self._send(answer, received[1])

    def _send(self, answer, client):
        with contextlib.suppress(OSError):
            self._socket.sendto(answer, client)

    def _answer(self, query, name, question, kind):
        self.asked += [name] * (kind == 1)
        known = name.endswith(".test") and not name.startswith(("no.", "probe-"))
        found = self.names.get(name, ["127.0.0.1"] if known else None)
        found = found if kind == 1 else self.for_ipv6.get(name, found)
        found = found() if callable(found) else found
        if self.silent or found == SILENCE:
            return None
        code = 2 if found == SERVFAIL else 3 if found is None else 0
        packed = [] if code else [ipaddress.ip_address(address).packed for address in found]
        records = [
            struct.pack(">HHHIH", 0xC00C, kind, 1, self.ttl, len(address)) + address
            for address in packed
            if len(address) == {1: 4, 28: 16}.get(kind)
        ]
        return (
            query[:2]
            + struct.pack(">HHHHH", 0x8180 | code, 1, len(records), 0, 0)
            + question
            + b"".join(records)
        )


def _read_question(query):
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].decode("latin-1").lower())
        at += 1 + query[at]
    return ".".join(labels), query[12 : at + 5], query[at + 2]
