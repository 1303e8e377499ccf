"""Takes slices from each source of URLs in turn, and keeps account of what came of them."""

import json
import logging
import sqlite3
from collections import deque
from dataclasses import asdict, dataclass, field
from pathlib import Path

from larbin_py.inputs.files import InputFile, watched_files
from larbin_py.inputs.seed import Batch, Rejected
from larbin_py.inputs.sources import Source

log = logging.getLogger(__name__)
REJECTED_KEPT = 20
_FILES_LOOKED_AT_A_TURN = 50


@dataclass
class Report:
    accepted: int = 0
    known: int = 0
    rejected: int = 0
    examples: list[tuple[int, str, str]] = field(default_factory=list)  # line, text, reason
    error: str = ""

    def count(self, batch: Batch, accepted: int) -> list[Rejected]:
        """Returns the rejected lines that became examples."""
        self.accepted += accepted
        self.known += len(batch.seeds) - accepted
        self.rejected += len(batch.rejected)
        examples = batch.rejected[: REJECTED_KEPT - len(self.examples)]
        self.examples += examples
        return examples

    def __str__(self) -> str:
        return f"{self.accepted:,} accepted, {self.known:,} already known, {self.rejected:,} rejected"


class Feeder:
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.reports: dict[str, Report] = {}
        self._turns: deque[str] = deque()  # the sources that may have more
        self._watched: set[str] = set()
        self._changed: set[str] = set()
        # Read but not committed. After a failed write these come again, as no source can be rewound.
        self._uncommitted: list[tuple[str, Batch]] = []
        self._replay: deque[tuple[str, Batch]] = deque()

    def attach(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.reports = {
            name: Report(**json.loads(report)) for name, _, report in db.execute("SELECT * FROM inputs")
        }
        self._replay.extendleft(reversed(self._uncommitted))
        self._uncommitted.clear()

    def add(self, name: str, source: Source) -> None:
        self.sources[name] = source
        if name not in self._turns:
            self._turns.append(name)

    def add_file(self, path: Path, *, follow: bool = False) -> None:
        name = _file_name(path)
        if name not in self.sources:
            saved = self._db.execute("SELECT position FROM inputs WHERE name = ?", (name,)).fetchone()
            self.sources[name] = InputFile(path.absolute(), saved and saved[0], follow)
        if name not in self._turns:
            self._turns.append(name)

    def watch(self, folder: Path) -> None:
        """Give a turn to each file in the folder. Call it from time to time."""
        files = {_file_name(path): path for path in watched_files(folder)}
        for gone in self._watched - files.keys() - set(self._turns) - self._changed:
            self.sources.pop(gone).close()
            self._watched.remove(gone)
        waiting = set(self._turns)
        for name, path in files.items():
            if name not in self.sources:
                self.add_file(path, follow=True)
                self._watched.add(name)
            elif name not in waiting:
                self._turns.append(name)

    def push(self, name: str, batch: Batch) -> None:
        self._replay.append((name, batch))

    @property
    def backlog(self) -> int:
        return len(self._replay)

    @property
    def exhausted(self) -> bool:
        return not self._replay and not self._turns and all(source.done for source in self.sources.values())

    @property
    def expecting(self) -> bool:
        """Whether a source may have more at any moment."""
        return bool(self._turns)

    def next(self) -> tuple[str, Batch] | None:
        if self._replay:
            self._uncommitted.append(self._replay.popleft())
            return self._uncommitted[-1]
        for _ in range(min(len(self._turns), _FILES_LOOKED_AT_A_TURN)):
            name = self._turns.popleft()
            if (batch := self._read(name)) is not None:
                self._turns.append(name)
                self._uncommitted.append((name, batch))
                return name, batch
        return None

    def _read(self, name: str) -> Batch | None:
        source, report = self.sources[name], self.report(name)
        was_done = source.done
        try:
            batch = source.read()
        except OSError as error:
            if report.error != (cause := error.strerror or str(error)):
                report.error = cause
                log.error("cannot read %s: %s", name, cause)
            self.sources.pop(name).close()
            self._watched.discard(name)
            return None
        report.error = ""
        if batch is not None or source.done != was_done:
            self._changed.add(name)
        if source.done and not was_done and isinstance(source, InputFile):
            log.info("read %s: %s", name, report)
        if batch is None and not source.done and name not in self._watched:
            self._turns.append(name)
        return batch

    def report(self, name: str) -> Report:
        return self.reports.get(name) or self.reports.setdefault(name, Report())

    def count(self, name: str, batch: Batch, accepted: int) -> None:
        self._changed.add(name)
        for line, text, reason in self.report(name).count(batch, accepted):
            log.warning("%s:%d: %s%s", name, line, reason, f": {text}" if text else "")

    def save(self) -> None:
        if self._replay:  # the sources are ahead of what the crawl has taken
            return
        for name in self._changed:
            source = self.sources.get(name)
            row = (name, source.saved() if source else "", json.dumps(asdict(self.report(name))))
            self._db.execute("REPLACE INTO inputs VALUES (?, ?, ?)", row)

    def committed(self) -> None:
        self._uncommitted.clear()
        if not self._replay:
            self._changed.clear()

    def close(self) -> None:
        for source in self.sources.values():
            source.close()


def _file_name(path: Path) -> str:
    return str(path.absolute()).encode(errors="backslashreplace").decode()
