"""How often a page goes into a tab, and whether it is loaded there or its app is steered to it.

Steering takes a fraction of the time. It is tried only for a page whose HTML is, byte for byte, what the tab
has loaded. It is relied on only while it gives the same text, links and metadata as a load does, which is
checked at first and then now and again.
"""

from collections import OrderedDict
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

from larbin_py.chores import Gate
from larbin_py.render.tabs import Tabs
from larbin_py.render.visit import Visit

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


def show(visit: Visit, tabs: Tabs, app: App) -> Generator[Gate, None, None]:
    """A page that its app was steered to is loaded afresh if there is any doubt."""
    visit.may_be_steered = not (app.has_differed or visit.document.entry.attempts)
    yield from _until_done(visit, tabs)
    if not visit.was_steered:
        return
    steered, is_sound = visit.snapshot or {}, visit.shows_new_text and _went_well(visit)
    if is_sound and app.trusts():
        return
    visit.may_be_steered = False
    yield from _until_done(visit, tabs)
    if steered.get("gist") == (visit.snapshot or {}).get("gist"):
        app.agreed += is_sound
    elif is_sound or not app.agreed:
        app.has_differed = True


def _went_well(visit: Visit) -> bool:
    has_error = bool(visit.snapshot and visit.snapshot.get("error"))
    has_all = all(200 <= status < 400 for status in visit.own_statuses())
    return has_all and not (has_error or visit.is_overdue or visit.moved_to)


def _until_done(visit: Visit, tabs: Tabs) -> Generator[Gate, None, None]:
    """A page that had to make way comes back with what it waited for. A crash gets a second try."""
    has_crashed = False
    while True:
        tabs.add(visit, alone=has_crashed)
        yield visit.left
        comes_back = visit.was_evicted or (visit.crash and not has_crashed)
        if visit.is_overdue or not comes_back:
            return
        has_crashed |= bool(visit.crash)
        visit.may_be_steered = False
        for load in visit.pending():
            load.when_done(partial(Gate.open, gate := Gate()))
            if not gate.is_open:
                yield gate
