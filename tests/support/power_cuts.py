"""Shows what a power cut would leave of a crawl, at every step.

python power_cuts.py record IMAGES SYNC_EACH_UP_TO
    Runs the daemon in this folder. Around each sync and each commit, it copies what could be on the disk
    to a new folder in IMAGES: with or without the bytes that were never synced, and likewise the names.
python power_cuts.py recover IMAGES
    Runs the daemon to its end in each of those folders.
"""

import functools
import gc
import os
import sqlite3
import sys
from pathlib import Path

import larbin_py.cli.running  # noqa: F401 (imported once, for all the forks)
from larbin_py.cli.main import main
from larbin_py.engine import cron
from larbin_py.outputs import warc
from larbin_py.state import journal

SYNCHRONOUS_FULL = 2


class Disk:
    """A name is safe once the folder that holds it is synced. A rename happens whole or not at all."""

    def __init__(self, images):
        self._images, self._known_images = images, set()
        self._descriptors = {}  # They keep each inode readable, and its number from being used again.
        self._synced_bytes, self._synced_paths = {}, {}
        self.sync_all()

    def _paths(self):
        """By inode. SQLite syncs its own files, so they are copied as they are."""
        paths = {
            path.stat().st_ino: path
            for path in Path().rglob("*")
            if not path.is_socket() and not path.name.startswith("crawl.db")
        }
        for inode in paths.keys() - self._descriptors.keys():
            self._descriptors[inode] = None if paths[inode].is_dir() else os.open(paths[inode], os.O_RDONLY)
        return paths

    def _bytes(self, inode):
        descriptor = self._descriptors[inode]
        return descriptor and os.pread(descriptor, os.fstat(descriptor).st_size, 0)

    def sync(self, inode):
        paths = self._paths()
        path = paths.get(inode, Path())
        if not path.is_dir():
            self._synced_bytes[inode] = self._bytes(inode)
            return
        self._synced_paths = {
            **{
                inode: old
                for inode, old in self._synced_paths.items()
                if old.parent != path or inode in paths
            },
            **{inode: new for inode, new in paths.items() if new.parent == path},
        }

    def sync_all(self):
        self._synced_paths = self._paths()
        self._synced_bytes = {inode: self._bytes(inode) for inode in self._synced_paths}

    def record(self):
        database = {
            path: path.read_bytes() for path in Path("state").glob("crawl.db*") if "shm" not in path.name
        }
        now, synced = self._paths(), self._synced_paths
        # Which names are left, and which unsynced bytes: of all files, of none, or of those in state/ alone.
        for paths, keeps_bytes in (
            (now, "*"),
            (now, "none"),
            (now, "state/*"),
            (synced, "*"),
            (synced, "none"),
        ):
            folders = {Path(), *(path for inode, path in paths.items() if not self._descriptors[inode])}
            files = database | {
                path: self._bytes(inode) if path.match(keeps_bytes) else self._synced_bytes.get(inode, b"")
                for inode, path in paths.items()
                if self._descriptors[inode]
            }
            self._save({path: data for path, data in files.items() if folders.issuperset(path.parents)})

    def _save(self, files):
        # Recovery makes nothing of these two, so they need not make an image differ.
        key = hash(frozenset(item for item in files.items() if item[0].name not in ("lock", "turns")))
        if key not in self._known_images:
            self._known_images.add(key)
            for path, data in files.items():
                copy = self._images / f"{len(self._known_images):03}" / path
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(data)


def record(images, sync_each_up_to):
    disk = Disk(images)

    def step(action):
        disk.record()
        action()
        disk.record()

    class Connection(sqlite3.Connection):
        def commit(self):
            assert self.execute("PRAGMA synchronous").fetchone() == (SYNCHRONOUS_FULL,)
            step(super().commit)

    connect = sqlite3.connect
    sqlite3.connect = lambda name, **options: connect(name, **options, factory=Connection)
    os.fsync = lambda descriptor: step(lambda: disk.sync(os.fstat(descriptor).st_ino))
    journal._sync_file_system = lambda folder: step(disk.sync_all)
    journal.SYNC_EACH_UP_TO = int(sync_each_up_to)
    cron.CHECKPOINT_SECONDS = 0
    main()


class NeverSyncing(sqlite3.Connection):
    def executescript(self, script):
        return super().executescript(script.replace("synchronous = FULL", "synchronous = OFF"))


def recover(images):
    os.fsync = lambda descriptor: None
    sqlite3.connect = functools.partial(sqlite3.connect, factory=NeverSyncing)
    gc.freeze()  # A collection would make each fork copy the whole heap.
    for image in sorted(images.iterdir()):
        if not os.fork():
            os.chdir(image)
            try:
                main()
            except SystemExit as end:
                os._exit(end.code or 0)  # Taking the interpreter down costs more than the crawl.
        if os.wait()[1]:
            sys.exit(f"the crawl in {image} failed")


if __name__ == "__main__":
    action, images, *options = sys.argv[1:]
    sys.argv[1:] = ["run"]
    warc.OWN_FILE_SIZE = 10_000
    {"record": record, "recover": recover}[action](Path(images), *options)
