"""Whether an app that is running may be steered to its next page, which takes a fraction of a new start.

That is tried only for a page whose HTML is, byte for byte, what the tab has loaded. It is relied on only
while it gives the same text, links and metadata as a new start, which is checked at first and now and again.
"""

from collections import OrderedDict
from dataclasses import dataclass

_MAX_APPS = 10_000
_CHECKS_AT_FIRST, _CHECK_EVERY = 2, 25


@dataclass(slots=True)
class App:
    has_differed: bool = False
    agreed: int = 0
    unchecked: int = 0  # pages since the last check

    def trusts(self) -> bool:
        """Whether the page that it has just been steered to may go unchecked."""
        self.unchecked = (self.unchecked + 1) % _CHECK_EVERY
        return not self.has_differed and self.agreed >= _CHECKS_AT_FIRST and self.unchecked > 0


class Apps:
    def __init__(self) -> None:
        self._apps: OrderedDict[tuple[str, str], App] = OrderedDict()

    def of(self, origin: str, digest: str) -> App:
        app = self._apps[origin, digest] = self._apps.pop((origin, digest), App())
        if len(self._apps) > _MAX_APPS:
            self._apps.popitem(last=False)
        return app
