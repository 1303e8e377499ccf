"""What the server has yet to be told. It is committed with each checkpoint, so a crash loses none of it."""

import json
import sqlite3

Offer = tuple[str, str, str]  # fingerprint, stream, entry
Receipt = tuple[int, int, str]  # the id of an entry that is done, its partition and its message


class Outbox:
    """An entry is removed from the server only after its page is committed and its links are accepted."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        row = db.execute("SELECT messages FROM outbox").fetchone()
        offers, receipts = json.loads(row[0]) if row else ([], [])
        self._saved = bool(row)
        self.offers: dict[int, list[Offer]] = dict(offers)
        self.ended: list[int] = []  # not committed yet
        self._committing: list[Receipt] = []
        self._committed: list[Receipt] = receipts  # but their links may not have gone yet
        self.receipts: list[Receipt] = []  # free to go

    def __bool__(self) -> bool:
        return bool(self.offers or self.ended or self._committing or self._committed or self.receipts)

    @property
    def owes_receipts(self) -> bool:
        return bool(self._committed or self.receipts)

    def save(self) -> None:
        query = "SELECT id, part, message FROM claims WHERE id IN (SELECT value FROM json_each(?))"
        self._committing += (
            self._db.execute(query, (json.dumps(self.ended),)).fetchall() if self.ended else []
        )
        self.ended = []
        if self._saved:
            self._db.execute("DELETE FROM outbox")
        self._saved = bool(self)
        if self._saved:
            receipts = self._committing + self._committed + self.receipts
            self._db.execute(
                "INSERT INTO outbox VALUES (?)", (json.dumps([list(self.offers.items()), receipts]),)
            )

    def committed(self) -> None:
        self._committed += self._committing
        self._committing = []

    def sent(self) -> None:
        """The server took every offer and every receipt."""
        if self.receipts:
            self._db.executemany(
                "UPDATE claims SET message = NULL WHERE id = ?", [receipt[:1] for receipt in self.receipts]
            )
        self.offers, self.receipts, self._committed = {}, self._committed, []
