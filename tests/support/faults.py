"""Runs larbin on a disk that fails: `python faults.py FAULT ARGUMENTS...`.

none:0    Nothing fails, but checkpoints come often, as they do with each fault.
full:N    No file can grow past N bytes, until a file named `room` exists.
"""

import resource
import signal
import sys
import threading
import time
from pathlib import Path

from larbin_py.cli.main import main
from larbin_py.engine import cron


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
    {"full": fill_disk_at, "none": int}[fault](int(amount))
    main()
