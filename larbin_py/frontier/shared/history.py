"""What this node has lately told the server, kept so that it can be told again.

A server that restarts, or a replica that takes its place, may lack the last writes. Each partition holds the
number of the last round that it had from this node, so a loss shows at the next contact.
"""

import json
import sqlite3
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from larbin_py.frontier.shared.server import PARTITIONS, Json
from larbin_py.state.database import Notes

# Twice the time after which a primary gives up on a silent replica (repl-timeout), by default.
KEEP_SECONDS = 120


class Round(NamedTuple):
    number: int
    nonce: int  # the random part of the ids of its entries
    writes: dict[int, Json]  # for each partition, its `offers` and its `done`


class _Kept(NamedTuple):
    row: int
    number: int
    time: float
    parts: bytes


class History:
    """The rounds are rows of the `outbox` table, and are committed with each checkpoint."""

    def __init__(self, db: sqlite3.Connection, notes: Notes) -> None:
        self._db, self._notes = db, notes
        saved = notes.get("cluster_rounds", {})
        #: For each partition, the last round that it is known to have had.
        self.confirmed: list[int] = saved.get("confirmed", [0] * PARTITIONS)
        #: For each partition, the last round that wrote to it and is no longer kept.
        self._forgotten: list[int] = saved.get("forgotten", [0] * PARTITIONS)
        self._last_number: int = saved.get("last", 0)
        self._kept: deque[_Kept] = deque()
        for row, text in db.execute("SELECT rowid, messages FROM outbox ORDER BY rowid"):
            kept = json.loads(text)
            self._kept.append(_Kept(row, kept["number"], kept["time"], bytes(map(int, kept["writes"]))))

    @property
    def next_number(self) -> int:
        return self._last_number + 1

    def confirm(self, part: int, number: int) -> None:
        self.confirmed[part] = number
        self._last_number = max(self._last_number, number)

    def keep(self, sent: Round, now: float) -> None:
        text = json.dumps(sent._asdict() | {"time": now})
        row = self._db.execute("INSERT INTO outbox (messages) VALUES (?)", (text,)).lastrowid
        assert row is not None
        self._kept.append(_Kept(row, sent.number, now, bytes(sent.writes)))

    def reaches_back_to(self, part: int, number: int) -> bool:
        """Whether every write to the partition after that round is still kept."""
        return self._forgotten[part] <= number

    def accept_gap(self, part: int, number: int) -> None:
        self._forgotten[part] = min(self._forgotten[part], number)

    def rounds_after(self, number: int) -> Iterator[Round]:
        for kept in self._kept:
            if kept.number > number:
                (text,) = self._db.execute(
                    "SELECT messages FROM outbox WHERE rowid = ?", (kept.row,)
                ).fetchone()
                saved = json.loads(text)
                writes = {int(part): write for part, write in saved["writes"].items()}
                yield Round(kept.number, saved["nonce"], writes)

    def forget_old(self, now: float) -> None:
        """Call it only when every partition has just shown that it has all its rounds."""
        while self._kept and self._kept[0].time < now - KEEP_SECONDS:
            old = self._kept.popleft()
            self._db.execute("DELETE FROM outbox WHERE rowid = ?", (old.row,))
            for part in old.parts:
                self._forgotten[part] = old.number

    def save(self) -> None:
        rounds = {"confirmed": self.confirmed, "forgotten": self._forgotten, "last": self._last_number}
        self._notes.set("cluster_rounds", rounds)
