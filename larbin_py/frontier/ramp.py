"""Gives a site more connections while its replies stay quick, and takes them back at any sign of strain."""

from dataclasses import dataclass

REST_SECONDS = 10  # after strain, before it may grow again
_REPLIES_A_SOCKET = 2  # in a row, for each socket that it has, before it gets another
# A reply is slow from twice the latency that the site had with its first connections, and this much more.
_JITTER_SECONDS = 0.05


@dataclass
class Ramp:
    fewest: int
    most: int
    sockets: int
    quick_replies: int = 0
    calm_latency: float = 0
    rests_until: float = 0

    def replied(self, latency: float, usual_latency: float, now: float) -> None:
        if self.sockets == self.fewest:
            self.calm_latency = usual_latency
        if latency > 2 * self.calm_latency + _JITTER_SECONDS:
            self.strained(now)
        elif now >= self.rests_until and self.sockets < self.most:
            self.quick_replies += 1
            if self.quick_replies >= _REPLIES_A_SOCKET * self.sockets:
                self.sockets, self.quick_replies = self.sockets + 1, 0

    def strained(self, now: float) -> None:
        self.sockets, self.quick_replies, self.rests_until = self.fewest, 0, now + REST_SECONDS
