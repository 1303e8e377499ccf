"""The settings on which all nodes must agree, since a URL's fate must not depend on which node meets it."""

import contextlib
import hashlib
import json
import logging
import time

from larbin_py.conf.key import Key
from larbin_py.conf.settings import KEYS, Scope, Settings
from larbin_py.errors import UsageError
from larbin_py.frontier.shared.membership import Membership

log = logging.getLogger(__name__)
_AGREED = (
    *(attribute for attribute, key in vars(Scope).items() if isinstance(key, Key)),
    "use_sitemaps",
    "allow_addresses",
    "pages_per_host",
    "max_links",
    "max_redirects",
    "max_url_length",
    "max_repeats",
    "max_queries",
    "wait_duration",
    "ip_wait_duration",
    "site_connexions",
    "ip_connexions",
    "paces",
    "ignore_robots",
)
Digests = dict[str, str]  # by the name of the key in a conf


class Agreement:
    """The crawl's settings are a shared value. A node whose own differ takes no part in the work."""

    def __init__(self, members: Membership, settings: Settings) -> None:
        self._members, self._ours = members, _digests_of(settings)
        self._joined = self._differed = False
        #: Why this node stands aside, or "".
        self.complaint = ""

    @property
    def differing_keys(self) -> str:
        """Their names, for a message. A key that only one release of the program knows is no difference."""
        theirs = self._members.values.get("settings", {})
        return ", ".join(name for name, digest in self._ours.items() if theirs.get(name, digest) != digest)

    def join(self) -> None:
        """A node that starts alone brings its settings. Beside running nodes, it must have theirs."""
        if self._joined:
            return
        if keys := self.differing_keys:
            if running := self._node_that_still_beats():
                raise UsageError(
                    f"cluster: this node's conf differs from that of the running node {running} in {keys}. "
                    "Give it the same, or change the conf of the running nodes and reload them"
                )
            log.info("the crawl goes on with this node's %s", keys)
        if self._members.values.get("settings") != self._ours:
            self._members.values.set("settings", self._ours)
        self._joined = True

    def _node_that_still_beats(self) -> str:
        """A killed node counts as running until its lease is over, so this may wait that long."""
        members = self._members
        beats = {name: node["beat"] for name, node in members.others.items()}
        while members.running_others:
            time.sleep(0.2)
            members.look()
            for name in members.running_others:
                if members.others[name]["beat"] != beats.get(name):
                    return name
        return ""

    def reloaded(self, settings: Settings, *, by_operator: bool) -> None:
        """A change that the operator loads on this node becomes the crawl's."""
        before, self._ours = self._ours, _digests_of(settings)
        if by_operator and self._joined and self._ours != before:
            self._members.values.set("settings", self._ours)

    def check(self) -> None:
        """Call it after each heartbeat. It allows one beat for the reload that comes with a change."""
        keys = self.differing_keys
        self.complaint = ""
        if keys and self._differed:
            self.complaint = f"this node's conf differs from the cluster's in {keys}; correct it and reload"
        self._differed = bool(keys)


def _digests_of(settings: Settings) -> Digests:
    values = {attribute: getattr(settings, attribute) for attribute in _AGREED}
    # Its default depends on exitAtEnd, in which nodes may differ.
    values["max_crawl_delay"] = settings.chosen.get("max_crawl_delay")
    values["block_list"] = None
    if settings.block_list:  # the path may differ between machines, and the content may not
        with contextlib.suppress(OSError), settings.block_list.open("rb") as stream:
            values["block_list"] = hashlib.file_digest(stream, "sha256").hexdigest()
    return {KEYS[attribute].name: _digest(value) for attribute, value in values.items()}


def _digest(value: object) -> str:
    items = value if isinstance(value, list) else [value]
    texts = sorted({json.dumps(item, default=str) for item in items})
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
