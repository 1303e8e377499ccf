"""Where trap rules have kept a job from going on."""

from collections import Counter
from typing import NamedTuple

from larbin_py.frontier.scheduler import Scheduler
from larbin_py.outcomes import TRAPS
from larbin_py.scope.scope import Scope


class Cut(NamedTuple):
    outcome: str
    link: str  # the first that was refused on its path
    page: str  # which holds that link
    links: int


def cuts(scheduler: Scheduler, scope: Scope) -> list[Cut]:
    """One for each path that has refused links which are still wanted and still not taken."""
    ledger = scheduler.ledger
    first: dict[str, Cut] = {}
    counts: Counter[str] = Counter()
    for row in ledger.refusals(ledger.earlier_ids, ledger.last_id, TRAPS - {"trapSession"}):
        if not scope.left_out(row.url) and scheduler.unknown([row.url]):
            first.setdefault(
                path := row.url.partition("?")[0], Cut(row.refusal, row.url, row.via_url or "", 1)
            )
            counts[path] += 1
    return [cut._replace(links=counts[path]) for path, cut in first.items()]
