"""The backlog of a node in a cluster.

The server holds the seen set and every URL that is not done. A node copies the entries of the partitions
that it leases into its own site queues, and those copies count only while the lease does.
"""

import contextlib
import json
import logging
import sqlite3
from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from larbin_py.conf.settings import Settings
from larbin_py.errors import LarbinError, UsageError
from larbin_py.frontier.backlog import Denial, Unsorted
from larbin_py.frontier.entry import BARE_NAME, PAGE, Entry
from larbin_py.frontier.ledger import Ledger, keys_of
from larbin_py.frontier.links import Links
from larbin_py.frontier.seen import Fingerprints, SeenSet, fingerprints
from larbin_py.frontier.shared.agreement import Agreement
from larbin_py.frontier.shared.claims import Claim, Claims
from larbin_py.frontier.shared.history import History
from larbin_py.frontier.shared.membership import Membership
from larbin_py.frontier.shared.outbox import Offer, Outbox
from larbin_py.frontier.shared.partitions import Arrival, Partitions
from larbin_py.frontier.shared.server import Json, Server, ServerTrouble, partition_of
from larbin_py.frontier.site import Site
from larbin_py.frontier.sites import Sites
from larbin_py.net.poller import Poller
from larbin_py.state.database import Notes
from larbin_py.web.urls import host_of

log = logging.getLogger(__name__)
ROUND_SECONDS = 0.1
SURVEY_SECONDS = 0.5  # every partition is asked this often, and every lease renewed
SETTLING_SECONDS = 0.6  # nodes that start together get to know each other before they take partitions
EMPTY_SECONDS = 10  # how long a crawl that has never had a URL waits for one
MAX_BACK_OFF = 5.0
_CLAIMS_A_CALL = 500
_MAX_SENT = 5_000_000  # the filter of links already sent is started afresh at this size
_MAX_RAISES = 100_000  # that are kept for entries which have yet to be copied


class SharedEntry(NamedTuple):
    """An entry as the server holds it, as a JSON array. The order of the fields is part of the format."""

    url: str
    via: str = ""
    hops: int = 0
    max_hops: int = -1
    priority: int = 0
    kind: int = PAGE
    tag: str = ""
    given: str = ""
    progress: str = ""


class Node(Protocol):
    """What the shared backlog needs of the node that it runs in."""

    def own_figures(self) -> Json: ...

    def hear(self, message: Json) -> None:
        """Another node has said this."""

    def queued_again(self, url: str) -> None:
        """Any ending that this node has for the URL no longer counts."""

    def partitions_changed(self) -> None: ...

    def values_changed(self) -> None:
        """The cluster's shared values may have changed."""

    def server_lost_too_much(self) -> None:
        """The server lacks writes that this node no longer has."""


class SharedBacklog:
    def __init__(
        self,
        settings: Settings,
        poller: Poller,
        db: sqlite3.Connection,
        notes: Notes,
        ledger: Ledger,
        sites: Sites,
        node: Node,
    ) -> None:
        if notes.get("open"):
            raise UsageError(
                "this folder holds a queue of its own; a cluster node needs a new folder, or --scratch"
            )
        self._poller, self._ledger, self._sites = poller, ledger, sites
        self._notes, self._node, self._seconds = notes, node, settings.cluster_lease
        self._server = Server(settings.cluster, settings.cluster_name, notes.get("cluster_addresses", ()))
        self.members = Membership(self._server, notes, settings.crawl_dir.absolute().name, self._seconds)
        self.agreement = Agreement(self.members, settings)
        self._claims = Claims(db)
        self._outbox = Outbox(self._claims, notes)
        self._history = History(db, notes)
        self._parts = Partitions(
            self._server,
            self.members,
            self._history,
            poller,
            self._seconds,
            next_id=lambda: ledger.last_id + 1,
            on_gap=node.server_lost_too_much,
        )
        self._sent = SeenSet()
        self._raises: OrderedDict[str, int] = OrderedDict()  # a priority by URL, oldest first
        self._started = self._next_round = self._next_survey = poller.now
        self._back_off = self._listens_until = 0.0
        self._quiet_surveys = self._known = self._held = 0
        self._connected = self._closed = False
        self.trouble, self.trouble_since = "the cluster's server has not answered yet", poller.now
        self.nodes, self.pages_elsewhere = 1, 0

    def start(self) -> None:
        """Raises LarbinError for a server that will never do. One that is only down is waited for."""
        self._talk()

    def withdraw(self, ids: Sequence[int]) -> None:
        """Other nodes may have done these since they were copied. The server has those that are left."""
        self._ledger.withdraw(ids)
        self._claims.drop(ids)

    # ---- URLs on their way to the server ----

    def _fingerprints(self, keys: Sequence[str]) -> Fingerprints:
        return fingerprints(bytes.fromhex(self.members.key), keys)

    def _fingerprint(self, url: str) -> str:
        return _hex(self._fingerprints(keys_of([url]))[0])

    def unknown(self, urls: list[str]) -> list[str]:
        return [urls[index] for index in self._sent.missing(self._fingerprints(keys_of(urls)))]

    def offer(self, links: Links) -> Links:
        """Seeds go at once, to learn which are new. Links wait for the next round, and count as new."""
        prints = self._fingerprints(links.keys or keys_of(links.urls))
        shared = links.via, links.hops, links.max_hops, links.priority, links.kind
        places = {}
        for index in self._sent.add(prints):
            labels = links.tags[index] if links.tags else "", links.given[index] if links.given else ""
            places[index] = self._post(_hex(prints[index]), SharedEntry(links.urls[index], *shared, *labels))
        if places and not links.via and not self.trouble and (answers := self._talk(whole=False)):
            return links.pick(
                [index for index, (part, at) in places.items() if answers[part]["new"][at] == "1"]
            )
        return links.pick(list(places))

    def _post(self, fingerprint: str, entry: SharedEntry) -> tuple[int, int]:
        """Returns the entry's partition, and its place among the offers for that."""
        offers = self._outbox.offers.setdefault(part := partition_of(host_of(entry.url)), [])
        offers.append(Offer(fingerprint, "u" if entry.priority > 0 else "q", json.dumps(entry)))
        return part, len(offers) - 1

    def _post_entry(self, fingerprint: str, entry: Entry, url: str, via: str | None, progress: Json) -> None:
        kind = BARE_NAME if entry.bare and url == entry.url else entry.kind
        shared = SharedEntry(url, via or "", entry.hops, entry.max_hops, entry.priority, kind, entry.tag)
        self._post(fingerprint, shared._replace(progress=json.dumps(progress)))

    def offer_again(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._post_entry(
                "", entry, entry.url, entry.via, {"again": entry.again, "recheck": entry.recheck}
            )

    def offer_known(self, url: str) -> bool:
        self._post("", SharedEntry(url, progress=json.dumps({"again": self._poller.now})))
        return True

    def follow(self, entry: Entry, target: str, *, even_if_known: bool) -> bool:
        """The target is queued as a URL of its own, since only the server can tell whether it is new."""
        if even_if_known and host_of(target) == host_of(entry.url):
            return True
        fingerprint = "" if even_if_known else self._fingerprint(target)
        progress = {
            "chain": [*entry.chain, entry.target],
            "cookies": entry.cookies,
            "cookies_changed": entry.cookies_changed,
            "not_before": entry.not_before,
        }
        self._post_entry(fingerprint, entry, target, entry.target, progress)
        return False

    def add_alias(self, entry: Entry, url: str) -> None:
        pass

    def raise_elsewhere(self, urls: Sequence[str], priority: int) -> None:
        self.members.say({"action": "raise_priority", "arguments": [urls, priority]})
        self.raise_on_arrival(urls, priority)

    def raise_on_arrival(self, urls: Sequence[str], priority: int) -> None:
        """The server's entries keep their old priority, and this node may have yet to copy them."""
        for url in urls:
            self._raises[url] = max(priority, self._raises.pop(url, priority))
        while len(self._raises) > _MAX_RAISES:
            self._raises.popitem(last=False)

    def done(self, entry: Entry) -> None:
        self._outbox.ended.append(entry.id)

    # ---- URLs on their way here ----

    @property
    def queued(self) -> int:
        return self._parts.queued

    @property
    def unsorted(self) -> int:
        return len(self._parts.arrived)

    def holds_back(self, id: int) -> bool:
        return False

    def take(self, limit: int) -> Unsorted:
        count = min(limit, _CLAIMS_A_CALL, len(self._parts.arrived))
        return Unsorted({}, self._claim([self._parts.arrived.popleft() for _ in range(count)]))

    def take_urgent(self) -> list[Entry]:
        urgent, self._parts.urgent = self._parts.urgent, []
        return self._claim(urgent) if urgent else []

    def _claim(self, arrivals: list[Arrival]) -> list[Entry]:
        entries, claims = [], []
        for part, epoch, message, text in arrivals:
            if epoch != self._parts.leases[part].epoch or self._has_claim(part, message):
                continue
            url, via, hops, max_hops, priority, kind, tag, given, progress = json.loads(text)
            priority = max(priority, self._raises.get(url, priority))
            if progress and json.loads(progress).get("again"):
                self._node.queued_again(url)
            (id,) = self._ledger.append(
                Links([url], via, 0, hops, max_hops, kind, priority, None, [tag], [given])
            )
            entries.append(entry := Entry(id, url, hops, max_hops, priority, kind, tag, given, via or None))
            entry.resume(progress)
            claims.append(Claim(id, part, message))
            if entry.again:
                self._ledger.supersede(id, url)
        self._claims.add(claims)
        return entries

    def _has_claim(self, part: int, message: str) -> bool:
        """Whether we have a copy that still counts: one under this epoch, or one that is done."""
        first_id = self._parts.leases[part].first_id
        return any(id >= first_id or self._ledger.ending(id) for id in self._claims.ids_of(part, message))

    def denial(self, site: Site, id: int, now: float) -> Denial | None:
        lease = self._parts.lease_of(site.host)
        if not lease.epoch or id < lease.first_id:  # Drop an entry whose partition lease was lost.
            self.withdraw([id])
            return Denial(for_good=True)
        if lease.leaving or not lease.valid:
            return Denial(hold_until=now + SURVEY_SECONDS)
        if site.last_end < lease.taken_over:  # The last holder may have fetched from it until then.
            return Denial(last_request=lease.taken_over)
        return None

    def wants_robots(self, host: str) -> bool:
        """No partition is kept back for a robots.txt that we no longer need."""
        lease = self._parts.lease_of(host)
        return bool(lease.epoch) and not lease.leaving

    def has_moved(self, host: str) -> bool:
        return not self._parts.lease_of(host).epoch

    def holds(self, host: str) -> bool:
        """Whether a request to the host may be under way at this very moment."""
        return self._parts.lease_of(host).valid

    # ---- Talking to the server ----

    def tend(self) -> None:
        if self._poller.now >= self._next_round:
            self._talk()

    def _talk(self, *, whole: bool = True) -> dict[int, Json]:
        """One round. Returns nothing if the server is in trouble."""
        now = self._poller.tick()
        try:
            self._connect()
            survey = bool(self.trouble) or (whole and now >= self._next_survey)
            if survey:
                self._next_survey = now + min(SURVEY_SECONDS, self._seconds / 4)
            if survey or (whole and now < self._listens_until):
                self._beat()
            answers = self._parts.exchange(self._outbox, survey=survey)
        except ServerTrouble as trouble:
            self._connected = False
            self._failed(str(trouble))
            return {}
        if self.agreement.complaint:
            self._failed(self.agreement.complaint)
            return answers
        if self.trouble:
            if self._back_off:
                log.warning("the wait is over; going on")
            self.trouble, self.trouble_since, self._back_off = "", 0, 0
        if survey:
            self._note_survey()
            self._history.forget_old(now)
        if whole:
            self._next_round = now + (ROUND_SECONDS / 5 if self._parts.hungry else ROUND_SECONDS)
        return answers

    def _connect(self) -> None:
        if not self._connected:
            self._server.may_be_volatile = bool(self.members.key)
            self._server.connect()
            self._notes.set("cluster_addresses", self._server.addresses)
            self.members.look()
            self.agreement.join()
            self._node.values_changed()
            self._connected = True

    def announce(self) -> None:
        """Send the other nodes what has been said and set, at once. Raises ServerTrouble if it cannot."""
        try:
            self._connect()
            self._beat()
        except ServerTrouble as trouble:
            self.members.unsay()
            self._connected = False
            self._failed(str(trouble))
            raise

    def beat_soon(self) -> None:
        """Send what has been said, and listen for what follows, without waiting for the next surveys."""
        self._listens_until = self._poller.now + SURVEY_SECONDS
        if not self.trouble:
            self._next_round = 0

    def _failed(self, why: str) -> None:
        if not self._back_off:
            log.warning("waiting: %s", why)
        self.trouble, self.trouble_since = why, self.trouble_since or self._poller.now
        self._back_off = min(max(2 * self._back_off, 0.25), MAX_BACK_OFF)
        self._next_round, self._quiet_surveys = self._poller.tick() + self._back_off, 0

    def _beat(self) -> None:
        figures = self._node.own_figures()
        more = {"partitions": self._parts.held, "feeding": figures["feeding"] or bool(self._outbox.offers)}
        news = self.members.beat(figures, more, alive=not (self.agreement.complaint or self._closed))
        self.agreement.check()
        self.nodes = len(self.members.alive)
        self.pages_elsewhere = sum(node["pages"] for node in self.members.others.values())
        if self.agreement.complaint:
            self._parts.give_up()
        elif self._poller.now - self._started > SETTLING_SECONDS:
            self._parts.rebalance()
        if news.values_changed:
            self._node.values_changed()
        for message in news.messages:
            self._node.hear(message)

    def _note_survey(self) -> None:
        """Partitions are not read at one instant, so only several surveys that agree show the end."""
        feeding = any(node["alive"] and node["feeding"] for node in self.members.others.values())
        quiet = self._parts.known == self._known and not (self._parts.queued or feeding or self._outbox)
        self._quiet_surveys, self._known = self._quiet_surveys + 1 if quiet else 0, self._parts.known
        if (held := self._parts.held) != self._held:
            self._held = held
            self._node.partitions_changed()

    def server_knows(self, url: str) -> bool:
        with contextlib.suppress(ServerTrouble):
            part = partition_of(host_of(url))
            return not self.trouble and self._server.has_seen(part, self._fingerprint(url))
        return False

    # ---- Checkpoints and the end ----

    def prepare_commit(self) -> None:
        self._outbox.save()
        self._history.save()
        if len(self._sent) > _MAX_SENT:
            self._sent = SeenSet()

    def committed(self) -> None:
        self._outbox.committed()
        for _ in range(2):  # first the links, then the receipts
            if self._outbox.owes_receipts and not self.trouble:
                self._talk(whole=False)
        if not self.trouble:
            self._parts.let_go(
                lambda: [site.host for site in self._sites.loaded.values() if site.in_flight or site.active]
            )

    def settled(self) -> bool:
        has_begun = self._known or self._poller.now - self._started > EMPTY_SECONDS
        return self._quiet_surveys >= 2 and bool(has_begun) and not self._outbox

    def report(self, figures: Json) -> Json:
        return self.members.whole(figures, self._parts.held) | {"known_urls": self._known}

    def close(self) -> None:
        """Let the others take over at once, and not when the leases run out."""
        if not self._closed and self._connected:
            self._closed = True
            with contextlib.suppress(ServerTrouble, LarbinError):
                self._parts.release_all()
                self.members.leave(self._node.own_figures())
        self._server.close()


def _hex(fingerprint: int) -> str:
    return f"{fingerprint & (2**64 - 1):016x}"
