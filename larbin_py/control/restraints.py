"""What the operator holds hosts to, beyond the conf: the crawl folder's block list, and paces."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from larbin_py.chores import Work
from larbin_py.conf import values
from larbin_py.conf.values import Pace
from larbin_py.control.rejudging import judge_again
from larbin_py.control.requeue import Counting
from larbin_py.engine.core import Global
from larbin_py.errors import UsageError
from larbin_py.frontier.block_list import entry_for
from larbin_py.frontier.pace import write_paces
from larbin_py.frontier.site import Site
from larbin_py.text import count_of
from larbin_py.web.domains import in_domains
from larbin_py.web.urls import host_of

log = logging.getLogger(__name__)
_NAMED = 5  # entries in one message


def _typed[T](convert: Callable[[str], T], text: str) -> T:
    try:
        return convert(text.strip())
    except ValueError as error:
        raise UsageError(str(error)) from None


def typed_entry(text: str) -> str:
    return _typed(entry_for, text)


def typed_domain(text: str) -> str:
    if "/" in (entry := typed_entry(text)):
        raise UsageError(f"{entry} is a network; name a host or a domain")
    return entry


def typed_pace(g: Global, domain: str, wait: str, sockets: str) -> Pace:
    count = _typed(values.whole(1), sockets) if sockets else g.settings.site_connexions
    return Pace(domain, _typed(values.decimal, wait), count)


def change_blocks(g: Global, add: Collection[str] = (), remove: Collection[str] = ()) -> None:
    """It also takes in what was changed in the file by hand."""
    block_list, file = g.rules.block_list, g.folder.block_list
    before = block_list.listed_in(file)
    try:
        block_list.update(file, add, remove)
    finally:  # The file may have been read, though it could not be written.
        if (after := block_list.listed_in(file)) != before:
            _apply_to_sites(g, block_list.rule_for)
    if added := after - before:
        log.info("now on the block list: %s", _some_of(added))
        g.store.chores.add(_call_in_blocked(g))
    if removed := before - after:
        log.info("now off the block list: %s", _some_of(removed))
    if added or removed:
        judge_again(g, "blocked")


def _call_in_blocked(g: Global) -> Work:
    scheduler = g.store.scheduler
    for host in scheduler.sites.in_trouble():
        if (site := scheduler.sites.glance(host, g.poller.now)) and g.rules.admission.block_on(site):
            scheduler.call_now(host, g.poller.now)
        yield


def retry_now(g: Global, domains: Collection[str]) -> Counting:
    """Their URLs that wait for another try get it now."""
    count = 0
    for host in g.store.scheduler.sites.in_trouble():
        if in_domains(host, domains):
            count += g.store.scheduler.retry_now(host, g.poller.now)
        yield
    return count


def change_paces(g: Global, changes: Mapping[str, Pace | None]) -> None:
    """None takes a domain's pace away."""
    pace = g.rules.policy.pace
    paces = {domain: new for domain, new in {**pace.by_operator, **changes}.items() if new}
    if paces != pace.by_operator:
        write_paces(g.folder, paces.values())
        pace.set_by_operator(paces.values())
        _apply_to_sites(g, lambda host: in_domains(host, changes))


def _apply_to_sites(g: Global, is_concerned: Callable[[str], object]) -> None:
    g.store.scheduler.reconfigure(g.rules.policy, g.poller.now)
    g.store.chores.add(g.store.scheduler.sites.wake_those(is_concerned))


def listing(g: Global) -> dict[str, Any]:
    return {
        "blocked": sorted(g.rules.block_list.listed_in(g.folder.block_list)),
        "conf_list": str(g.settings.block_list or ""),
        "paces": [pace._asdict() for pace in sorted(g.rules.policy.pace.by_operator.values())],
    }


class BlockedUrls:
    """Counts those of a delivery that are accepted only to be dropped."""

    def __init__(self, g: Global) -> None:
        self._g = g
        self._by_entry: Counter[str] = Counter()

    def count(self, urls: Iterable[str]) -> None:
        block_list, scheduler = self._g.rules.block_list, self._g.store.scheduler
        for host, count in Counter(map(host_of, urls) if block_list.any else ()).items():
            site = scheduler.sites.glance(host, self._g.poller.now) if block_list.any_network else None
            if entry := self._g.rules.admission.block_on(site or Site(host)):
                self._by_entry[entry] += count

    def notes(self) -> list[str]:
        if not (counts := self._by_entry):
            return []
        urls = count_of(counts.total(), "URL")
        return [f"{urls} will not be fetched while the block list holds {_some_of(counts)}"]


def _some_of(entries: Collection[str]) -> str:
    more = f" and {len(entries) - _NAMED:,} more" if len(entries) > _NAMED else ""
    return ", ".join(sorted(entries)[:_NAMED]) + more


def on_edit(g: Global, action: Callable[[], None]) -> None:
    """Act when the folder's block list has changed and come to rest, so never on half a file."""
    seen = taken = _stamp(g)

    def look() -> None:
        nonlocal seen, taken
        before, seen = seen, _stamp(g)
        if before == seen != taken and not (g.disk_trouble or g.rolled_back):
            taken = seen
            action()

    g.every(1, look)


def _stamp(g: Global) -> tuple[int, int] | None:
    try:
        status = g.folder.block_list.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
