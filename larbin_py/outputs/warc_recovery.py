"""Finishes the WARC files that an earlier run left open.

What a crash left past the last commit is cut off, so that each page is stored once. But the database may
be an old copy, or a new one that took the place of a ruined one. So each commit is also marked beside the
files, and a whole record is cut off only if that mark agrees with the database.
"""

import contextlib
import fcntl
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from larbin_py.outputs.archiving.receipts import Receipts
from larbin_py.outputs.cdxj import Indexer
from larbin_py.outputs.warc_members import DamagedMember, members
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder, overwrite, sync
from larbin_py.state.journal import Journal

log = logging.getLogger(__name__)
#: The note that lists files whose pages must be fetched again.
LOST_FILES = "lost_files"
_LOG_TAIL_SIZE = 1_000_000


class Position(NamedTuple):
    """How far a run's series of files has been written."""

    series: str
    serial: int
    size: int

    @property
    def name(self) -> str:
        return f"{self.series}-{self.serial:05}.warc.gz"

    @property
    def mark(self) -> bytes:
        """It has one width, so a later mark sorts after an earlier one, and covers it when written."""
        return b"%012d %020d\n" % (self.serial, self.size)


def mark_file(folder: CrawlFolder, series: str) -> Path:
    """Not in state/, since all of that may be put back from a copy."""
    return folder.warcs / f".{series}.committed"


def recover_warcs(folder: CrawlFolder, notes: Notes, journal: Journal, indexer: Indexer) -> None:
    """Each file gets its final name and its index at a later checkpoint."""
    committed = _committed(notes)
    if _is_lost(folder, committed, indexer):
        log.warning(
            "%s was removed or cut while it was open; its pages will be fetched again", committed.name
        )
        notes.set(LOST_FILES, [*notes.get(LOST_FILES, []), f"{folder.warcs.name}/{committed.name}"])
        indexer.forget(committed.name)
        trusted = False
    else:
        mark = mark_file(folder, committed.series)
        if not mark.exists() and not journal.met_rotation and _log_ends_within(folder, committed):
            overwrite(mark, committed.mark)  # Earlier releases left no mark.
        trusted = cut_back(folder, notes)
    for file in _left_open(folder):
        name = file.name.removesuffix(".open")
        if (trusted and name == committed.name) or _keep_whole_records(file, indexer.noted_up_to(name)):
            journal.move(file, folder.warcs, name)
            indexer.expect(name)
        series, _, _ = name.rpartition("-")
        mark_file(folder, series).unlink(missing_ok=True)
    mark_file(folder, committed.series).unlink(missing_ok=True)
    # An old or new database does not know the files of later runs. Their names start with the time.
    began, _, _ = committed.series.rpartition("-")
    for file in folder.warcs.glob("larbin-*.warc.gz"):
        if file.name > began and not indexer.has_index(file.name):
            indexer.expect(file.name)
    indexer.finish_all()
    notes.set("warc", None)


def cut_back(folder: CrawlFolder, notes: Notes) -> bool:
    """Drop what was written after the last commit. Returns False if there may have been a later one."""
    committed = _committed(notes)
    try:
        mark = mark_file(folder, committed.series).read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return False
    if len(mark) != len(committed.mark) or mark > committed.mark:
        return False
    for file in folder.warcs.glob(f"{committed.series}-*.open"):
        name = file.name.removesuffix(".open")
        if name > committed.name or (name == committed.name and not committed.size):
            file.unlink()
        elif name == committed.name and file.stat().st_size > committed.size:
            os.truncate(file, committed.size)
            sync(file)
    sync(folder.warcs)  # The cuts must outlast the mark, which is about to be removed.
    return True


def _committed(notes: Notes) -> Position:
    return Position(*notes.get("warc") or ("", 0, 0))


def _log_ends_within(folder: CrawlFolder, committed: Position) -> bool:
    """Whether files of the series are open, and the last record that crawl.jsonl names is a committed one."""
    if not any(folder.warcs.glob(f"{committed.series}-*.open")) or not folder.log.is_file():
        return False
    with folder.log.open("rb") as stream:
        stream.seek(max(0, folder.log.stat().st_size - _LOG_TAIL_SIZE))
        tail = stream.read().decode(errors="replace")
    places = re.findall(rf'"file":"warc/{committed.series}-(\d+)\.warc\.gz","offset":(\d+)', tail)
    logged = [Position(committed.series, int(serial), int(offset)) for serial, offset in places]
    return bool(logged) and max(logged) < committed


def _is_lost(folder: CrawlFolder, committed: Position, indexer: Indexer) -> bool:
    """Whether the file that was open no longer holds what was committed."""
    if not committed.size:
        return False
    for file in (folder.warcs / f"{committed.name}.open", folder.warcs / committed.name):
        # The committed part ends with the first request after the last reply that was noted.
        with contextlib.suppress(FileNotFoundError, DamagedMember, StopIteration):
            after = members(file, indexer.noted_up_to(committed.name))
            request = next(each for each in after if each.fields().get("WARC-Type") != "conversion")
            return request.end != committed.size
    return not Receipts(folder.warcs).has(committed.name)  # An old database takes it for open.


def _left_open(folder: CrawlFolder) -> Iterator[Path]:
    for file in sorted(folder.warcs.glob("larbin-*.warc.gz.open")):
        # One that is locked belongs to another crawl, whose warc/ is a link to the same place.
        with contextlib.suppress(BlockingIOError, FileNotFoundError), file.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield file


def _keep_whole_records(file: Path, end: int) -> bool:
    """Cut off only a last record that was half written; all is sound up to `end`. Returns if any is left."""
    try:
        for member in members(file, end):
            end = member.end
    except DamagedMember as error:
        log.warning("%s; it is kept as it is", error)
        return True
    if not end:
        file.unlink()
        return False
    if end < file.stat().st_size:
        os.truncate(file, end)
    log.warning("%s holds records that the database may not know; they are kept", file.stem)
    return True
