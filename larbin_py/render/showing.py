"""How often a page goes into a tab, and whether it is loaded there or its app is steered to it.

Steering takes a fraction of the time. It is tried only for a page whose HTML is, byte for byte, what the tab
has loaded. It is relied on only while it gives the same text, links and metadata as a load does, which is
checked at first, now and again, and whenever something of the last page may have been left over.
"""

from collections import OrderedDict, deque
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import partial

from larbin_py.chores import Gate
from larbin_py.render.tab import MAX_PIECES
from larbin_py.render.tabs import Tabs
from larbin_py.render.visit import Visit

_MAX_APPS, _MAX_UNCHECKED = 1000, 5000
_CHECKS_AT_FIRST, _CHECK_EVERY = 2, 25


@dataclass(slots=True)
class App:
    has_differed: bool = False
    agreed: int = 0
    steered: int = 0
    # The pieces that a load showed to belong on two pages in a row, and the ids of the unchecked pages.
    lasting: set[int] = field(default_factory=set)
    unchecked: deque[int] = field(default_factory=partial(deque[int], maxlen=_MAX_UNCHECKED))

    def trusts(self, kept: set[int]) -> bool:
        """Whether a page that it was steered to, and that kept these pieces of the last, may go unchecked."""
        self.steered += 1
        is_proven = not self.has_differed and self.agreed >= _CHECKS_AT_FIRST
        return is_proven and self.steered % _CHECK_EVERY > 0 and kept <= self.lasting


class Apps:
    def __init__(self) -> None:
        self._apps: OrderedDict[tuple[str, str], App] = OrderedDict()

    def of(self, origin: str, digest: str) -> App:
        app = self._apps[origin, digest] = self._apps.pop((origin, digest), App())
        if len(self._apps) > _MAX_APPS:
            self._apps.popitem(last=False)
        return app


def show(visit: Visit, tabs: Tabs, app: App) -> Generator[Gate, None, list[int]]:
    """A page that its app was steered to is loaded afresh if there is any doubt.

    If that gives something else, it returns the ids of the app's earlier pages that went unchecked.
    """
    visit.may_be_steered = not (app.has_differed or visit.document.entry.attempts)
    yield from _until_done(visit, tabs)
    if not visit.was_steered:
        return []
    steered, kept = visit.pieces, {*visit.pieces} & {*visit.pieces_before}
    is_sound = kept != set(steered) and _went_well(visit)
    if is_sound and app.trusts(kept):
        app.unchecked.append(visit.document.entry.id)
        return []
    visit.may_be_steered = False
    yield from _until_done(visit, tabs)
    if steered == visit.pieces:
        app.agreed += is_sound
        if is_sound and len(app.lasting) < MAX_PIECES:
            app.lasting |= kept
    elif is_sound or not app.agreed:
        app.has_differed, doubted = True, list(app.unchecked)
        app.unchecked.clear()
        return doubted
    return []


def _went_well(visit: Visit) -> bool:
    has_error = bool(visit.snapshot and visit.snapshot.get("error"))
    has_all = all(200 <= status < 400 for status in visit.own_statuses())
    return has_all and not (has_error or visit.is_overdue or visit.moved_to)


def _until_done(visit: Visit, tabs: Tabs) -> Generator[Gate]:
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
