"""Which message on the server each of this node's entries is a copy of. It owns the table `claims`."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple


class Claim(NamedTuple):
    id: int  # of the entry
    part: int
    message: str


class Claims:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, claims: Sequence[Claim]) -> None:
        self._db.executemany("INSERT INTO claims (id, part, message) VALUES (?, ?, ?)", claims)

    def drop(self, ids: Sequence[int]) -> None:
        """The messages are gone from the server, or the copies no longer count."""
        self._db.executemany("DELETE FROM claims WHERE id = ?", zip(ids))

    def of(self, ids: Sequence[int]) -> list[Claim]:
        query = "SELECT id, part, message FROM claims WHERE id IN (SELECT value FROM json_each(?))"
        return list(map(Claim._make, self._db.execute(query, (json.dumps(ids),))))

    def ids_of(self, part: int, message: str) -> list[int]:
        query = "SELECT id FROM claims WHERE part = ? AND message = ?"
        return [id for (id,) in self._db.execute(query, (part, message))]
