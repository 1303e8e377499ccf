"""Which of the known hosts an entry on the block list would stop."""

import sqlite3
from collections.abc import Generator, Iterable
from typing import NamedTuple

from larbin_py.frontier.block_list import Entries, is_network
from larbin_py.text import count_of

_HOSTS_A_STEP = 500
_EXAMPLES = 5


class Reach(NamedTuple):
    others: int = 0  # hosts, other than one that is named just as the entry is
    examples: tuple[str, ...] = ()  # of those
    queued: int = 0  # URLs, on all the hosts


def total_of(parts: Iterable[Reach]) -> Reach:
    total = Reach()
    for part in parts:
        examples = (*total.examples, *part.examples)[:_EXAMPLES]
        total = Reach(total.others + part.others, examples, total.queued + part.queued)
    return total


def find_reach(db: sqlite3.Connection, entry: str) -> Generator[None, None, Reach]:
    """Among the hosts as they were last written."""
    (covered := Entries()).add(entry)
    query = "SELECT host, addresses, queued + retrying FROM sites WHERE host > ? ORDER BY host LIMIT ?"
    reach, after = Reach(), ""
    while rows := db.execute(query, (after, _HOSTS_A_STEP)).fetchall():
        for host, addresses, queued in rows:
            if any(map(covered.rule_for, [host, *addresses.split()])):
                others = (host,) if host != entry else ()
                reach = total_of([reach, Reach(len(others), others, queued)])
            after = host
        yield
    return reach


def describe(entry: str, reach: Reach) -> str:
    if is_network(entry):
        what = f"every host name that has {'an address in it' if '/' in entry else 'this address'}"
    else:
        what = "its subdomains"
    more = f" and {reach.others - len(reach.examples):,} more" * (reach.others > len(reach.examples))
    known = f"So far that is {', '.join(reach.examples)}{more}." if reach.others else "None is known so far."
    return f"Blocking {entry} also blocks {what}. {known} It drops {count_of(reach.queued, 'queued URL')}."
