"""Notices which files of `inputDir` have changed, at a cost that does not grow with their number."""

import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

_STATS_A_LOOK = 1000
_RECENT_FILES = 100
_RELIST_SECONDS = 60  # a network file system may not show a change in the folder's time
_CLOCK_GRAIN = 2  # seconds within which two changes may leave the same time
_PASSING_SUFFIXES = (
    *("~", ".bak", ".orig", ".swp", ".swo", ".lock", ".tmp", ".temp"),
    *(".part", ".partial", ".filepart", ".crdownload", ".download"),
)

Stamp = tuple[int, int, int]


class WatchedFolder:
    """New and replaced files are seen at the next look, and so is a change to one that changed lately.

    The other files are looked at in turn, a bounded number at a time.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = os.path.join(path.absolute(), "")
        self._inodes: dict[str, int] = {}  # of the files at the last listing
        self._stamps: dict[str, Stamp] = {}
        self._round: deque[str] = deque()
        self._recent: deque[str] = deque(maxlen=_RECENT_FILES)
        self._folder_stamp: Stamp | None = None
        self._changed_at = self._listed_at = 0.0

    def look(self) -> tuple[list[str], list[str]]:
        """The paths of the files that may have changed, and of those that are gone. Raises OSError."""
        new, gone = self._list() if self._needs_listing() else ([], [])
        if not self._round:
            self._round.extend(self._inodes)
        due = [self._round.popleft() for _ in range(min(len(self._round), _STATS_A_LOOK))]
        changed = [path for path in dict.fromkeys([*self._recent, *due]) if self._has_changed(path)]
        return list(dict.fromkeys(new + changed)), gone

    def forget(self, path: str) -> None:
        """Have the file reported again, as one that could not be read."""
        self._stamps.pop(path, None)

    def _needs_listing(self) -> bool:
        stamp, now = _stamp(self._prefix), time.monotonic()
        if stamp != self._folder_stamp:
            self._folder_stamp, self._changed_at = stamp, now
        return self._listed_at < self._changed_at + _CLOCK_GRAIN or now - self._listed_at > _RELIST_SECONDS

    def _list(self) -> tuple[list[str], list[str]]:
        inodes = {}
        with os.scandir(self._prefix) as entries:
            for entry in entries:
                name = entry.name
                if not name.startswith((".", "#", "~$")) and not name.lower().endswith(_PASSING_SUFFIXES):
                    with suppress(OSError):  # such as a link to itself
                        if entry.is_file():
                            inodes[entry.path] = entry.inode()
        before, self._inodes, self._listed_at = self._inodes, inodes, time.monotonic()
        gone = list(before.keys() - inodes.keys())
        for path in gone:
            self.forget(path)
        new = sorted(path for path, inode in inodes.items() if before.get(path) != inode)
        self._recent.extend(new)
        return new, gone

    def _has_changed(self, path: str) -> bool:
        if path not in self._inodes:
            return False
        try:
            stamp = _stamp(path)
        except OSError:
            return False  # the next listing will miss it
        before, self._stamps[path] = self._stamps.get(path), stamp
        if before and before != stamp and path not in self._recent:
            self._recent.append(path)
        return before != stamp


def _stamp(path: str) -> Stamp:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns
