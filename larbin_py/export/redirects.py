"""Which URL leads to which, for the formats whose links must still arrive."""

import sqlite3
from collections.abc import Iterable

from larbin_py.export.rows import REDIRECTED_OR_ALIAS, Source
from larbin_py.web.urls import fold_escapes


def load_redirects(db: sqlite3.Connection, sources: Iterable[Source]) -> None:
    """Make the table `redirects` in a scratch database, with escapes folded.

    The start of a chain leads to its end. The crawl knows a hop within it only by its start.
    """
    db.execute("CREATE TABLE redirects (url TEXT PRIMARY KEY, target TEXT NOT NULL) WITHOUT ROWID")
    for source in sources:
        db.executemany(
            "REPLACE INTO redirects (url, target) VALUES (?, ?)",
            (
                (fold_escapes(row.url), fold_escapes(row.redirect or row.via or ""))
                for row in source.rows(REDIRECTED_OR_ALIAS, frozenset())
            ),
        )
