"""One partition, as this node sees it."""

import time
from dataclasses import dataclass, field

# The share of a lease that we use. The rest allows for clocks that run at different speeds.
_TRUSTED = 0.9


def _from_the_start() -> dict[str, str]:
    return {"u": "0-0", "q": "0-0"}


@dataclass
class Lease:
    wanted: bool = False
    leaving: bool = False  # no new request starts, and it is released once the last is committed
    epoch: int = 0  # 0 while it is not ours
    good_until: float = 0  # on this machine's monotonic clock
    first_id: int = 0  # older entries were taken under another epoch, and may be done by now
    taken_over: float = 0  # when, if another node had it before
    after: dict[str, str] = field(default_factory=_from_the_start)  # how far each stream is read
    more: bool = False  # whether the last read left entries behind
    # What the server last said of it.
    free: bool = False
    queued: int = 0
    known: int = 0

    @property
    def valid(self) -> bool:
        return time.monotonic() < self.good_until

    def renewed(self, epoch: int, asked_at: float, seconds: float, now: float, next_id: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.first_id, self.after, self.more = epoch, next_id, _from_the_start(), True
            self.taken_over = now if epoch > 1 else 0
        self.good_until = asked_at + seconds * _TRUSTED

    def lost(self) -> None:
        self.wanted = self.leaving = self.more = False
        self.epoch, self.good_until = 0, 0

    def void(self) -> None:
        """The server has lost writes, so the partition is read again as if it had been taken over."""
        self.epoch, self.good_until = 0, 0
