"""The files on disk. One gets its name only when it is whole, and replaces only what we wrote."""

import errno
import os
import re
import stat
from collections.abc import Generator
from pathlib import Path

from larbin_py.chores import Work, in_slices
from larbin_py.frontier.captures import Capture, Captures
from larbin_py.frontier.entry import Entry
from larbin_py.net.body import PIECE_SIZE, Body
from larbin_py.outputs.result import Location, Output, Result, StagedFile
from larbin_py.readers.reader import Document
from larbin_py.state.folder import MIRROR_STATE, CrawlFolder
from larbin_py.state.journal import Journal
from larbin_py.state.placing import NAME_ERRORS, make_folders, placed_at
from larbin_py.web.dates import http_date
from larbin_py.web.file_names import decoded_path

_PACKED_NAMES = (".gz", ".tgz", ".z", ".svgz", ".br", ".zst", ".taz")
# Most paths are short, and have nothing to decode or to escape.
_PLAIN_PATH = re.compile(r"(?:\w[\w.-]{0,200}/){0,8}\w[\w.-]{0,200}", re.ASCII)


def local_name(path: str) -> str:
    """Where a percent-encoded path goes, under the top of the copy and never into its state."""
    if _PLAIN_PATH.fullmatch(path):
        return path
    name = decoded_path(path.removesuffix("/").split("/")) if path else ""
    return f"%2E{name[1:]}" if name.partition("/")[0].lower() == MIRROR_STATE else name


def file_name(entry: Entry) -> str:
    leaf = entry.url.partition("?")[0].rpartition("/")[2]
    in_place = entry.via or entry.tag == entry.url.partition("//")[2].partition("?")[0]
    return local_name(entry.tag if in_place else f"{entry.tag}/{leaf}".removeprefix("/"))


class LocalCopy(Output):
    def __init__(
        self, top: Path, folder: CrawlFolder, journal: Journal, captures: Captures, shares_body: bool
    ) -> None:
        """`shares_body` says that another output needs each reply too."""
        self.top, self.shares_body = top, shares_body
        self.folds_case = (folder.path / "STATE").exists()
        self._spool, self._journal, self._captures = folder.spool, journal, captures
        self._top_from_folder = os.path.relpath(top, folder.path)

    def _look(self, name: str) -> os.stat_result | None:
        try:
            found = os.lstat(f"{self.top}/{name}")
            return placed_at(self.top / name).lstat() if stat.S_ISDIR(found.st_mode) else found
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, *NAME_ERRORS):
                raise
            return None

    def make_folder(self, name: str) -> None:
        try:
            make_folders(self.top, name, set())
        except OSError as error:
            if error.errno not in NAME_ERRORS:  # its files will get other names, with a warning
                raise

    def record_of(self, entry: Entry, name: str | None = None) -> Capture | None:
        """What we noted about the file, if it is there and as we left it."""
        if (
            (record := self._captures.get(entry.id))
            and (found := self._look(file_name(entry) if name is None else name))
            and stat.S_ISREG(found.st_mode)
        ):
            return record if (found.st_size, found.st_mtime) == (record.size, record.time) else None
        return None

    def make_ready(self, document: Document, name: str) -> Work:
        """The reply's body becomes the file, with no copy made, unless another output still needs it."""
        reply, body = document.reply, document.reply.body
        if reply.content_encoding and not name.lower().endswith(_PACKED_NAMES):  # though we asked for none
            yield from in_slices((body := Body(self._spool)).append, document.pieces())
            if not self.shares_body:
                reply.body.release().unlink()
            if document.over_limit:
                document.end_as("truncated", "it unpacks to more than maxDecodedSize")
                body.discard()
                return
        elif self.shares_body:
            body = Body(self._spool)
            for piece in reply.body.pieces():
                body.append(piece)
                yield
        file = body.release()
        if (modified := http_date(reply.header(b"last-modified"))) is not None:
            os.utime(file, (document.time, modified))
        staged, replace, document.change = file.stat(), False, "new"
        if found := self._look(name):
            comparable = stat.S_ISREG(found.st_mode) and found.st_size == staged.st_size
            same = comparable and (yield from _same_bytes(file, placed_at(self.top / name)))
            document.change = "unchanged" if same else "changed"
            if not (replace := same or bool(self.record_of(document.entry, name))):
                document.detail = "a local file of that name was kept as a numbered backup"
        capture = Capture(
            url=document.entry.target,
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
        document.staged_file = StagedFile(file, name, replace, capture)

    def keep(self, result: Result, staged: None, location: Location) -> Location | None:
        if not (file := result.staged_file):
            return None
        self._journal.move(file.path, self.top, file.name, replace=file.replace)
        self._captures.keep(result.entry.id, file.capture)
        return Location(file.capture.file)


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
