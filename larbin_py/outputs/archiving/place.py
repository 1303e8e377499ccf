"""What an archive must be able to do. All of it may block, so none of it runs on the loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

PIECE_SIZE = 8 * 1024 * 1024


class Place(ABC):
    """Its methods raise OSError or ArchiveError."""

    endpoint = ""

    @abstractmethod
    def size(self, name: str) -> int | None:
        """None if there is no such file."""

    @abstractmethod
    def read(self, name: str, offset: int, length: int) -> bytes:
        """Fewer bytes only at the file's end. Raises FileNotFoundError if there is no such file."""

    @abstractmethod
    def add(self, file: Path) -> None:
        """The copy appears whole or not at all, and replaces nothing."""

    def holds(self, file: Path) -> bool:
        """Whether the file of that name has the very same bytes."""
        return self.size(file.name) == file.stat().st_size and all(
            self.read(file.name, number * PIECE_SIZE, len(piece)) == piece
            for number, piece in enumerate(pieces(file))
        )


def pieces(file: Path, size: int = PIECE_SIZE) -> Iterator[bytes]:
    with file.open("rb") as stream:
        while piece := stream.read(size):
            yield piece
