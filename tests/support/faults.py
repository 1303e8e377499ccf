"""Runs larbin on a disk that fails: `python faults.py FAULT ARGUMENTS...`.

cut:N     At the Nth step that touches durability, the power goes: bytes and names that were never
          synced are lost, and the process ends. SQLite syncs each commit itself, so its files stay.
full:N    No file can grow past N bytes, until a file named `room` exists.
"""

import os
import resource
import signal
import sqlite3
import sys
import threading
import time
from pathlib import Path

from larbin_py.cli.main import main
from larbin_py.engine import cron


def files():
    return [path for path in Path().rglob("*") if path.is_file() and "crawl.db" not in path.name and path.parent.name != "state" and path.suffix not in (".txt", ".conf")]  # fmt: skip


def cut_power_at(last_step):
    synced = {path.stat().st_ino: path.stat().st_size for path in files()}
    steps = iter(range(last_step))

    def step():
        if next(steps, None) is None:
            for path in files():
                os.truncate(path, min(synced.get(path.stat().st_ino, 0), path.stat().st_size))
            os._exit(99)

    def fsync(descriptor):
        step()
        synced[os.fstat(descriptor).st_ino] = os.fstat(descriptor).st_size
        step()

    class Connection(sqlite3.Connection):
        def commit(self):
            step()
            super().commit()
            step()

    connect = sqlite3.connect
    sqlite3.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Connection)
    os.fsync = fsync
    from larbin_py.state import journal

    journal.SYNC_EACH_UP_TO = 10**9


def fill_disk_at(size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))

    def make_room():
        while not Path("room").exists():
            time.sleep(0.05)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))

    threading.Thread(target=make_room, daemon=True).start()


if __name__ == "__main__":
    fault, _, amount = sys.argv.pop(1).partition(":")
    cron.CHECKPOINT_SECONDS = 0.03
    {"cut": cut_power_at, "full": fill_disk_at, "none": int}[fault](int(amount))
    main()
