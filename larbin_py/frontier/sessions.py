"""Links that differ only by a session id are one page.

The first of them is fetched, and stands for the plain URL, which gets an alias row. If it fails, the plain
URL is fetched after all, since the session id may have been what failed.
"""

from typing import NamedTuple

from larbin_py.frontier.entry import ALIAS, Entry
from larbin_py.frontier.known import Known
from larbin_py.frontier.ledger import Ledger
from larbin_py.frontier.links import Links
from larbin_py.web.traps import without_session


class Sifted(NamedTuple):
    fresh: Links
    repeats: Links  # of pages that are known by another session id, or by none
    plain_urls: dict[str, str]  # for each fresh URL that has a session id


def sift(links: Links, known: Known, ledger: Ledger) -> Sifted:
    fresh, repeats, plain_urls = [], [], {}
    for url in links.urls:
        if (plain := without_session(url)) == url:
            fresh.append(url)
        elif known.add(ledger.fingerprints([plain])):
            fresh.append(url)
            plain_urls[url] = plain
        else:
            repeats.append(url)
    return Sifted(links._replace(urls=fresh), links._replace(urls=repeats, refusal="trapSession"), plain_urls)


def alias_for(plain_url: str, id: int, hops: int) -> Links:
    return Links([plain_url], via_id=id, hops=hops, kind=ALIAS)


def second_chance(failed: Entry, known: Known, ledger: Ledger) -> Links | None:
    """The plain URL that this entry stood for, unless it has an entry or the redirects have been there."""
    plain = without_session(failed.url)
    if plain == failed.url or plain in (*failed.chain, failed.target):
        return None
    if known.seen.missing(ledger.fingerprints([plain])):  # It stood for nothing.
        return None
    if (row := ledger.find(plain)) and (row.kind != ALIAS or row.via != failed.id):
        return None
    # The URL itself is known, so it is offered under a key that is not.
    return Links(
        [plain], failed.url, failed.id, failed.hops, failed.max_hops, failed.kind, keys=[f";{plain}"]
    )
