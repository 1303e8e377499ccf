"""When the service may be asked: waits, back-off, and the pause after a refusal."""

import logging
import random
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from larbin_py.conf.settings import Settings
from larbin_py.net.poller import Poller, Timer
from larbin_py.rooms.terms import Refused
from larbin_py.text import show_duration

log = logging.getLogger(__name__)

REFUSING_STATUSES = (403, 412, 429)
MAX_RETRY_WAIT = 300
_MAX_PAUSES = 12  # times the first
_MAX_RETRY_AFTER = 86400
_CHECK_SECONDS = 0.2
_CROWD = 5


def retry_wait(first: float, failures: int) -> float:
    """With jitter, so that rooms which failed together do not come back together."""
    return min(first * 2.0 ** min(failures, 30), max(first, MAX_RETRY_WAIT)) * random.uniform(0.75, 1.25)


class PauseState(NamedTuple):
    """It is kept between runs as a JSON array, of which version 1 wrote the first two fields."""

    until: float = 0.0
    backoff: float = 0.0
    length: float = _MAX_RETRY_AFTER
    cause: str = "in an earlier run"


class Pause:
    """A time without requests after a refusal. It doubles while refusals go on, and outlasts a restart."""

    def __init__(
        self, poller: Poller, settings: Callable[[], Settings], kept: PauseState, consequence: str
    ) -> None:
        """`kept` is the last run's `state`. `consequence` tells the user what is paused."""
        self._poller, self._settings, self._consequence = poller, settings, consequence
        # The clock may have been set back since, which must not make the pause longer.
        self.state = kept._replace(until=min(kept.until, poller.now + kept.length))

    @property
    def seconds_left(self) -> float:
        return max(self.state.until - self._poller.now, 0)

    @property
    def notice(self) -> str:
        if not (left := self.seconds_left):
            return ""
        return f"the service refused, so {self._consequence} for {show_duration(left)} ({self.state.cause})"

    def begin(self, refusal: Refused) -> None:
        now, first = self._poller.now, self._settings().room_refusal_pause
        if self.seconds_left:  # this request was sent before the pause began
            return
        lately = now - self.state.until < first * _MAX_PAUSES
        backoff = min(max(self.state.backoff * 2, first), first * _MAX_PAUSES) if lately else first
        asked_for = float(refusal.retry_after) if refusal.retry_after.isdecimal() else 0
        length = max(backoff, min(asked_for, _MAX_RETRY_AFTER))
        self.state = PauseState(now + length, backoff, length, str(refusal))
        log.warning("%s; rooms that are connected stay", self.notice)


class Gate:
    """Closed while nothing new may be asked of the service."""

    def __init__(self, settings: Callable[[], Settings], pause: Pause) -> None:
        self._settings, self.pause = settings, pause
        self._turned_away: set[int] = set()
        self._warned_of_crowd = False
        self.held = ""  # our own reason, if any

    @property
    def open(self) -> bool:
        return not self.held and not self.pause.seconds_left

    def turned_away(self, room: int) -> float:
        """For a room that is hung up on again and again. Returns the least that it must wait.

        Many such rooms mean a limit on connections. Only they step back, so the rest can still reconnect.
        """
        self._turned_away.add(room)
        if len(self._turned_away) < _CROWD:
            return 0
        if not self._warned_of_crowd:
            self._warned_of_crowd = True
            log.warning(
                "the service hangs up on many rooms as they join, so it may limit connections; "
                "those rooms now try rarely. Collect fewer rooms"
            )
        return self._settings().room_refusal_pause * random.uniform(1, 1.25)

    def forgive(self, room: int) -> None:
        self._turned_away.discard(room)


class Pacer:
    """Gives turns in the order they were asked for, with a wait between them."""

    def __init__(self, poller: Poller, gate: Gate, wait: Callable[[], float]) -> None:
        self._poller, self._gate, self._wait = poller, gate, wait
        self._line: deque[Timer] = deque()
        self._last = 0.0
        self._due_to_check = False

    def ask(self, action: Callable[[], object]) -> Timer:
        """The action is called in a later turn, unless it is cancelled first."""
        self._line.append(turn := Timer(action))
        self._check_later(0)
        return turn

    def rest(self) -> None:
        """Count the wait from now."""
        self._last = self._poller.now

    def _check_later(self, delay: float) -> None:
        if self._line and not self._due_to_check:
            self._due_to_check = True
            self._poller.after(delay, self._check)

    def _check(self) -> None:
        self._due_to_check, line = False, self._line
        while line and not line[0].action:
            line.popleft()
        early = self._last + self._wait() - self._poller.now
        if not self._gate.open or early > 0:
            self._check_later(min(early, _CHECK_SECONDS) if early > 0 else _CHECK_SECONDS)
        elif line and (action := line.popleft().action):
            self.rest()
            self._check_later(0)
            action()
