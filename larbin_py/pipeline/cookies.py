"""Cookies on their way out, on their way in, and along a redirect. It owns the table `cookies`.

A host has a jar for its own cookies, and shares another with its whole site for those with a Domain.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from larbin_py.fetcher.messages import Field
from larbin_py.frontier.tickets import PageTicket, Ticket
from larbin_py.net.reply import Reply
from larbin_py.web.cookies import Cookie, Jar, cookies_set_by, jar_name
from larbin_py.web.urls import host_of


class Cookies:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._any = bool(db.execute("SELECT 1 FROM cookies LIMIT 1").fetchone())
        self._unseeded: dict[str, list[Cookie]] = {}

    def seed(self, jars: Mapping[str, list[Cookie]]) -> None:
        """Each is filled when it is first needed, so the rest of a browser's cookies are never stored."""
        self._unseeded = dict(jars)
        self._any |= bool(jars)

    def fields(self, ticket: Ticket, now: float) -> list[Field]:
        if isinstance(ticket, PageTicket) and ticket.entry.cookies:
            self._adopt(ticket.site.host, map(Cookie._make, ticket.entry.cookies), now)
            ticket.entry.cookies = ()
        header = self._any and self._all_of(ticket.site.host, now).header_for(ticket.url, now)
        return [(b"Cookie", header)] if header else []

    def receive(self, ticket: Ticket, reply: Reply, now: float) -> None:
        cookies = cookies_set_by(ticket.url, reply.every(b"set-cookie"), now)
        if self._adopt(ticket.site.host, cookies, now) and isinstance(ticket, PageTicket):
            ticket.entry.cookies_changed = True

    def for_scripts(self, url: str, now: float) -> list[str]:
        """Each "name=value" that `document.cookie` may show."""
        if not self._any:
            return []
        jar = Jar(cookie for cookie in self._all_of(host_of(url), now).cookies if cookie.for_scripts)
        return list(filter(None, jar.header_for(url, now).decode("latin-1").split("; ")))

    def receive_from_script(self, url: str, pairs: Sequence[str], now: float) -> bool:
        """The browser does not tell their attributes, so each keeps those of the cookie that it replaces.

        No HttpOnly cookie is replaced. Returns whether anything that is sent changed.
        """
        known = {cookie.name: cookie for cookie in self._all_of(host_of(url), now).cookies}
        given = cookies_set_by(url, [f"{pair}; Path=/".encode(errors="replace") for pair in pairs], now)
        cookies = [known.get(cookie.name, cookie)._replace(value=cookie.value) for cookie in given]
        return self._adopt(host_of(url), [cookie for cookie in cookies if cookie.for_scripts], now)

    def take_along(self, ticket: PageTicket, target: str, now: float) -> None:
        """In a cluster, the target's host may be another node's, which has other jars."""
        if self._any and host_of(target) != ticket.site.host:
            ticket.entry.cookies = self._all_of(ticket.site.host, now).shared_with(host_of(target))

    def _all_of(self, host: str, now: float) -> Jar:
        own, shared = self._jar(host, now), self._jar(jar_name(host, shared=True), now)
        # In format version 1, a host's own jar held both kinds.
        if misplaced := [cookie for cookie in own.cookies if cookie.domain]:
            self._write(host, [cookie for cookie in own.cookies if not cookie.domain])
            self._adopt(host, misplaced, now)
            return self._all_of(host, now)
        own.cookies += shared.cookies
        return own

    def _adopt(self, host: str, cookies: Iterable[Cookie], now: float) -> bool:
        """Returns whether anything that is sent changed."""
        by_jar: dict[str, list[Cookie]] = {}
        for cookie in cookies:
            by_jar.setdefault(jar_name(host, shared=bool(cookie.domain)), []).append(cookie)
        changed = False
        for name, new in by_jar.items():
            jar = self._jar(name, now)
            before = jar.cookies
            changed |= jar.adopt(new, now)
            if jar.cookies != before:
                self._write(name, jar.cookies)
        return changed

    def _jar(self, name: str, now: float) -> Jar:
        jar = Jar(self._read(name))
        # The site may since have renewed the file's cookies, so they count again only if the file changes.
        if (given := self._unseeded.pop(name, None)) and Jar(self._read(f"file:{name}")).cookies != given:
            jar.adopt(given, now)
            self._write(name, jar.cookies)
            self._write(f"file:{name}", given)
        return jar

    def _read(self, name: str) -> Sequence[Any]:
        row = self._db.execute("SELECT jar FROM cookies WHERE host = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else ()

    def _write(self, name: str, cookies: list[Cookie]) -> None:
        self._db.execute("REPLACE INTO cookies (host, jar) VALUES (?, ?)", (name, json.dumps(cookies)))
        self._any = True


def forget_cookies(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM cookies")
