"""A made-up web and clock for the scheduler, with a plain account of what it has promised."""

import copy
import random
from collections import Counter
from dataclasses import dataclass, field

from larbin_py.conf.parser import load
from larbin_py.conf.values import Pace as HostPace
from larbin_py.frontier.admission import Admission
from larbin_py.frontier.block_list import BlockList
from larbin_py.frontier.ledger import Ending
from larbin_py.frontier.links import Links
from larbin_py.frontier.pace import Pace
from larbin_py.frontier.policy import Policy
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.frontier.tickets import Answer, PageTicket
from larbin_py.net.failure import Failure
from larbin_py.net.guard import Guard
from larbin_py.state.database import Notes, open_in_memory
from larbin_py.web.urls import host_of

NEVER = float("inf")


@dataclass
class Host:
    address: str
    crawl_delay: float = 0
    dead: bool = False


@dataclass
class Account:
    """What a crash takes back to the last checkpoint."""

    accepted: set = field(default_factory=set)
    endings: Counter = field(default_factory=Counter)
    waiting_on: dict = field(default_factory=dict)  # for each URL that has not ended, the host of its target
    put_off: dict = field(default_factory=dict)  # for a URL that is to be tried again, by when at the latest
    too_soon: dict = field(default_factory=dict)  # and before when it must not be
    held: dict = field(default_factory=dict)  # for each host that sent Retry-After, until when


class World:
    """It checks each ticket against the waits as it is handed out."""

    def __init__(self, folder, hosts, conf, seed=0):
        self.hosts, self.dice, self.now = hosts, random.Random(seed), 1_000_000.0
        self.settings = settings = load("run", None, [conf])
        admission = Admission(settings, BlockList([]), Guard((), ()), lambda entry: None)
        self._policy, self._turn_log = (
            Policy(settings, Pace(settings), admission, sockets=2),
            folder / "turns",
        )
        self._db = open_in_memory()
        self.account, self._committed = Account(), Account()
        self.tickets, self.lookups, self.requests = [], [], []
        self.resolver_is_up = True
        # When the last page really ended on each host and address, and the latest that it may be taken to have.
        self._ended, self._may_have_ended, self._uncommitted = {}, {}, set()
        self._resolved = set()
        self._open()
        self.commit()

    def _open(self):
        self.scheduler = Scheduler(self._db, Notes(self._db), self._turn_log, self._policy, self.now)

    # ---- What the engine does ----

    def add(self, urls, via="", priority=0):
        accepted = self.scheduler.add(Links(urls, via, priority=priority), self.now).accepted.urls
        assert list(accepted) == [url for url in dict.fromkeys(urls) if url not in self.account.accepted]
        self.account.accepted.update(accepted)
        self.account.waiting_on |= {url: host_of(url) for url in accepted}

    def requeue(self, url):
        if self.scheduler.requeue_url(url, self.now):
            self.account.endings[url] -= 1
            self.account.waiting_on[url] = host_of(url)

    def hurry(self, hosts, wait):
        """An operator gives some hosts a shorter wait."""
        self._policy.pace.set_by_operator(HostPace(host, wait, sockets=1) for host in hosts)
        self.scheduler.reconfigure(self._policy, self.now)
        list(self.scheduler.sites.wake_those(hosts.__contains__))

    def take(self):
        """Returns the ticket, if there is one just now."""
        self.scheduler.sort(self.now)
        while self.resolver_is_up and (site := self.scheduler.next_lookup()):
            self.lookups.append(site)
        if ticket := self.scheduler.next(self.now):
            self._check(ticket)
            self.tickets.append(ticket)
        return ticket

    def take_all(self):
        """Until the scheduler says that it has nothing for now."""
        for _ in range(5000):
            while self.lookups and self.resolver_is_up:
                self.resolve()
            if not self.take() and self._is_at_rest():
                return
        raise AssertionError("the scheduler never comes to rest")

    def _is_at_rest(self):
        looks_up = self.resolver_is_up and (self.lookups or self.scheduler.awaits_lookups)
        return not looks_up and self.scheduler.next_due(has_socket=True) > self.now

    def resolve(self):
        site = self.lookups.pop(self.dice.randrange(len(self.lookups)))
        self.scheduler.resolved(site, [self.hosts[site.host].address], NEVER, self.now)
        self._resolved.add(site.host)

    def settle(self, ticket, how="finish", target=""):
        """Give the ticket back in one of the ways that the pipeline has."""
        scheduler, now, host = self.scheduler, self.now, self.hosts[ticket.site.host]
        self.tickets.remove(ticket)
        if isinstance(ticket, PageTicket) and ticket.refusal:
            self._finish(ticket, ticket.refusal.outcome)
        elif host.dead:
            scheduler.unreachable(
                ticket, Failure("noConnection", "refused"), now, permanent=False, in_haste=ticket.impatient
            )
        elif how == "give back":
            self._request_ended(ticket)
            scheduler.give_back(ticket, now, sent=True)
            self._may_have_ended[ticket.site.host] = now + 1
        elif not isinstance(ticket, PageTicket):
            scheduler.answered(ticket, Answer(200), now)
            if how == "move" and not ticket.chain and not self.hosts[host_of(target)].dead:
                scheduler.robots_moved(ticket, target, now)
            else:
                delay = self.hosts[ticket.for_host].crawl_delay
                scheduler.robots_read(ticket, f"User-agent: *\nCrawl-delay: {delay}\n", now)
        else:
            self._settle_page(ticket, how, target)

    def _settle_page(self, ticket, how, target):
        scheduler, now, url = self.scheduler, self.now, ticket.entry.url
        self._request_ended(ticket)
        wait = self.dice.choice([0, 0, 7]) if how == "retry" else 0
        scheduler.answered(ticket, Answer(500 if how == "retry" else 200, retry_after=wait), now)
        self.account.held[ticket.site.host] = max(self.account.held.get(ticket.site.host, 0), now + wait)
        if how == "retry" and scheduler.retry(ticket, Failure("err50X", "500"), now):
            wait = self.settings.retry_wait * 2 ** (ticket.entry.attempts - 1)
            self.account.too_soon[url], self.account.put_off[url] = now + 0.75 * wait, now + 1.1 * wait
        elif how == "move" and len(ticket.chain) < 3 and scheduler.claim_target(ticket, target, now):
            scheduler.move(ticket, target, now)
            self.account.waiting_on[url] = host_of(target)
        else:
            self._finish(ticket, "err50X" if how == "retry" else "success")

    def _finish(self, ticket, outcome):
        self.scheduler.finish(ticket, Ending(outcome, 0, self.now), self.now)
        self.account.endings[ticket.entry.url] += 1
        assert self.account.endings[ticket.entry.url] == 1, f"{ticket.entry.url} ended twice"
        del self.account.waiting_on[ticket.entry.url]

    def _request_ended(self, ticket):
        if isinstance(ticket, PageTicket):
            for name in (ticket.site.host, ticket.address):
                self._ended[name] = self.now
                self._may_have_ended[name] = max(self._may_have_ended.get(name, 0), self.now)

    def commit(self):
        self.scheduler.save(self.now)
        self._db.commit()
        self.scheduler.committed()
        self._committed = copy.deepcopy(self.account)
        self._uncommitted = {name for ticket in self.tickets for name in (ticket.site.host, ticket.address)}

    def crash(self):
        for ticket in self._sent():
            if not self.hosts[ticket.site.host].dead:
                self._request_ended(ticket)
        for name in self._uncommitted:
            self._may_have_ended[name] = max(self._may_have_ended.get(name, 0), self.now)
        self.tickets, self.lookups, self._resolved = [], [], set()
        self.account = copy.deepcopy(self._committed)
        self.close()
        self._db.rollback()
        self._open()

    def close(self):
        self.scheduler.close()

    def run_one_at_a_time(self, seconds=0.01):
        """As with one socket, until nothing may be fetched. Each request takes so long."""
        for _ in range(5000):
            if ticket := self.take():
                self.now += seconds
                self.settle(ticket)
            elif self._is_at_rest():
                return
            while self.lookups:
                self.resolve()
        raise AssertionError("the scheduler never comes to rest")

    def run_to_end(self):
        self.resolver_is_up = True
        for _ in range(5000):
            self.take_all()
            self.check_nothing_is_left_waiting()
            if self.tickets:
                for ticket in list(self.tickets):
                    self.settle(ticket)
            elif (due := self.scheduler.next_due(has_socket=True)) == NEVER:
                return
            else:
                self.now = due
        raise AssertionError("the crawl never ends")

    # ---- What the scheduler has promised ----

    def _sent(self):
        return [ticket for ticket in self.tickets if not getattr(ticket, "refusal", None)]

    def _wait_of(self, host):
        own = self._policy.pace.by_operator.get(host)
        return max(own.wait if own else self.settings.wait_duration, self.hosts[host].crawl_delay)

    def _check(self, ticket):
        host, address, settings = ticket.site.host, ticket.address, self.settings
        if isinstance(ticket, PageTicket):
            assert self.account.waiting_on[ticket.entry.url] == host
            assert ticket.entry.id not in [
                other.entry.id for other in self.tickets if isinstance(other, PageTicket)
            ]
            self.account.put_off.pop(ticket.entry.url, None)
            assert self.now >= self.account.too_soon.pop(ticket.entry.url, 0), "a retry came too soon"
            if ticket.refusal:
                assert self.hosts[host].dead
                return
            assert self.now >= self._ended.get(host, 0) + self._wait_of(host), f"too soon for {host}"
            self.requests.append(ticket.url)
        assert address == self.hosts[host].address
        assert self.now >= self._ended.get(address, 0) + settings.ip_wait_duration, f"too soon for {address}"
        assert self.now >= self.account.held.get(host, 0), f"{host} asked for longer"
        on_host = sum(other.site.host == host for other in self._sent())
        on_address = sum(other.address == address for other in self._sent())
        assert on_host < (1 if settings.wait_duration else settings.site_connexions)
        assert on_address < (1 if settings.ip_wait_duration else settings.ip_connexions)
        self._uncommitted |= {host, address}

    def check_nothing_is_left_waiting(self):
        """Call it after `take_all`."""
        now, account = self.now, self.account
        busy = {
            name for ticket in self.tickets for name in (ticket.site.host, ticket.address, ticket.for_host)
        }
        for url, host in account.waiting_on.items():
            address, site = self.hosts[host].address, self.scheduler.sites.loaded.get(host)
            reasons_to_wait = (
                self.hosts[host].dead,
                host in busy or address in busy,
                site and site.waits_for_robots,  # It was redirected to a host that has to wait.
                not self.resolver_is_up and host not in self._resolved,
                now < max(account.put_off.get(url, 0), account.held.get(host, 0)),
                now < self._may_have_ended.get(host, 0) + self._wait_of(host),
                now < self._may_have_ended.get(address, 0) + self.settings.ip_wait_duration,
            )
            assert any(reasons_to_wait), f"{url} may be fetched, and is not"
