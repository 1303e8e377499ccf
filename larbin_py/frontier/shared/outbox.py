"""What the server has yet to be told. It is committed with each checkpoint, so a crash loses none of it."""

from collections.abc import Collection
from typing import NamedTuple

from larbin_py.frontier.shared.claims import Claim, Claims
from larbin_py.frontier.shared.server import Json
from larbin_py.state.database import Notes


class Offer(NamedTuple):
    fingerprint: str  # "" queues the entry even if its URL is known
    stream: str  # "u" for urgent, or "q"
    entry: str


class Outbox:
    """A receipt, which is an entry's claim, has the server remove the entry.

    It goes only after the entry's page is committed and its links are accepted.
    """

    def __init__(self, claims: Claims, notes: Notes) -> None:
        self._claims, self._notes = claims, notes
        offers, receipts = notes.get("cluster_unsent", ([], []))
        self.offers: dict[int, list[Offer]] = {part: list(map(Offer._make, rows)) for part, rows in offers}
        self.ended: list[int] = []  # the ids of entries whose ending is not committed yet
        self._committing: list[Claim] = []
        self._committed = list(map(Claim._make, receipts))  # their links may not have gone yet
        self._ready: list[Claim] = []  # free to go

    def __bool__(self) -> bool:
        return bool(self.offers or self.ended or self._committing or self._committed or self._ready)

    @property
    def owes_receipts(self) -> bool:
        return bool(self._committed or self._ready)

    def save(self) -> None:
        if self.ended:
            self._committing += self._claims.of(self.ended)
            self.ended = []
        receipts = self._committing + self._committed + self._ready
        self._notes.set("cluster_unsent", [list(self.offers.items()), receipts])

    def committed(self) -> None:
        self._committed += self._committing
        self._committing = []

    def writes(self) -> dict[int, Json]:
        """The `offers` and the `done` for each partition that has any."""
        writes: dict[int, Json] = {
            part: {"offers": offers, "done": []} for part, offers in self.offers.items()
        }
        for receipt in self._ready:
            writes.setdefault(receipt.part, {"offers": [], "done": []})["done"].append(receipt.message)
        return writes

    def sent(self, parts: Collection[int]) -> None:
        """These partitions took all their writes."""
        if gone := [receipt.id for receipt in self._ready if receipt.part in parts]:
            self._claims.drop(gone)
        self._ready = [receipt for receipt in self._ready if receipt.part not in parts]
        self.offers = {part: offers for part, offers in self.offers.items() if part not in parts}
        if not self.offers:
            self._ready += self._committed
            self._committed = []
