"""Where each archived WARC file went.

A receipt is durable before its file is removed, so whoever looks for the file first and the receipt second
finds one of them. Receipts are not in state/, since all of that may be put back from a copy.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

from larbin_py.errors import LarbinError
from larbin_py.state.folder import sync


class ArchiveError(LarbinError):
    """The archive cannot be used for now. The message holds no credentials."""


class Receipt(NamedTuple):
    archive: str  # the value of archiveTo at the time
    endpoint: str  # of an S3 server other than Amazon's
    size: int


class Receipts:
    def __init__(self, warcs: Path) -> None:
        self._folder = warcs / "archived"

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def names(self) -> list[str]:
        return [path.stem for path in self._folder.glob("*.json")]

    def get(self, name: str) -> Receipt:
        try:
            match json.loads((path := self._path(name)).read_bytes()):
                case {"version": 1, "archive": str(archive), "endpoint": str(endpoint), "size": int(size)}:
                    return Receipt(archive, endpoint, size)
        except ValueError:
            pass
        raise ArchiveError(f"{path} is damaged, or from a newer release")

    def place_of(self, file: str) -> str:
        """Of a file named from the crawl folder: its place in the archive, or else that name."""
        name = file.removeprefix("warc/")
        return f"{self.get(name).archive}/{name}" if name != file and self.has(name) else file

    def keep(self, name: str, receipt: Receipt) -> None:
        self._folder.mkdir(exist_ok=True)
        draft = self._path(name).with_suffix(".new")
        draft.write_text(json.dumps({"version": 1, **receipt._asdict()}) + "\n")
        sync(draft)
        os.replace(draft, self._path(name))
        sync(self._folder)
        sync(self._folder.parent)
