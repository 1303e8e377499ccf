"""Keeps `document.cookie` in step with the crawl's jar, which alone decides what is sent."""

from larbin_py.net.poller import Poller
from larbin_py.pipeline.cookies import Cookies


class PageCookies:
    def __init__(self, cookies: Cookies, clock: Poller) -> None:
        self._cookies, self._clock = cookies, clock

    def to_give(self, url: str, known: set[str]) -> list[str]:
        """Each "name=value" that scripts may read, and that the tab does not know yet."""
        new = [pair for pair in self._cookies.for_scripts(url, self._clock.now) if pair not in known]
        known.update(new)
        return new

    def take(self, url: str, header: str, known: set[str]) -> bool:
        """Those in a Cookie header that the tab was not given are its scripts'. True if any is new."""
        new = [pair for pair in header.split("; ") if pair and pair not in known]
        known.update(new)
        return bool(new) and self._cookies.receive_from_script(url, new, self._clock.now)
