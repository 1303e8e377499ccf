"""What a reader says of single rows. A million more may be like them, so each topic comes up once."""

from collections.abc import Callable


class RowNotes:
    def __init__(self, place: Callable[[], str]) -> None:
        """`place` names the row that is being read."""
        self._place = place
        self._topics: set[str] = set()
        self._notes: list[str] = []

    def add(self, topic: str, note: str) -> None:
        if topic not in self._topics:
            self._topics.add(topic)
            self._notes.append(note)

    def bad_option(self, name: str, reason: ValueError) -> None:
        self.add(name, f"{self._place()}: {reason}; this URL and any like it are taken without their {name}")

    def take(self) -> list[str]:
        notes, self._notes = self._notes, []
        return notes
