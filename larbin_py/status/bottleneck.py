"""What limits the crawl, by what it was seen to wait for over the last seconds."""

import statistics
from collections import Counter, deque
from typing import Any, NamedTuple

from larbin_py.frontier import causes
from larbin_py.frontier.causes import Cause

SAMPLE_SECONDS, _SAMPLES_KEPT = 0.25, 20
_SATURATED = 0.8  # the share of its time from which the loop counts as never idle
_EXAMPLES = 3


class Vote(NamedTuple):
    cause: Cause
    host: str = ""
    wait: float = 0  # between two of its pages


class LoopTimes(NamedTuple):
    """Running totals, in seconds."""

    clock: float
    asleep: float
    cpu: float  # of the loop's thread
    process_cpu: float
    runnable: float  # while it waited for a core
    checkpoints: float


class _Sample(NamedTuple):
    times: LoopTimes
    votes: list[Vote]


class Verdict(NamedTuple):
    cause: Cause
    wait: float  # of a typical host among those that wait for it
    hosts: list[str]
    shares: dict[str, float]

    def as_figures(self) -> dict[str, Any]:
        cause = self.cause._replace(text=self.cause.text.replace("{wait}", f"{self.wait:g}"))
        return cause._asdict() | {"hosts": self.hosts, "shares": self.shares}


class Bottleneck:
    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque(maxlen=_SAMPLES_KEPT + 1)
        self.longest_queue_seconds = 0.0  # what the waits of one host alone add up to

    def add(self, times: LoopTimes, votes: list[Vote]) -> None:
        self._samples.append(_Sample(times, votes))

    def forget_votes(self) -> None:
        for sample in self._samples:
            sample.votes.clear()

    @property
    def loop_shares(self) -> LoopTimes:
        """Each as a share of the time that has passed."""
        if not self._samples:
            return LoopTimes(0, 0, 0, 0, 0, 0)
        first, last = self._samples[0].times, self._samples[-1].times
        elapsed = max(last.clock - first.clock, SAMPLE_SECONDS)
        return LoopTimes._make((after - before) / elapsed for before, after in zip(first, last, strict=True))

    def verdict(self, blocking: Cause) -> Verdict | None:
        """`blocking` is what else than a checkpoint may stop the loop. None if nothing was waiting."""
        weights: dict[Cause, float] = {}
        votes = [sample.votes for sample in self._samples if sample.votes]
        for sampled in votes:
            for cause, count in Counter(vote.cause for vote in sampled).items():
                weights[cause] = weights.get(cause, 0) + count / len(sampled) / len(votes)
        if not weights:
            return None
        # A busy loop makes every socket and every reply wait, but it does not lengthen a host's rest.
        on_us = {cause: weight for cause, weight in weights.items() if cause in causes.SLOWED_BY_LOOP}
        if sum(on_us.values()) > 0.1 and (overwork := self._overwork(blocking)):
            return Verdict(overwork, 0, [], {overwork.what: 1})
        cause = max(weights, key=weights.__getitem__)
        latest = next(found for sampled in votes[::-1] if (found := [v for v in sampled if v.cause == cause]))
        shares = dict.fromkeys((each.what for each in weights), 0.0)
        for each, weight in weights.items():
            shares[each.what] = round(shares[each.what] + weight, 2)
        hosts = sorted(vote.host for vote in latest if vote.host)[:_EXAMPLES]
        return Verdict(cause, statistics.median_low(vote.wait for vote in latest), hosts, shares)

    def _overwork(self, blocking: Cause) -> Cause | None:
        loop = self.loop_shares
        blocked = max(loop.clock - loop.asleep - loop.cpu - loop.runnable, 0)
        if loop.cpu + loop.runnable + blocked < _SATURATED and blocked < 0.5:
            return None
        if blocked > max(loop.cpu, loop.runnable):
            return causes.SLOW_DISK if loop.checkpoints > blocked / 2 else blocking
        return causes.SHARED_CPU if loop.runnable > loop.cpu / 3 else causes.CPU
