"""The rooms that the operator named, in the settings and in files that may change."""

import logging
import stat
from pathlib import Path

from larbin_py.conf.settings import Settings
from larbin_py.errors import UsageError
from larbin_py.rooms.room_files import read_rooms

log = logging.getLogger(__name__)

Stamp = tuple[int, int, int] | None


def _stamp(file: Path) -> Stamp:
    """None for what cannot be read again: a pipe, or a file that is gone."""
    try:
        status = file.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


class NamedRooms:
    def __init__(self, settings: Settings) -> None:
        """Raises UsageError unless the settings name rooms, and no more than they allow."""
        self._read_at = {file: _stamp(file) for file in settings.room_files}
        self._last_seen = dict(self._read_at)
        self._in_files = {file: read_rooms(file) for file in self._read_at}
        count = max(len(self.rooms(settings)), settings.top_rooms)
        if not count:
            raise UsageError("no rooms to collect: give their ids, a file that lists some, or --top N")
        if count > settings.max_rooms:
            raise UsageError(
                f"{count:,} rooms are asked for, but maxRooms is {settings.max_rooms}. The service may "
                f"limit connections; to go ahead, add -s 'maxRooms {count}'"
            )

    def rooms(self, settings: Settings) -> list[int]:
        in_files = (room for file in settings.room_files for room in self._in_files.get(file, ()))
        return list(dict.fromkeys((*settings.room_ids, *in_files)))

    def refresh(self, settings: Settings) -> bool:
        """Read the files that changed before the last call and not since, so none that is half written."""
        changed = False
        for file in settings.room_files:
            before, self._last_seen[file] = self._last_seen.get(file), (stamp := _stamp(file))
            if file not in self._read_at and not stamp:
                self._read_at[file] = None
                log.warning("roomFile: %s is not a file", file)
            elif stamp and stamp == before != self._read_at.get(file):
                self._read_at[file] = stamp
                try:
                    self._in_files[file], changed = read_rooms(file), True
                except UsageError as error:
                    log.warning("%s; its rooms stay as they were", error)
        return changed
