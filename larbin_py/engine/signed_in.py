"""Keeps the cookies of sites that were given credentials out of all that is stored or shown.

Such a cookie is as good as the password. It stays in the jar, and leaves the request and the reply before any
output sees them.
"""

import re
import sqlite3
from collections.abc import Collection, Iterable

from larbin_py.net.reply import Reply
from larbin_py.web.domains import registrable_domain
from larbin_py.web.urls import host_of

EVERY_SITE = "*"
SET_COOKIE = (b"set-cookie", b"set-cookie2")
_NOTE = "signed_in "
# With any lines that continue it, and in each spelling that a repaired head may have had.
_COOKIE_HEADER = re.compile(rb"\n[ \t]*(?:set-)?cookie2?[ \t]*:.*(?:\n[ \t].*)*", re.IGNORECASE)
_NOT_CREDENTIALS = re.compile(r"accept(-.*)?|user-agent|from|referer|cache-control|dnt", re.IGNORECASE)


def is_credential(header_name: str) -> bool:
    """A site may take its key in a header of any name."""
    return not _NOT_CREDENTIALS.fullmatch(header_name)


def site_of(url: str) -> str:
    """The widest domain that a cookie from the URL could name."""
    return registrable_domain(host_of(url))


class SignedIn:
    """The sites that have set a cookie since they got credentials. A session outlives the setting."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        notes = db.execute("SELECT name FROM notes WHERE name GLOB ?", (f"{_NOTE}*",))
        self.sites = {name.removeprefix(_NOTE) for (name,) in notes}

    def covers(self, urls: Iterable[str], with_credentials: Collection[str]) -> bool:
        """`urls` is a whole chain of redirects, since single sign-on ends with another site's cookie."""
        return EVERY_SITE in with_credentials or any(
            site in with_credentials or site in self.sites for site in map(site_of, urls)
        )

    def remember(self, url: str) -> None:
        """It is written each time, so that it is committed with the cookie even after a rollback."""
        self.sites.add(site := site_of(url))
        self._db.execute("INSERT OR IGNORE INTO notes (name, value) VALUES (?, 'true')", (_NOTE + site,))


def without_cookies(head: bytes) -> bytes:
    return _COOKIE_HEADER.sub(b"", head)


def strip_cookies(reply: Reply) -> None:
    reply.head = without_cookies(reply.head)
    reply.fields = [(name, value) for name, value in reply.fields if name.lower() not in SET_COOKIE]
    for name in SET_COOKIE:
        reply.headers.pop(name, None)
