"""Logins, and the cookies that they earn. It owns the tables `logins` and `signed_in`.

Such a cookie is as good as the password. It stays in the jar, and leaves the request and the reply before any
output sees them.
"""

import re
import sqlite3
from collections.abc import Sequence
from dataclasses import replace

from larbin_py.fetcher.messages import Response
from larbin_py.fetcher.requests import EVERY_SITE, RequestWriter, site_of
from larbin_py.pipeline.cookies import Cookies
from larbin_py.web.urls import redirect_target

_SET_COOKIE = (b"set-cookie", b"set-cookie2")
# With any lines that continue it, and in each spelling that a repaired head may have had.
_COOKIE_HEADER = re.compile(rb"\n[ \t]*(?:set-)?cookie2?[ \t]*:.*(?:\n[ \t].*)*", re.IGNORECASE)


class Credentials:
    def __init__(self, db: sqlite3.Connection, writer: RequestWriter) -> None:
        self._db, self.cookies = db, Cookies(db)
        # The sites that have set a cookie since they got credentials. A session outlives the setting.
        self._signed_in = {site for (site,) in db.execute("SELECT site FROM signed_in")}
        self.give_to(writer)

    def give_to(self, writer: RequestWriter) -> None:
        self._writer = writer
        self.cookies.seed(writer.given_cookies)
        for origin, credentials in self._db.execute("SELECT origin, credentials FROM logins"):
            writer.add_login(origin, credentials)

    def add_login(self, origin: str, credentials: str, *, keep: bool) -> None:
        self._writer.add_login(origin, credentials)
        if keep:
            self._db.execute("REPLACE INTO logins (origin, credentials) VALUES (?, ?)", (origin, credentials))

    def redacted(self, response: Response, url: str, chain: Sequence[str]) -> Response:
        """The whole chain of redirects counts, since single sign-on ends with another site's cookie."""
        with_credentials, reply = self._writer.sites_with_credentials, response.reply
        if not (with_credentials or self._signed_in):
            return response
        urls = [*chain, url, *filter(None, [redirect_target(url, reply.every(b"location"))])]
        sites = {EVERY_SITE, *map(site_of, urls)}
        if sites.isdisjoint(with_credentials) and sites.isdisjoint(self._signed_in):
            return response
        if not reply.headers.keys().isdisjoint(_SET_COOKIE):
            self._signed_in.add(site_of(url))
            self._db.execute("INSERT OR IGNORE INTO signed_in (site) VALUES (?)", (site_of(url),))
            reply.head = _COOKIE_HEADER.sub(b"", reply.head)
            reply.fields = [(name, value) for name, value in reply.fields if name.lower() not in _SET_COOKIE]
            for name in _SET_COOKIE:
                reply.headers.pop(name, None)
        return replace(response, request=_COOKIE_HEADER.sub(b"", response.request))


def forget_logins(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM logins")
