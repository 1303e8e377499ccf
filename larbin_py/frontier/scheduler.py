"""The one owner of a URL's state.

`add` accepts a URL once. `next` hands it out on a ticket when it may be fetched. The ticket comes back once,
to `finish`, `retry`, `move`, `unreachable` or `give_back`, and each of those does all that follows from it.
The scheduler opens no socket and reads no clock: the time is passed in.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from larbin_py.frontier import causes, sessions
from larbin_py.frontier.backlog import Backlog
from larbin_py.frontier.dispatch import Dispatch
from larbin_py.frontier.entry import ROBOTS
from larbin_py.frontier.health import MAX_RETRY_AFTER, MISSING, Health
from larbin_py.frontier.known import Known, forget_known
from larbin_py.frontier.ledger import Ended, Ending, Ledger
from larbin_py.frontier.links import Links
from larbin_py.frontier.local import LocalBacklog
from larbin_py.frontier.policy import Policy
from larbin_py.frontier.queues import Queues
from larbin_py.frontier.seen import fingerprints
from larbin_py.frontier.site import Site
from larbin_py.frontier.site_queues import SiteQueues
from larbin_py.frontier.sites import Sites, forget_findings
from larbin_py.frontier.tickets import Answer, PageTicket, ResourceTicket, RobotsTicket, Ticket
from larbin_py.frontier.waits import Waits
from larbin_py.frontier.workbench import SITES_A_LOAD, Workbench
from larbin_py.net.failure import Failure
from larbin_py.outcomes import FINE, RETRYABLE, TRAPS
from larbin_py.state.database import Notes
from larbin_py.web.traps import may_hold_session
from larbin_py.web.urls import host_of, origin_of

URLS_A_SORT = 2000
SORT_SECONDS = 0.1  # while every site has work, new links gather this long, as a larger batch is cheaper
GIVEN_BACK_SECONDS = 1  # so that a site does not ask again at once for what we cannot do
_RETRIES_A_CALL = 500
_SITES_A_CALL = 32
# Each site on disk that gets an entry costs two pages of the database at the next checkpoint, which must fit
# in a turn. While a list is being loaded, it is enough to keep the sockets busy.
_SITES_A_CHECKPOINT, _SITES_WHILE_LOADING = 3000, 500


class Added(NamedTuple):
    accepted: Links
    repeats: Links | None = None  # those that differ from a known URL only by a session id


class Scheduler:
    def __init__(
        self,
        db: sqlite3.Connection,
        notes: Notes,
        turn_log: Path,
        policy: Policy,
        now: float,
        shift: float = 0,
    ) -> None:
        """Opening it is recovery: it goes on from the last checkpoint, with its times moved by `shift`."""
        self._db, self._policy = db, policy
        self._read_records(notes)
        self.known = Known(db)
        self.backlog: Backlog = LocalBacklog(self.ledger, self.known, notes)
        self.sites = Sites(db, policy.settings.user_agent, lambda site: self._policy.pace.apply(site))
        self._waits = Waits(db, turn_log)
        for part in (self.sites, self.queues, self._waits) if shift else ():
            part.shift_times(shift)
        self.workbench = Workbench(self.sites, policy)
        self.workbench.recover(now)
        self._waits.restore(self.sites, self.workbench, now)
        self._site_queues = SiteQueues(self.queues, self.sites, self.workbench)
        self.health = Health(self.sites, self.ledger, policy, now)
        self.dispatch = Dispatch(
            self.sites, self._site_queues, self.workbench, self.health, self._waits, policy
        )
        self._next_sort = 0.0
        self._last_seed_id = 0
        self.last_ending = 0.0
        self.on_page_reopened: Callable[[int], None] = lambda size: None
        self.on_no_address: Callable[[Site, Failure], None] = lambda site, failure: None

    def _read_records(self, notes: Notes) -> None:
        self._notes = notes
        self.ledger = Ledger(self._db, notes)
        self.queues = Queues(self._db, self.ledger)
        self.outcomes: Counter[str] = Counter(notes.get("outcomes", {}))  # of the URLs that are at their end
        self.refused: Counter[str] = Counter(notes.get("refused", {}))  # of distinct links, but for traps

    # ---- URLs come in ----

    def unknown(self, urls: list[str]) -> list[str]:
        """Leaves out URLs that `add` is sure to drop, so that they need not be judged."""
        return self.backlog.unknown(urls)

    def add(self, links: Links, now: float) -> Added:
        """Accept those that are new."""
        if links.via and not links.keys and may_hold_session(links.urls):
            return self._add_with_sessions(links, now)
        accepted = self.backlog.offer(links)
        if not links.via:
            self._last_seed_id = self.ledger.last_id
        if links.priority > 0:
            self._site_queues.add(self.backlog.take_urgent(), now)
            if not links.via and (known := links.without(accepted.urls).urls):
                self.raise_priority(known, links.priority, now)
                self.backlog.raise_elsewhere(known, links.priority)
        return Added(accepted)

    def _add_with_sessions(self, links: Links, now: float) -> Added:
        fresh, repeats, plain_urls = sessions.sift(links, self.known, self.ledger)
        last_id = self.ledger.last_id
        accepted = self.backlog.offer(fresh)
        # A shared backlog gives them no rows here, and then there is nothing for an alias to point to.
        for id, url in zip(range(last_id + 1, self.ledger.last_id + 1), accepted.urls, strict=False):
            if url in plain_urls:
                self.ledger.append(sessions.alias_for(plain_urls[url], id, links.hops))
        self._site_queues.add(self.backlog.take_urgent(), now)
        return Added(accepted, repeats)

    def refuse(self, links: Links, *, as_ending: bool) -> Links:
        """Write each URL down once, for `why` and to be judged again, and return those not refused before.

        It does not become known. `as_ending` counts it among the outcomes, for those that get a log line.
        """
        assert links.refusal
        new = links.pick(self.known.add(fingerprints(self.ledger.key, [f"!{url}" for url in links.urls])))
        longest = 2 * self._policy.settings.max_url_length
        new = new._replace(urls=[url[:longest] for url in new.urls])
        self.ledger.append(new)
        (self.outcomes if as_ending else self.refused)[links.refusal] += len(new.urls)
        return new

    def lift(self, links: Links, now: float) -> int:
        """Accept refused links after all, as the settings have changed. Returns how many were new."""
        count = len(self.add(links._replace(refusal=None), now).accepted.urls)
        assert links.refusal
        counts = self.outcomes if links.refusal in TRAPS else self.refused
        counts[links.refusal] = max(counts[links.refusal] - count, 0)
        return count

    def note_robots(self, url: str) -> int:
        """Give a robots.txt a row, for the sitemaps that it names to point to. Returns its id."""
        (id,) = self.ledger.append(Links([url], kind=ROBOTS))
        return id

    def raise_priority(self, urls: Sequence[str], priority: int, now: float) -> None:
        """Move those that are waiting forward in their queues. The priority is above 0."""
        for row in filter(None, map(self.ledger.find, urls)):
            if row.refusal or row.kind == ROBOTS or self.ledger.ending(row.entry_id):
                continue
            entry, queue_row = self.ledger.entry(row.entry_id), self.queues.row(row.entry_id)
            host = queue_row.host if queue_row else host_of(entry.url)
            site = self.sites.loaded.get(host)
            if priority <= entry.priority or (site and entry.id in site.in_flight):
                continue
            entry.priority = priority
            self.ledger.set_priority(entry.id, priority)
            if queue_row or not self.backlog.holds_back(entry.id):
                self._site_queues.move_forward(host, entry, now)
            else:
                self._site_queues.add([entry], now)

    def requeue(self, ended: Sequence[Ended], now: float, *, recheck: bool) -> int:
        """Queue entries again that have ended. Returns how many they are."""
        for entry, _ in ended:
            entry.again, entry.recheck = now, recheck
        if entries := [entry for entry, _ in ended]:
            self._reopen(ended)
            self.backlog.offer_again(entries)
            self._site_queues.add(self.backlog.take_urgent(), now)
        return len(entries)

    def _reopen(self, ended: Sequence[Ended]) -> None:
        """Take them out of all that `finish` counted them in."""
        self.outcomes.subtract(ending.outcome for _, ending in ended)
        self.sites.count_down("failures", self.ledger.reopen([entry.id for entry, _ in ended]))
        pages = [(entry, ending) for entry, ending in ended if ending.outcome == "success"]
        self.sites.count_down("pages", (host_of(ending.final_url or entry.url) for entry, ending in pages))
        for entry, _ in pages:
            self.on_page_reopened(capture.size if (capture := self.ledger.captures.get(entry.id)) else 0)

    def reopen_url(self, url: str) -> None:
        """Another node has queued it again."""
        if (row := self.ledger.find(url)) and (ending := self.ledger.ending(row.id)):
            self._reopen([Ended(self.ledger.entry(row.id), ending)])

    def requeue_id(self, id: int, now: float, *, recheck: bool) -> bool:
        """Returns False if it is queued already."""
        ending = self.ledger.ending(id)
        return bool(ending and self.requeue([Ended(self.ledger.entry(id), ending)], now, recheck=recheck))

    def requeue_url(self, url: str, now: float) -> bool:
        row = self.ledger.find(url)
        return self.requeue_id(row.entry_id, now, recheck=False) if row else self.backlog.offer_known(url)

    # ---- They are sorted into their sites' queues ----

    def sort(self, now: float, *, at_leisure: bool = True, loading: bool = False) -> None:
        """A slice of the work that gives `next` more to choose from. Call it every turn."""
        backlog = self.backlog
        backlog.tend()
        self.workbench.nodes = backlog.nodes
        self._site_queues.add(backlog.take_urgent(), now)
        if self.queues.next_retry <= now:
            self._site_queues.add_retries(self.queues.due_retries(now, _RETRIES_A_CALL), now)
        is_time = at_leisure or now >= self._next_sort or backlog.unsorted >= URLS_A_SORT
        room = (_SITES_WHILE_LOADING if loading else _SITES_A_CHECKPOINT) - self.sites.written
        if backlog.unsorted and room > 0 and (is_time or backlog.holds_back(self._last_seed_id)):
            self._next_sort = now + SORT_SECONDS
            ids_by_host, entries = backlog.take(min(URLS_A_SORT, max(room, _SITES_WHILE_LOADING)))
            self._site_queues.add(entries, now)
            self._site_queues.add_ids(ids_by_host, now)
        self.workbench.load_due(now)

    @property
    def awaits_checkpoint(self) -> bool:
        """Whether there is more to sort, but not before the next checkpoint."""
        return bool(self.backlog.unsorted) and self.sites.written >= _SITES_A_CHECKPOINT

    # ---- They go out on tickets ----

    def next_due(self, *, has_socket: bool) -> float:
        """When `sort` or `next` may have something to do."""
        if self.backlog.unsorted and not self.awaits_checkpoint:
            return 0
        return min(self.queues.next_retry, self.workbench.next_due if has_socket else float("inf"))

    def next(self, now: float, *, at_leisure: bool = True) -> Ticket | None:
        """Leave for one request, or a refused entry. After None, `next_due` says when to ask again."""
        workbench = self.workbench
        for _ in range(_SITES_A_CALL):
            if not (site := workbench.next(now, at_leisure)):
                break
            ticket = self.dispatch.serve(site, self.backlog, now)
            workbench.schedule(site, now)
            if ticket:
                return ticket
        return None

    def next_batch(self, most: int, now: float, *, at_leisure: bool) -> list[Ticket]:
        """A refused entry ends the batch, since it counts against its host's budget until it is finished."""
        tickets: list[Ticket] = []
        while len(tickets) < most and (ticket := self.next(now, at_leisure=at_leisure)):
            tickets.append(ticket)
            if isinstance(ticket, PageTicket) and ticket.refusal:
                break
        return tickets

    # ---- Sites get their addresses ----

    @property
    def awaits_lookups(self) -> bool:
        return self.workbench.awaits_lookups

    def next_lookup(self) -> Site | None:
        """A site whose name is to be looked up. It comes back to `resolved` or `not_resolved`."""
        # No further ahead of the sockets than they need, or the answers would expire unused. The sites that
        # were just loaded do not count, since they may lack an address themselves.
        is_needed = len(self.workbench.ready) < self._policy.sockets + SITES_A_LOAD
        return self.workbench.next_to_resolve() if is_needed or self.workbench.browser_awaits_lookup else None

    def resolved(self, site: Site, addresses: list[str], expire: float, now: float) -> None:
        site.addresses, site.untried_addresses = addresses, len(addresses) - 1
        site.addresses_expire, site.newly_resolved = expire, True
        self.workbench.resolved(site, now)

    def not_resolved(
        self, site: Site, failure: Failure | None, now: float, *, permanent: bool = False
    ) -> None:
        """With no failure, our own resolver is down, and the site only goes back."""
        if failure and site.robots_fetches:
            self.dispatch.robots_failed(site.robots_fetches.pop(0), failure, now, permanent=permanent)
        elif failure and (entry := self._site_queues.first(site)):
            self.health.failed(site, site.origin(origin_of(entry.target)), failure, now, permanent=permanent)
        if failure and site.waits_for_browser:
            self.on_no_address(site, failure)
        self.workbench.resolved(site, now)

    # ---- Tickets come back ----

    def answered(self, ticket: Ticket, answer: Answer, now: float) -> bool:
        """Free the socket and adjust the pace, so that the site need not wait for its page to be stored.

        Returns whether the host said that it is overloaded, and the URL is worth another try for that.
        """
        self.dispatch.release(ticket, now, sent=True)
        overloaded = self.health.answered(ticket, answer, now)
        if isinstance(ticket, PageTicket):
            self.workbench.schedule(ticket.site, now)
        return overloaded

    def finish(self, ticket: PageTicket, ending: Ending, now: float) -> None:
        """The URL is at its end."""
        site, entry, outcome = ticket.site, ticket.entry, ending.outcome
        self.dispatch.release(ticket, now, sent=True)
        self._site_queues.remove(site, entry)
        self.ledger.end(entry.id, site.host, ending)
        self.backlog.done(entry)
        self.outcomes[outcome] += 1
        self.last_ending = now
        site.requested += not (ticket.refusal or entry.recheck)
        if outcome == "success":
            site.pages += 1
        elif outcome != "duplicate":
            site.failures += outcome not in FINE
            if outcome == "blocked":
                self.health.recovered(site)
            elif outcome in RETRYABLE and ending.status not in MISSING:
                self.health.url_failed(site, entry, Failure(outcome, ending.detail or f"{ending.status}"))
            if entry.via and (plain := sessions.second_chance(entry, self.known, self.ledger)):
                self.add(plain, now)
        if not site.queued or entry.priority < 0 or (site.head and site.head[-1].priority < 0):
            # Its links must reach it while it still has its connection, and before what is put last.
            self._next_sort = 0
        self.workbench.schedule(site, now)

    def retry(self, ticket: PageTicket, failure: Failure, now: float) -> bool:
        """Put the entry off for another try. False if it has none left, and the ticket is still to finish."""
        entry = ticket.entry
        self.health.strained(ticket.site, now)
        self.health.url_failed(ticket.site, entry, failure)
        entry.attempts, entry.failing_since = entry.attempts + 1, entry.failing_since or now
        if due := self.health.next_try(entry.attempts, entry.failing_since, now):
            self.dispatch.release(ticket, now, sent=True)
            self._site_queues.postpone(ticket.site, entry, due, failure)
            self.workbench.schedule(ticket.site, now)
        return bool(due)

    def claim_target(
        self, ticket: PageTicket, target: str, now: float, *, wait: float = 0, even_if_known: bool = False
    ) -> bool:
        """Whether the entry may go on to a redirect's target. If so, `move` follows before any checkpoint."""
        if wait:
            ticket.entry.not_before = now + min(wait, MAX_RETRY_AFTER)
        return self.backlog.follow(ticket.entry, target, even_if_known=even_if_known)

    def move(self, ticket: PageTicket, target: str, now: float) -> None:
        """The entry itself goes to the target's queue, so that each hop passes every check."""
        site, entry = ticket.site, ticket.entry
        self.dispatch.release(ticket, now, sent=True)
        self._site_queues.remove(site, entry)
        if entry.hops and self._policy.settings.depth_by_site and host_of(target) != site.host:
            entry.hops = 0
        entry.chain, entry.target = (*entry.chain, entry.target), target
        entry.attempts, entry.failing_since = 0, 0.0
        entry.cookies_changed &= target not in entry.chain  # A cookie gate is passed once.
        self._site_queues.add([entry], now)
        self.workbench.schedule(site, now)

    def give_back(self, ticket: Ticket, now: float, *, sent: bool) -> None:
        """Nothing was learnt about the URL or its host."""
        self._put_back(ticket, now, sent=sent)
        ticket.site.hold(now + GIVEN_BACK_SECONDS, causes.GIVEN_BACK)
        self.workbench.schedule(ticket.site, now)

    def unreachable(
        self, ticket: Ticket, failure: Failure, now: float, *, permanent: bool, in_haste: bool = False
    ) -> None:
        """No connection came about. The site's other addresses are tried, and then its origin has failed.

        `in_haste` says that an impatient ticket ran out of time.
        """
        site = ticket.site
        self._put_back(ticket, now, sent=False)
        self.health.strained(site, now)
        ticket.origin.answered |= failure.outcome != "noConnection"
        if site.addresses and site.addresses[0] == ticket.address:
            site.addresses.append(site.addresses.pop(0))
        if site.untried_addresses:
            site.untried_addresses -= 1
            site.newly_resolved = True
        elif in_haste:
            self.health.suspect(site, ticket.origin, failure, now)
            if isinstance(ticket, RobotsTicket):
                self.dispatch.end_robots_wait(site.robots_fetches.pop(0), now)
        else:
            site.addresses_expire = site.warm = 0  # It may have moved.
            if isinstance(ticket, RobotsTicket):
                self.dispatch.robots_failed(site.robots_fetches.pop(0), failure, now, permanent=permanent)
            else:
                self.health.failed(site, ticket.origin, failure, now, permanent=permanent)
        self.workbench.schedule(site, now)

    def _put_back(self, ticket: Ticket, now: float, *, sent: bool) -> None:
        self.dispatch.release(ticket, now, sent=sent)
        if isinstance(ticket, RobotsTicket):
            ticket.site.robots_fetches.insert(0, ticket.fetch)
        elif not isinstance(ticket, ResourceTicket):
            self._site_queues.put_back(ticket.site, ticket.entry)

    # ---- Tickets for robots.txt come back ----

    def robots_read(self, ticket: RobotsTicket, text: str, now: float) -> dict[str, list[str]]:
        """Returns the sitemaps that it names, by the URL of each robots.txt that it counts as."""
        self.dispatch.release(ticket, now, sent=True)
        origins = self.health.robots_read(ticket, text, now)
        self.dispatch.end_robots_wait(ticket.fetch, now)
        self.workbench.schedule(ticket.site, now)
        return {
            f"{origin.name}/robots.txt": origin.robots.sitemaps
            for origin in origins
            if origin.robots and origin.robots.sitemaps
        }

    def robots_moved(self, ticket: RobotsTicket, target: str, now: float) -> None:
        self.dispatch.release(ticket, now, sent=True)
        ticket.fetch.chain.append(ticket.url)
        ticket.fetch.url = target
        site = self.sites.get(host_of(target))
        site.robots_fetches.append(ticket.fetch)
        self.workbench.hurry(site, now)
        self.workbench.schedule(ticket.site, now)

    def robots_failed(self, ticket: RobotsTicket, failure: Failure, now: float) -> None:
        self.dispatch.release(ticket, now, sent=True)
        self.dispatch.robots_failed(ticket.fetch, failure, now, permanent=False)
        self.workbench.schedule(ticket.site, now)

    # ---- The operator steps in ----

    def reconfigure(self, policy: Policy, now: float) -> None:
        self._policy = self.dispatch.policy = policy
        self.health.configure(policy, now)
        self.sites.set_agent(policy.settings.user_agent)
        self.workbench.configure(policy, now)

    def call_now(self, host: str, now: float) -> None:
        """The host has been blocked, so it needs nobody, and its retries need not wait to be refused."""
        self.health.recovered(self.sites.get(host))
        self.retry_now(host, now)

    def retry_now(self, host: str, now: float) -> int:
        """Cut short the waits that the host's failures began. Returns how many URLs waited for a try."""
        if not self.sites.glance(host, now):
            return 0
        site = self.sites.get(host)
        for origin in site.origins.values():
            if origin.outage and origin.outage.retry_at > now:
                if site.hold_until == origin.outage.retry_at:
                    site.hold_until = 0
                origin.outage.retry_at = now
                self.sites.save_origin(site, origin)
        self.workbench.wake(site, now)
        return self.queues.retry_now(host, now)

    def forget_queues(self) -> list[int]:
        """For a cluster's node, whose queues are only copies. Returns the ids that they held."""
        self.sites.forget_queues()
        return self.queues.clear()

    # ---- Checkpoints ----

    def save(self, now: float) -> None:
        """Write all that is only in memory. A commit follows, and then `committed`."""
        self._site_queues.add(self.backlog.take_urgent(), now)
        self.ledger.flush()
        self.known.save()
        self.queues.save()
        self.sites.save()
        self._waits.save(now - self._policy.pace.address_wait * self.backlog.nodes)
        self._notes.set("outcomes", self.outcomes)
        self._notes.set("refused", self.refused)
        self.backlog.prepare_commit()

    def committed(self) -> None:
        self._waits.committed((ticket.site.host, ticket.address) for ticket in self.dispatch.paced)
        self.backlog.committed()

    def rolled_back(self) -> None:
        """The database is back at the last checkpoint. From now on this can only be read."""
        self._read_records(Notes(self._db))

    def close(self) -> None:
        self.backlog.close()
        self._waits.close()


def begin_job(db: sqlite3.Connection, notes: Notes) -> None:
    """What a finished job knew, the next in its folder must find out for itself."""
    Ledger(db, notes).begin_job()
    forget_known(db)
    forget_findings(db)
    notes.forget("outcomes", "refused")
