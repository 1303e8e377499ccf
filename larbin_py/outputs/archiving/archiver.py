"""Decides, on the loop, which file moves next and when to try again. The worker process does the moving."""

import contextlib
import logging
import os
from collections.abc import Generator
from functools import cached_property, partial
from typing import Any

from larbin_py.chores import Gate
from larbin_py.net.body import Body
from larbin_py.net.poller import Poller
from larbin_py.outputs.archiving.receipts import ArchiveError, Receipt, Receipts
from larbin_py.state.folder import CrawlFolder, index_name
lazy from larbin_py.outputs.archiving.worker_line import Answer, WorkerLine

log = logging.getLogger(__name__)
LOOK_SECONDS = 1.0
MAX_RETRY_SECONDS = 60
# After a failed read, so that no page waits for an archive that is down.
READ_REST_SECONDS = 30


class Archiver:
    def __init__(self, folder: CrawlFolder, poller: Poller) -> None:
        self._folder, self._poller, self._receipts = folder, poller, Receipts(folder.warcs)
        self._archive = self._moving = ""
        self._waiting: dict[str, os.stat_result] = {}  # the finished files that are still here
        self._errors: dict[str, str] = {}  # by file, the one that was tried longest ago first
        self._failing_since = self._retry_at = 0.0
        self.failures = 0  # in a row
        self._moved = 0
        self._read_error, self._read_again_at = "", 0.0
        self._timer = poller.after(LOOK_SECONDS, self._tick)

    @cached_property
    def _worker(self) -> WorkerLine:
        return WorkerLine(self._poller)

    def aim_at(self, archive: str) -> None:
        """Files go there from now on, or with "" stay. One that is on its way goes on."""
        if archive != self._archive:
            self._archive, self._errors, self.failures = archive, {}, 0
            self._look()
            self._moved = len({*self._receipts.names()} - {*self._waiting})
        self._retry_at = 0

    @property
    def error(self) -> str:
        """The latest, for as long as a file that has failed is here."""
        return next(reversed(self._errors.values()), "")

    def figures(self) -> dict[str, Any] | None:
        if not self._archive:
            return None
        now, waiting = self._poller.now, self._waiting.values()
        return {
            "to": self._archive,
            "moved_files": self._moved,
            "waiting_files": len(waiting),
            "waiting_bytes": sum(file.st_size for file in waiting),
            "waiting_s": round(max(0, now - min((file.st_mtime for file in waiting), default=now)), 1),
            "error": self.error,
            "failing_s": round(now - self._failing_since, 1) if self._errors else 0,
            "retry_at": self._retry_at if self._errors and not self._moving else 0,
        }

    def _tick(self) -> None:
        self._timer = self._poller.after(LOOK_SECONDS, self._tick)
        self.advance()

    def _look(self) -> None:
        found = {}
        for file in sorted(self._folder.warcs.glob("larbin-*.warc.gz")) if self._archive else ():
            with contextlib.suppress(FileNotFoundError):
                found[file.name] = self._waiting.get(file.name) or file.stat()
        self._waiting = found
        self._errors = {name: error for name, error in self._errors.items() if name in found}

    def advance(self) -> bool:
        """Start the next move, if it is time. Returns whether any is left."""
        self._look()
        # A file that keeps failing holds up no other.
        in_order = [*(name for name in self._waiting if name not in self._errors), *self._errors]
        name = self._moving or next(filter(self._is_indexed, in_order), "")
        if name and not self._moving and self._poller.now >= self._retry_at:
            self._moving, warcs = name, self._folder.warcs
            files = {"warc": str(warcs / name), "index": str(warcs / index_name(name))}
            self._worker.order(
                "move", partial(self._moved_or_not, self._archive), archive=self._archive, **files
            )
        return bool(name)

    def _is_indexed(self, name: str) -> bool:
        return (self._folder.warcs / index_name(name)).exists() or self._receipts.has(name)

    def _moved_or_not(self, archive: str, answer: Answer) -> None:
        name, self._moving = self._moving, ""
        if not answer.error:
            self._moved += 1
            self.failures = 0
            if self._errors.pop(name, "") and not self._errors:
                log.warning("the archive takes files again")
        elif archive == self._archive:
            error = f"cannot archive to {archive}: {answer.error}"
            if not self._errors:
                self._failing_since = self._poller.now
            if error not in self._errors.values():
                log.error("%s; the files stay here until it works", error)
            self._errors.pop(name, "")
            self._errors[name] = error
            self._retry_at = self._poller.now + min(
                LOOK_SECONDS * 2 ** min(self.failures, 10), MAX_RETRY_SECONDS
            )
            self.failures += 1
        self.advance()

    def recall(self, name: str, receipt: Receipt, offset: int, length: int) -> Generator[Gate, None, int]:
        """Work that returns a descriptor of those bytes. It raises as `ArchivedFile.read` does."""
        if self._poller.now < self._read_again_at:
            raise ArchiveError(self._read_error)
        gate, answers = Gate(), []

        def done(answer: Answer) -> None:
            answers.append(answer)
            gate.open()

        copy = Body(self._folder.spool).flush()
        try:
            self._worker.order(
                "recall", done, name=name, receipt=receipt, offset=offset, length=length, into=str(copy)
            )
            yield gate
            (answer,) = answers
            if answer.missing:
                raise FileNotFoundError(answer.error)
            if answer.error:
                self._read_error, self._read_again_at = answer.error, self._poller.now + READ_REST_SECONDS
                raise ArchiveError(answer.error)
            return os.open(copy, os.O_RDONLY)
        finally:
            copy.unlink(missing_ok=True)

    def close(self) -> None:
        self._timer.cancel()
        if "_worker" in vars(self):
            self._worker.close()
