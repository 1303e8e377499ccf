"""Pages as plain files: Larbin's save/, mirror and specific/ layouts, and a tree under files/.

A file is written in the spool and gets its name from the journal, so it appears once, whole, and only
for a page that is committed.
"""

import contextlib
import itertools
import os
import re
from pathlib import Path

from larbin_py.chores import in_slices
from larbin_py.conf.settings import Settings
from larbin_py.net.body import Body
from larbin_py.net.codings import DecodedTooBig
from larbin_py.net.reply import Reply
from larbin_py.outputs.result import Location, Output, Result, Staging
from larbin_py.state.database import Notes
from larbin_py.state.folder import CrawlFolder
from larbin_py.state.journal import Journal
from larbin_py.web.file_names import safe_path, tree_path, with_suffix
from larbin_py.web.urls import host_of

FILES_PER_FOLDER = 2000
MIRROR_FOLDERS = 1000
_PRINTABLE_ESCAPE = re.compile(rb"%(2[1-9A-Ea-e]|[3-6][0-9A-Fa-f]|7[0-9A-Ea-e])")


class FileOutput(Output):
    def __init__(self, folder: CrawlFolder, notes: Notes, journal: Journal, top: str) -> None:
        self._notes, self._journal = notes, journal
        self._spool, self._top, self._root = folder.spool, top, folder.path / top

    def takes(self, result: Result) -> bool:
        return result.has_content

    def name_for(self, result: Result) -> str:
        raise NotImplementedError

    def stage(self, result: Result, reply: Reply) -> Staging | None:
        return self._unpack(result, reply) if self.takes(result) else None

    def _unpack(self, result: Result, reply: Reply) -> Staging:
        content = Body(self._spool)
        pieces = [result.rendered.html] if result.rendered else reply.decoded(self.settings.max_decoded_size)
        with contextlib.suppress(DecodedTooBig):  # The result says so.
            yield from in_slices(content.append, pieces)
        return content.release()

    def keep(self, result: Result, staged: Path | None, location: Location) -> Location | None:
        if not staged:
            return None
        name = self.name_for(result)
        self._journal.move(staged, self._root, name)
        return Location(f"{self._top}/{name}")


class NumberedOutput(FileOutput):
    """save/d00000/f00000 and on, with an index in each folder."""

    def __init__(self, folder: CrawlFolder, notes: Notes, journal: Journal, top: str) -> None:
        super().__init__(folder, notes, journal, top)
        used = [int(path.name[1:]) for path in self._root.glob("d*") if re.fullmatch(r"d[0-9]+", path.name)]
        self._next: int = notes.get(top, 0)
        if used and (not self._next or max(used) > (self._next - 1) // FILES_PER_FOLDER):
            self._next = (max(used) + 1) * FILES_PER_FOLDER  # past what another crawl left
        elif used:  # a database that is an old copy has not counted the latest files
            names = (path.name for path in (self._root / f"d{max(used):05}").glob("f*"))
            numbers = [int(found[1]) for name in names if (found := re.match(r"f([0-9]{5})", name))]
            self._next = max(self._next, max(used) * FILES_PER_FOLDER + max(numbers, default=-1) + 1)

    def name_for(self, result: Result) -> str:
        folder, number = divmod(self._next, FILES_PER_FOLDER)
        self._next += 1
        index = self._journal.lines_for(f"{self._top}/d{folder:05}/index")
        index.append(f"{number:4} {self.label(result)}{result.entry.target}\n")
        return f"d{folder:05}/f{number:05}{self.extension(result)}"

    def label(self, result: Result) -> str:
        tag = result.entry.tag
        return f"({tag if tag.isdigit() else 0}) " if self.settings.url_tags else ""

    def extension(self, result: Result) -> str:
        return ""

    def sync(self) -> None:
        self._notes.set(self._top, self._next)


class SpecificOutput(NumberedOutput):
    def takes(self, result: Result) -> bool:
        return result.has_content and bool(self.extension(result))

    def label(self, result: Result) -> str:
        return " "

    def extension(self, result: Result) -> str:
        return specific_extension(self.settings, result.reply.media_type) if result.reply else ""


def specific_extension(settings: Settings, media_type: str) -> str:
    return next(
        (extension for prefix, extension in settings.specific_set if media_type.startswith(prefix)), ""
    )


class TreeOutput(FileOutput):
    """files/host/path"""

    def __init__(self, folder: CrawlFolder, notes: Notes, journal: Journal, top: str) -> None:
        super().__init__(folder, notes, journal, top)
        self._promised: set[str] = set()

    def path_for(self, url: str) -> str:
        return tree_path(url)

    def name_for(self, result: Result) -> str:
        name = path = self.path_for(result.entry.target)
        for count in itertools.count(1):
            if name not in self._promised and not os.path.isfile(self._root / name):
                break
            name = with_suffix(path, f".{count}")
        self._promised.add(name)
        return name

    def sync(self) -> None:
        self._promised.clear()


class MirrorLayoutOutput(TreeOutput):
    """save/dNNNNN/host/path"""

    def path_for(self, url: str) -> str:
        code = 0
        for byte in host_of(url).encode():
            code = (37 * code + byte) % 2**32
        *folders, name = url.encode().split(b"/")[2:]
        segments = [*filter(None, folders), name or b"index.html"]
        plain = [
            _PRINTABLE_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), segment) for segment in segments
        ]
        return f"d{code % MIRROR_FOLDERS:05}/{safe_path(plain)}"
