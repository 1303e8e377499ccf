"""The seen set, kept in the database as well as in memory."""

import sqlite3
from array import array
from collections.abc import Sequence

from larbin_py.frontier.seen import SeenSet, fingerprints, pack, unpack


class Known:
    def __init__(self, db: sqlite3.Connection, key: bytes) -> None:
        self._db, self._key = db, key
        self.seen = SeenSet()
        self._unsaved = array("q")
        for (packed,) in db.execute("SELECT packed FROM fingerprints"):
            self.seen.load(unpack(packed))

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def missing(self, keys: Sequence[str]) -> list[int]:
        return self.seen.missing(fingerprints(self._key, keys))

    def add(self, keys: Sequence[str]) -> list[int]:
        """Returns the indexes of the keys that were new."""
        prints = fingerprints(self._key, keys)
        new = self.seen.add(prints)
        self._unsaved.extend(prints if len(new) == len(prints) else [prints[index] for index in new])
        return new

    def save(self) -> None:
        if self._unsaved:
            self._db.execute("INSERT INTO fingerprints VALUES (?)", (pack(self._unsaved),))
            self._unsaved = array("q")
