"""This node's dealings with the partitions: which it holds, and the rounds in which entries travel."""

import logging
import os
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from larbin_py.frontier.shared.history import History, Round
from larbin_py.frontier.shared.lease import Lease
from larbin_py.frontier.shared.membership import Membership
from larbin_py.frontier.shared.outbox import Outbox
from larbin_py.frontier.shared.server import PARTITIONS, Json, Server, ServerTrouble, partition_of
from larbin_py.net.poller import Poller

log = logging.getLogger(__name__)
_READ_AHEAD = 4000
_MAX_TRIES = 4
_NO_WRITES: Json = {"offers": [], "done": []}


class Arrival(NamedTuple):
    part: int
    epoch: int
    message: str  # "u" or "q" for the stream, then the id there
    entry: str


class Partitions:
    def __init__(
        self,
        server: Server,
        members: Membership,
        history: History,
        poller: Poller,
        seconds: float,
        next_id: Callable[[], int],
        on_gap: Callable[[], None],
    ) -> None:
        """`on_gap` is called when the server has lost more than the history holds."""
        self._server, self._members, self._history, self._poller = server, members, history, poller
        self._seconds, self._next_id, self._on_gap = seconds, next_id, on_gap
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

    def give_up(self) -> None:
        """The next survey releases every partition."""
        for lease in self.leases:
            lease.wanted = False

    def release_all(self) -> None:
        """At the end. It writes nothing to the folder, whose last checkpoint is made."""
        history = self._history
        release = {"holder": self._token, "lease": "release", **_NO_WRITES}
        held = [part for part, lease in enumerate(self.leases) if lease.epoch]
        self._server.exchange({part: self._heading(history.confirmed[part], 0, 0) | release for part in held})

    def exchange(self, outbox: Outbox, *, survey: bool) -> dict[int, Json]:
        """One round with each partition that there is business with; in a survey, with all."""
        count = _READ_AHEAD // (self.held or 1) if len(self.arrived) < _READ_AHEAD else 0
        writes = outbox.writes()
        parts = [
            part
            for part, lease in enumerate(self.leases)
            if survey or part in writes or (lease.more and count and not lease.leaving)
        ]
        answers: dict[int, Json] = {}
        for _ in range(_MAX_TRIES):
            accepted, refused = self._round(parts, writes, count)
            answers |= accepted
            outbox.sent(accepted)
            if not refused:
                return answers
            self._catch_up(refused)
            parts = list(refused)
        raise ServerTrouble(
            "another node has this one's name; a node's folder must not be a copy of another's"
        )

    def _round(
        self, parts: list[int], writes: dict[int, Json], count: int
    ) -> tuple[dict[int, Json], dict[int, int]]:
        """Returns the answers, and for each partition that refused, the last round that it has."""
        history, nonce = self._history, secrets.randbits(40)
        number = history.next_number
        asks = {
            part: self._heading(history.confirmed[part], number, nonce)
            | self._lease_request(self.leases[part], count)
            | writes.get(part, _NO_WRITES)
            for part in parts
        }
        asked_at = time.monotonic()
        answers = self._server.exchange(asks) if asks else {}
        refused = {part: answer["round"] for part, answer in answers.items() if "refused" in answer}
        accepted = {part: answer for part, answer in answers.items() if part not in refused}
        if written := {part: writes[part] for part in accepted if part in writes}:
            history.keep(Round(number, nonce, written), self._poller.now)
        for part, answer in accepted.items():
            history.confirm(part, answer["round"])
            self._take_answer(part, asks[part].get("count", 0), answer, asked_at)
        return accepted, refused

    def _heading(self, follows: int, number: int, nonce: int) -> Json:
        return {"node": self._members.name, "follows": follows, "round": number, "nonce": nonce}

    def _lease_request(self, lease: Lease, count: int) -> Json:
        if not lease.wanted:
            return {"holder": self._token, "lease": "release"}
        reading = {"epoch": lease.epoch, "after": lease.after, "count": 0 if lease.leaving else count}
        return {"holder": self._token, "lease": "hold", "lease_ms": int(self._seconds * 1000), **reading}

    def _catch_up(self, last_rounds: dict[int, int]) -> None:
        """A partition that is behind has lost writes. One that is ahead had a round whose answer was lost."""
        history = self._history
        behind = {part: last for part, last in last_rounds.items() if last < history.confirmed[part]}
        if behind:
            log.warning("the cluster's server has lost its last writes; sending them again")
            self._void(behind)
            last_rounds = last_rounds | self._replay(behind)
        # Only now, so that a replay that breaks off is taken up again.
        for part, last in last_rounds.items():
            history.confirm(part, last)
            history.accept_gap(part, last)

    def _void(self, parts: Iterable[int]) -> None:
        for part in parts:
            self.leases[part].void()
        self.arrived = deque(arrival for arrival in self.arrived if self.leases[arrival.part].epoch)
        self.urgent = [arrival for arrival in self.urgent if self.leases[arrival.part].epoch]

    def _replay(self, behind: dict[int, int]) -> dict[int, int]:
        """Send each partition the rounds that it lacks, in order. Returns the last that each has then."""
        has_gap = not all(self._history.reaches_back_to(part, last) for part, last in behind.items())
        if has_gap:
            self._on_gap()
        last_rounds = dict(behind)
        for sent in self._history.rounds_after(min(behind.values())):
            # Across a gap a page's links may be gone, so its entry stays and it is fetched again.
            asks: dict[int, Json] = {
                part: self._heading(last, sent.number, sent.nonce)
                | sent.writes[part]
                | ({"done": []} if has_gap else {})
                for part, last in last_rounds.items()
                if part in sent.writes and last < sent.number
            }
            for part, answer in self._server.exchange(asks).items():
                if "refused" in answer:
                    raise ServerTrouble("the cluster's server has lost writes again")
                last_rounds[part] = answer["round"]
        return last_rounds

    def _take_answer(self, part: int, count: int, answer: Json, asked_at: float) -> None:
        lease = self.leases[part]
        lease.free, lease.queued, lease.known = answer["free"], answer["queued"], answer["known"]
        if "epoch" not in answer:
            lease.lost()
            return
        lease.more = len(answer["messages"]) >= count
        lease.renewed(answer["epoch"], asked_at, self._seconds, self._poller.tick(), self._next_id())
        for message, entry in answer["messages"]:
            stream, id = message[0], message[1:]
            lease.after[stream] = id
            arrivals = self.urgent if stream == "u" else self.arrived
            arrivals.append(Arrival(part, lease.epoch, message, entry))
