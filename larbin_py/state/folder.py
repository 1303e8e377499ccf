"""The crawl folder: where things are in it, and who may write to it."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path

from larbin_py.errors import LarbinError, UsageError

FORMAT_VERSION = 2
MIRROR_STATE = ".larbin"  # a mirror's crawl folder, inside the copy


class CrawlFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.state = self.path / "state"
        self.database = self.state / "crawl.db"
        self.control_socket = self.state / "control.sock"
        self.token_file = self.state / "token"
        self.turn_log = self.state / "turns"
        self.spool = self.state / "spool"  # bodies on their way in, and files on their way out
        self.log = self.path / "crawl.jsonl"
        self.appended = self.state / "appended"  # tells which lines the journal wrote last
        self.warcs = self.path / "warc"
        self.unplaced = self.path / "unplaced"  # files that could not be given their names
        self.block_list = self.path / "blocklist.txt"
        self._version_file = self.state / "version"
        self._lock: int | None = None

    @classmethod
    def find(cls, named: Path | None) -> CrawlFolder:
        """The existing crawl that a command acts on."""
        choices = [named, named / MIRROR_STATE] if named else [Path(), Path("crawl"), Path(MIRROR_STATE)]
        for folder in map(cls, choices):
            if folder.holds_crawl():
                folder.check_version()
                return folder
        raise LarbinError(f"there is no crawl in {named or '. or ./crawl'}; name its folder with -d")

    @classmethod
    def find_all(cls, named: Path | None) -> list[CrawlFolder]:
        """The same, or the folders of the cluster nodes that `--nodes` put there."""
        if nodes := [
            folder for folder in map(cls, sorted((named or Path()).glob("node-*"))) if folder.holds_crawl()
        ]:
            for folder in nodes:
                folder.check_version()
        return nodes or [cls.find(named)]

    def holds_crawl(self) -> bool:
        return self._version_file.is_file()

    def check_version(self) -> int:
        version = self._version_file.read_text("ascii", "replace").strip()
        if version not in map(str, range(1, FORMAT_VERSION + 1)):
            raise LarbinError(
                f"{self.path} has format version {version[:20]}, but this larbin-py reads up to version "
                f"{FORMAT_VERSION}. Use a newer release. The folder was left untouched."
            )
        return int(version)

    def claim(self) -> None:
        """Create the folder if need be, and lock it against other processes until `release`."""
        if self.holds_crawl():
            self.check_version()
        elif self.state.is_dir() and {file.name for file in self.state.iterdir()} - {"lock", "version.new"}:
            raise UsageError(f"{self.state} exists but is not a crawl's; choose another folder with -d")
        self.path.mkdir(parents=True, exist_ok=True)
        self.state.mkdir(exist_ok=True)
        self.state.chmod(0o700)
        lock = os.open(self.state / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(lock, 20).decode().strip()
            os.close(lock)
            raise LarbinError(
                f"another larbin (process {holder}) is running in {self.path}; "
                "stop it with `larbin stop`, or choose another folder with -d"
            ) from None
        self._lock = lock
        os.pwrite(lock, b"%-10d\n" % os.getpid(), 0)
        # The version goes up before the database does, so that no older release opens a newer one.
        if not self.holds_crawl() or self.check_version() < FORMAT_VERSION:
            draft = self._version_file.with_suffix(".new")
            draft.write_text(f"{FORMAT_VERSION}\n")
            sync(draft)
            draft.replace(self._version_file)
            sync(self.state)
            sync(self.path)
        if not self.spool.is_dir():
            self.spool.mkdir()
            sync(self.state)

    def unplaced_name(self, name: str) -> str:
        """What a file is called in `unplaced`, given its path from the crawl folder."""
        return hashlib.sha1(os.fsencode(name)).hexdigest()

    def empty_spool(self) -> None:
        for file in self.spool.iterdir():
            file.unlink()

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def wait_until_released(self) -> None:
        with (self.state / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free


def index_name(warc: str) -> str:
    return warc.replace(".warc.gz", ".cdxj")


def overwrite(path: Path, data: bytes) -> None:
    """In place, so that a crash leaves the old bytes or the new. They must be few, and of one size."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        os.write(descriptor, data)
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
