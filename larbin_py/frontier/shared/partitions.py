"""This node's dealings with the partitions: which it holds, and the rounds in which entries travel."""

import os
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from larbin_py.frontier.shared.lease import Lease
from larbin_py.frontier.shared.membership import Membership
from larbin_py.frontier.shared.outbox import Outbox
from larbin_py.frontier.shared.server import PARTITIONS, Json, Server, partition_of
from larbin_py.net.poller import Poller

_READ_AHEAD = 4000


class Arrival(NamedTuple):
    part: int
    epoch: int
    message: str  # "u" or "q" for the stream, then the id there
    entry: str


class Partitions:
    def __init__(
        self, server: Server, members: Membership, poller: Poller, seconds: float, next_id: Callable[[], int]
    ) -> None:
        self._server, self._members, self._poller = server, members, poller
        self._seconds, self._next_id = seconds, next_id
        self._token = f"{members.name}/{os.urandom(4).hex()}"  # a restarted node is a new holder
        self.leases = [Lease() for _ in range(PARTITIONS)]
        self.arrived: deque[Arrival] = deque()
        self.urgent: list[Arrival] = []

    def lease_of(self, host: str) -> Lease:
        return self.leases[partition_of(host)]

    @property
    def held(self) -> int:
        return sum(bool(lease.epoch) for lease in self.leases)

    @property
    def queued(self) -> int:
        return sum(lease.queued for lease in self.leases)

    @property
    def known(self) -> int:
        return sum(lease.known for lease in self.leases)

    @property
    def hungry(self) -> bool:
        return len(self.arrived) < _READ_AHEAD and any(lease.more for lease in self.leases)

    def rebalance(self) -> None:
        """Move toward this node's share. Every node doing so is all the coordination there is."""
        share, alive = self._members.share, self._members.alive
        staying = [lease for lease in self.leases if lease.wanted and not lease.leaving]
        for lease in staying[share:]:
            lease.leaving = True
        # Each node looks at the free ones from a different place, so that they rarely want the same.
        start = PARTITIONS * alive.index(self._members.name) // len(alive)
        free = [
            lease for lease in self.leases[start:] + self.leases[:start] if lease.free and not lease.wanted
        ]
        for lease in free[: max(share - len(staying), 0)]:
            lease.wanted = True

    def let_go(self, busy_hosts: Callable[[], list[str]]) -> None:
        """Just after a checkpoint: release those that we are leaving and have no request in."""
        if any(lease.leaving for lease in self.leases):
            busy = set(map(partition_of, busy_hosts()))
            for part, lease in enumerate(self.leases):
                lease.wanted &= not lease.leaving or part in busy

    def read_again(self) -> None:
        for lease in self.leases:
            lease.read_again()
        self.arrived.clear()
        self.urgent.clear()

    def exchange(self, outbox: Outbox, *, survey: bool) -> dict[int, Json]:
        """One round with each partition that there is business with; in a survey, with all."""
        count = _READ_AHEAD // (self.held or 1) if len(self.arrived) < _READ_AHEAD else 0
        done: dict[int, list[str]] = {}
        for _, part, message in outbox.receipts:
            done.setdefault(part, []).append(message)
        asks: dict[int, Json] = {
            part: self._ask(lease, 0 if lease.leaving else count)
            | {"offers": outbox.offers.get(part, []), "done": done.get(part, [])}
            for part, lease in enumerate(self.leases)
            if survey or part in outbox.offers or part in done or (lease.more and count and not lease.leaving)
        }
        asked_at = time.monotonic()
        answers = self._server.exchange(asks) if asks else {}
        outbox.sent()
        for part, answer in answers.items():
            self._take_answer(part, asks[part].get("count", 0), answer, asked_at)
        return answers

    def _ask(self, lease: Lease, count: int) -> Json:
        if not lease.wanted:
            return {"node": self._token, "lease": "release" if lease.epoch else ""}
        reading = {"epoch": lease.epoch, "after": lease.after, "count": count}
        return {"node": self._token, "lease": "hold", "lease_ms": int(self._seconds * 1000), **reading}

    def _take_answer(self, part: int, count: int, answer: Json, asked_at: float) -> None:
        lease = self.leases[part]
        lease.free, lease.queued, lease.known = answer["free"], answer["queued"], answer["known"]
        if "epoch" not in answer:
            lease.lost()
            return
        lease.more = len(answer["messages"]) >= count
        lease.renewed(answer["epoch"], asked_at, self._seconds, self._poller.tick(), self._next_id())
        for message, entry in answer["messages"]:
            lease.after[message[0]] = message[1:]
            (self.urgent if message[0] == "u" else self.arrived).append(
                Arrival(part, lease.epoch, message, entry)
            )

    def holds_fingerprint(self, host: str, fingerprint: str) -> bool:
        part = partition_of(host)
        return bool(
            self._server.exchange({part: {"offers": [], "done": [], "holds": fingerprint}})[part]["holds"]
        )

    def release_all(self) -> None:
        release = {"node": self._token, "lease": "release", "offers": [], "done": []}
        self._server.exchange({part: release for part, lease in enumerate(self.leases) if lease.epoch})
