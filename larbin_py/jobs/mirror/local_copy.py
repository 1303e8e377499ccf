"""The files on disk. One gets its name only when it is whole, and replaces only what we wrote."""

import errno
import os
import stat
from collections.abc import Generator
from pathlib import Path

from larbin_py.chores import Work
from larbin_py.frontier.entry import Capture, Entry
from larbin_py.frontier.ledger import Ledger
from larbin_py.net.body import PIECE_SIZE, Body
from larbin_py.net.reply import Reply
from larbin_py.outputs.result import Output, Result, decode_into
from larbin_py.state.folder import MIRROR_STATE, CrawlFolder
from larbin_py.state.journal import Journal
from larbin_py.state.placing import NAME_ERRORS, make_folders, placed_at
from larbin_py.web.dates import http_date
from larbin_py.web.file_names import decoded_path

_PACKED_NAMES = (".gz", ".tgz", ".z", ".svgz", ".br", ".zst", ".taz")


def local_name(path: str) -> str:
    """Where a percent-encoded path goes, under the top of the copy and never into its state."""
    name = decoded_path(path.removesuffix("/").split("/")) if path else ""
    return f"%2E{name[1:]}" if name.partition("/")[0].lower() == MIRROR_STATE else name


class LocalCopy(Output):
    def __init__(self, top: Path, folder: CrawlFolder, journal: Journal, ledger: Ledger) -> None:
        self._top, self._spool, self._journal, self._ledger = top, folder.spool, journal, ledger
        self._top_from_folder = os.path.relpath(top, folder.path)
        self._staged: dict[Result, tuple[Path, str, bool, Capture]] = {}

    def _look(self, name: str) -> os.stat_result | None:
        try:
            found = os.lstat(f"{self._top}/{name}")
            return placed_at(self._top / name).lstat() if stat.S_ISDIR(found.st_mode) else found
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, *NAME_ERRORS):
                raise
            return None

    def make_folder(self, name: str) -> None:
        try:
            make_folders(self._top, name, set())
        except OSError as error:
            if error.errno not in NAME_ERRORS:  # its files will get other names, with a warning
                raise

    def record_of(self, entry: Entry, name: str) -> Capture | None:
        """What we noted about the file, if it is there and as we left it."""
        if (
            (found := self._look(name))
            and stat.S_ISREG(found.st_mode)
            and (record := self._ledger.capture(entry.id))
        ):
            return record if (found.st_size, found.st_mtime) == (record.size, record.time) else None
        return None

    def stage(self, result: Result, reply: Reply, name: str, max_decoded: int, *, leave_body: bool) -> Work:
        """The reply's body becomes the file, with no copy made, unless another output still needs it."""
        body = reply.body
        if reply.content_encoding and not name.lower().endswith(_PACKED_NAMES):  # though we asked for none
            yield from decode_into((body := Body(self._spool)).append, result, reply, max_decoded)
            if not leave_body:
                reply.body.release().unlink()
            if result.outcome != "success":
                body.discard()
                return
        elif leave_body:
            body = Body(self._spool)
            for piece in reply.body.pieces():
                body.append(piece)
                yield
        file = body.release()
        if (modified := http_date(reply.header(b"last-modified"))) is not None:
            os.utime(file, (result.time, modified))
        staged, replace, result.change = file.stat(), False, "new"
        if found := self._look(name):
            comparable = stat.S_ISREG(found.st_mode) and found.st_size == staged.st_size
            same = comparable and (yield from _same_bytes(file, placed_at(self._top / name)))
            result.change = "unchanged" if same else "changed"
            if not (replace := same or bool(self.record_of(result.entry, name))):
                result.detail = "a local file of that name was kept as a numbered backup"
        capture = Capture(
            url=result.entry.target,
            time=staged.st_mtime,
            digest="",
            file=f"{self._top_from_folder}/{name}".encode(errors="replace").decode(),
            offset=0,
            length=0,
            content_type=reply.header(b"content-type"),
            size=staged.st_size,
            etag=reply.header(b"etag"),
            last_modified=reply.header(b"last-modified"),
        )
        self._staged[result] = file, name, replace, capture

    def keep(self, result: Result) -> None:
        if result in self._staged:
            file, name, replace, capture = self._staged.pop(result)
            self._journal.move(file, self._top, name, replace=replace)
            self._ledger.keep(result.entry.id, capture)
            result.file = result.file or capture.file


def _same_bytes(one: Path, other: Path) -> Generator[None, None, bool]:
    try:
        with one.open("rb") as first, other.open("rb") as second:
            while piece := first.read(PIECE_SIZE):
                if piece != second.read(PIECE_SIZE):
                    return False
                yield
    except PermissionError:
        return False
    return True
