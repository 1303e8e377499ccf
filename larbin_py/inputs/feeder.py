"""Takes slices from each source of URLs in turn, and keeps account of what came of them."""

import json
import logging
import sqlite3
from collections import Counter, OrderedDict, deque
from dataclasses import asdict, dataclass, field
from pathlib import Path

from larbin_py.inputs.files import InputFile
from larbin_py.inputs.seed import Batch, Rejected
from larbin_py.inputs.sources import Source
from larbin_py.inputs.watched_folder import WatchedFolder

log = logging.getLogger(__name__)
REJECTED_KEPT = 20
_NOTES_KEPT = 5
_FILES_LOOKED_AT_A_TURN = 300
_SOURCES_AT_ONCE = 32  # beyond these, the files of a folder wait


@dataclass
class Report:
    accepted: int = 0
    known: int = 0
    rejected: int = 0
    examples: list[tuple[int, str, str]] = field(default_factory=list)  # line, text, reason
    error: str = ""
    notes: list[str] = field(default_factory=list)  # how it was read, where that was in doubt
    unfinished: bool = False  # whether its end has yet to be read

    def count(self, batch: Batch, accepted: int, *, named: int | None = None) -> list[Rejected]:
        """Returns the rejected lines that became examples. `named` earlier ones stay; by default all do."""
        self.accepted += accepted
        self.known += len(batch.seeds) - accepted
        self.rejected += len(batch.rejected)
        if batch.notes:
            self.notes = list(dict.fromkeys(self.notes + batch.notes))[-_NOTES_KEPT:]
        examples = batch.rejected[: REJECTED_KEPT - (len(self.examples) if named is None else named)]
        self.examples = [*self.examples, *examples][-REJECTED_KEPT:]
        return examples

    def start_over(self) -> None:
        """What was wrong with it before may be mended."""
        self.rejected, self.examples, self.notes = 0, [], []

    def __str__(self) -> str:
        return f"{self.accepted:,} accepted, {self.known:,} already known, {self.rejected:,} rejected"


class Feeder:
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.reports: dict[str, Report] = {}  # the latest last
        self.deliveries: Counter[str] = Counter()  # uploads and feeds that are under way, by name
        self._named: Counter[str] = Counter()  # rejected lines that became examples since each source paused
        self._turns: deque[str] = deque()  # the sources that may have more
        self._folder: WatchedFolder | None = None
        self._watched: dict[str, str] = {}  # the path of each file in the folder, by its name as a source
        self._waiting: OrderedDict[str, None] = OrderedDict()  # those that may have changed
        self._gone: set[str] = set()
        self._unfinished: set[str] = set()  # those whose end may still be being written
        self._changed: set[str] = set()
        # Read but not committed. After a failed write these come again, as no source can be rewound.
        self._uncommitted: list[tuple[str, Batch]] = []
        self._replay: deque[tuple[str, Batch]] = deque()

    def attach(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.reports = {
            name: Report(**json.loads(report))
            for name, report in db.execute("SELECT name, report FROM inputs ORDER BY rowid")
        }
        self._replay.extendleft(reversed(self._uncommitted))
        self._uncommitted.clear()

    def add(self, name: str, source: Source) -> None:
        self.sources[name] = source
        if name not in self._turns:
            self._turns.append(name)

    def add_file(self, path: Path) -> None:
        name = _file_name(str(path.absolute()))
        self.add(name, self.sources.get(name) or self._open(name, path, follow=False))

    def _open(self, name: str, path: Path, *, follow: bool) -> InputFile:
        saved = self._db.execute("SELECT position FROM inputs WHERE name = ?", (name,)).fetchone()
        return InputFile(path.absolute(), saved and saved[0], follow)

    def watch(self, folder: Path) -> None:
        """Give a turn to each file in the folder that may have changed. Call it about once a second."""
        if self._folder is None or self._folder.path != folder:
            self._folder = WatchedFolder(folder)
        changed, gone = self._folder.look()
        self._gone = self._gone.union(map(_file_name, gone)).difference(map(_file_name, changed))
        for name in self._gone.difference(self._turns, self._changed):  # the others have yet to be saved
            self._gone.remove(name)
            self._drop(name)
        for path in changed:
            self._watched[name := _file_name(path)] = path
            self._waiting[name] = None
        self._waiting.update(dict.fromkeys(self._unfinished))

    def _drop(self, name: str) -> None:
        if source := self.sources.pop(name, None):
            source.close()
        self._unfinished.discard(name)
        if (path := self._watched.pop(name, None)) and self._folder:
            self._folder.forget(path)

    def _admit_files(self) -> None:
        while self._waiting and len(self._turns) < _SOURCES_AT_ONCE:
            name, _ = self._waiting.popitem(last=False)
            if path := self._watched.get(name):
                self.add(name, self.sources.get(name) or self._open(name, Path(path), follow=True))

    def begin_delivery(self, name: str) -> None:
        if name not in self.deliveries:
            self._start_over(name)
        self.deliveries[name] += 1
        self.report(name).unfinished = True
        self._changed.add(name)

    def end_delivery(self, name: str, *, whole: bool) -> None:
        self.deliveries -= Counter([name])
        self.report(name).unfinished = not whole
        self._changed.add(name)

    def _start_over(self, name: str) -> None:
        self.report(name).start_over()
        del self._named[name]

    def push(self, name: str, batch: Batch) -> None:
        self._replay.append((name, batch))

    @property
    def backlog(self) -> int:
        return len(self._replay)

    @property
    def exhausted(self) -> bool:
        return not (self._replay or self.expecting or self._unfinished)

    @property
    def expecting(self) -> bool:
        """Whether a source may have more at any moment."""
        return bool(self._turns or self._waiting)

    def next(self) -> tuple[str, Batch] | None:
        if self._replay:
            self._uncommitted.append(self._replay.popleft())
            return self._uncommitted[-1]
        for _ in range(min(len(self._turns) + len(self._waiting), _FILES_LOOKED_AT_A_TURN)):
            self._admit_files()
            if not self._turns:
                break
            name = self._turns.popleft()
            if (batch := self._read(name)) is not None:
                self._turns.append(name)
                self._uncommitted.append((name, batch))
                return name, batch
        return None

    def _read(self, name: str) -> Batch | None:
        source, report = self.sources[name], self.report(name)
        was_done, rereads = source.done, source.rereads
        try:
            batch = source.read()
        except OSError as error:
            if report.error != (cause := error.strerror or str(error)):
                report.error = cause
                log.error("cannot read %s: %s", name, cause)
            self._drop(name)
            return None
        report.error = ""
        report.unfinished = not source.done
        if source.rereads != rereads:
            self._start_over(name)
        if batch is not None or source.done != was_done:
            self._changed.add(name)
        if source.done and not was_done and isinstance(source, InputFile):
            log.info("read %s: %s", name, report)
        if source.done:
            self._unfinished.discard(name)
            del self._named[name]
        elif name in self._watched:
            self._unfinished.add(name)
        elif batch is None:
            self._turns.append(name)
        return batch

    def report(self, name: str) -> Report:
        return self.reports.get(name) or self.reports.setdefault(name, Report())

    def count(self, name: str, batch: Batch, accepted: int) -> None:
        self._changed.add(name)
        for note in batch.notes:
            log.warning("%s: %s", name, note)
        self.reports[name] = report = self.reports.pop(name, None) or Report()
        for line, text, reason in report.count(batch, accepted, named=self._named[name]):
            self._named[name] += 1
            log.warning("%s:%d: %s%s", name, line, reason, f": {text}" if text else "")

    def save(self) -> None:
        if self._replay:  # the sources are ahead of what the crawl has taken
            return
        for name in self._changed:
            source = self.sources.get(name)
            row = (name, source.saved() if source else "", json.dumps(asdict(self.report(name))))
            self._db.execute("REPLACE INTO inputs (name, position, report) VALUES (?, ?, ?)", row)

    def committed(self) -> None:
        self._uncommitted.clear()
        if not self._replay:
            self._named = Counter({name: self._named[name] for name in self._changed})
            self._changed.clear()

    def close(self) -> None:
        for source in self.sources.values():
            source.close()


def _file_name(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def forget_inputs(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM inputs")
