"""What the scripts of rendered pages asked for, and where it is stored. It owns the table `resources`."""

import json
import sqlite3
from typing import NamedTuple

from larbin_py.frontier.captures import Capture
from larbin_py.outcomes import Outcome


class Resource(NamedTuple):
    page: str  # that last asked for it
    time: float
    outcome: Outcome
    status: int  # 0 with no reply
    detail: str
    capture: Capture | None


class Resources:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, url: str) -> Resource | None:
        query = "SELECT page, time, outcome, status, detail, capture FROM resources WHERE url = ?"
        if not (row := self._db.execute(query, (url,)).fetchone()):
            return None
        *fields, capture = row
        return Resource._make([*fields, Capture(*json.loads(capture)) if capture else None])

    def keep(self, url: str, resource: Resource) -> None:
        """A failure does not take the place of a stored reply, which earlier pages need."""
        *fields, capture = resource
        self._db.execute(
            """INSERT INTO resources (url, page, time, outcome, status, detail, capture)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (url) DO UPDATE
            SET (page, time, outcome, status, detail, capture) = (?2, ?3, ?4, ?5, ?6, ?7)
            WHERE ?7 != '' OR capture = ''""",
            (url, *fields, json.dumps(capture) if capture else ""),
        )

    def forget_in(self, file: str) -> None:
        """The file is lost, so what it held is stored again when a page next asks for it."""
        self._db.execute("DELETE FROM resources WHERE instr(capture, ?)", (json.dumps(file),))
