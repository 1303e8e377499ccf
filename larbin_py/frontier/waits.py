"""Makes waits survive a restart. It owns the table `address_waits`.

A checkpoint stores when each page ended, but a kill can come between checkpoints. So a request that
starts a wait is first noted in a plain file, and whatever that file names on recovery is taken to
have been fetched just now. It is never synced: a reboot outlasts most waits.
"""

import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from larbin_py.frontier.sites import Sites
from larbin_py.frontier.workbench import Workbench


class Waits:
    def __init__(self, db: sqlite3.Connection, file: Path) -> None:
        self._db, self._file = db, file
        self._descriptor = os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._noted = True
        self._address_ends: list[tuple[float, str]] = []

    def shift_times(self, shift: float) -> None:
        self._db.execute("UPDATE OR REPLACE address_waits SET last_end = last_end + ?", (shift,))

    def restore(self, sites: Sites, workbench: Workbench, now: float) -> None:
        wait = workbench.pace.address_wait
        for last_end, address in self._db.execute(
            "SELECT last_end, address FROM address_waits WHERE last_end > ?", (now - wait,)
        ):
            workbench.restore_address(address, last_end, wait, now)
        for line in set(self._file.read_text("ascii", "replace").split("\n")[:-1]):
            host, _, address = line.partition(" ")
            if "\0" in line:
                continue  # a power cut can leave a hole
            site = sites.get(host)
            site.last_end = now
            if address:
                workbench.restore_address(address, now, site.address_wait, now)
                self.address_ended(address, now)
            workbench.schedule(site, now)

    def request_starts(self, host: str, address: str) -> None:
        self._noted = True
        os.write(self._descriptor, f"{host} {address}\n".encode())

    def address_ended(self, address: str, now: float) -> None:
        self._address_ends.append((now, address))

    def save(self, older_than: float) -> None:
        if self._address_ends:
            self._db.execute("DELETE FROM address_waits WHERE last_end < ?", (older_than,))
            self._db.executemany(
                "REPLACE INTO address_waits (last_end, address) VALUES (?, ?)", self._address_ends
            )
            self._address_ends.clear()

    def committed(self, in_flight: Iterable[tuple[str, str]]) -> None:
        """Only requests that have yet to end still need their note."""
        if self._noted:
            text = "".join(f"{host} {address}\n" for host, address in in_flight)
            draft = self._file.with_suffix(".new")
            draft.write_text(text)
            draft.replace(self._file)
            stale, self._descriptor = self._descriptor, os.open(self._file, os.O_WRONLY | os.O_APPEND)
            os.close(stale)
            self._noted = bool(text)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1
