"""An archive in a folder, which is usually on another disk."""

import os
import shutil
from pathlib import Path

from larbin_py.outputs.archiving.place import Place
from larbin_py.outputs.archiving.receipts import ArchiveError
from larbin_py.state.folder import sync


class Folder(Place):
    def __init__(self, path: Path) -> None:
        self._path = path

    def size(self, name: str) -> int | None:
        try:
            return (self._path / name).stat().st_size
        except FileNotFoundError:
            return None

    def read(self, name: str, offset: int, length: int) -> bytes:
        with (self._path / name).open("rb") as stream:
            stream.seek(offset)
            return stream.read(length)

    def add(self, file: Path) -> None:
        draft, copy = self._path / f".{file.name}.part", self._path / file.name
        try:
            shutil.copyfile(file, draft)
            sync(draft)
            if not os.path.lexists(copy):  # A hard link would check this too, but many mounts have none.
                draft.rename(copy)
        finally:
            draft.unlink(missing_ok=True)

    def holds(self, file: Path) -> bool:
        if file.resolve().parent == (copy := self._path / file.name).resolve().parent:
            raise ArchiveError("it is the crawl's own warc folder, or links to it")
        with copy.open("rb") as stream:
            os.fsync(stream.fileno())
            if hasattr(os, "posix_fadvise"):  # so that the disk is asked, and not the cache
                os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        sync(self._path)
        return super().holds(file)
