"""Where trap rules have kept a job from going on."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from larbin_py.outcomes import Outcome


class Cut(NamedTuple):
    outcome: Outcome
    link: str  # the first that was refused on its path
    page: str  # which holds that link
    links: int


def cuts(db: sqlite3.Connection, after_id: int, is_missing: Callable[[str], bool]) -> list[Cut]:
    """One for each path. `is_missing` says whether a refused link is still wanted and still not taken."""
    refused = db.execute(
        """SELECT u.refusal, u.url, coalesce(v.url, '') FROM urls u LEFT JOIN urls v ON v.id = u.via
        WHERE u.id > ? AND u.refusal IN ('trapQuery', 'trapRepeat', 'trapLength') ORDER BY u.id""",
        (after_id,),
    )
    first: dict[str, Cut] = {}
    counts: Counter[str] = Counter()
    for outcome, link, page in refused:
        if is_missing(link):
            first.setdefault(path := link.partition("?")[0], Cut(outcome, link, page, 1))
            counts[path] += 1
    return [cut._replace(links=counts[path]) for path, cut in first.items()]
