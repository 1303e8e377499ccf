"""The seen set, kept in the database as well as in memory. It owns the table `fingerprints`."""

import sqlite3
from array import array

from larbin_py.frontier.seen import Fingerprints, SeenSet, pack, unpack


class Known:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.seen = SeenSet()
        self._unsaved = array("q")
        for (packed,) in db.execute("SELECT packed FROM fingerprints"):
            self.seen.load(unpack(packed))

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def add(self, prints: Fingerprints) -> list[int]:
        """Returns the indexes of those that were new."""
        new = self.seen.add(prints)
        self._unsaved.extend(prints if len(new) == len(prints) else [prints[index] for index in new])
        return new

    def save(self) -> None:
        if self._unsaved:
            self._db.execute("INSERT INTO fingerprints (packed) VALUES (?)", (pack(self._unsaved),))
            self._unsaved = array("q")


def forget_known(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM fingerprints")
