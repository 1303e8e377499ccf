"""Sources of URLs that cannot be read twice: values in memory, and pipes."""

import os
import select
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Protocol

from larbin_py.inputs.reader import UrlReader, parse_seed
from larbin_py.inputs.seed import Batch, Rejected
from larbin_py.web.urls import without_login

_SAMPLE_SECONDS = 0.2  # after which the lines that a pipe has given so far must do as a sample


class Source(Protocol):
    position: int  # in bytes, as is the size; both are 0 if unknown
    rereads: int  # how often it has gone back to its start

    @property
    def size(self) -> int: ...

    @property
    def done(self) -> bool: ...

    def read(self) -> Batch | None:
        """The next slice, or None if there is no more for now."""

    def saved(self) -> str:
        """Where to go on after a restart."""

    def close(self) -> None: ...


class Stream:
    size = position = rereads = 0
    done = False

    def saved(self) -> str:
        return ""

    def close(self) -> None:
        pass


class Values(Stream):
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = enumerate(texts, 1)

    def read(self) -> Batch | None:
        batch = Batch()
        for number, text in islice(self._texts, 1000):
            try:
                batch.seeds.append(parse_seed(text))
            except ValueError as error:
                batch.rejected.append(Rejected(number, without_login(text)[:200], str(error)))
        self.done = not (batch.seeds or batch.rejected)
        return None if self.done else batch


class Pipe(Stream):
    """Standard input or a named pipe, read as far as it can be without waiting."""

    def __init__(self, path: Path | None) -> None:
        self._descriptor = os.open(path, os.O_RDONLY) if path else os.dup(0)
        self._reader = UrlReader()
        self._batches: Iterator[Batch] = iter(())
        self._flush_at = 0.0

    def read(self) -> Batch | None:
        if (batch := next(self._batches, None)) is not None:
            return batch
        if self._descriptor < 0:
            self.done = True
        elif select.select([self._descriptor], [], [], 0)[0]:
            data = os.read(self._descriptor, 65536)
            self.position += len(data)
            self._batches = self._reader.feed(data) if data else self._reader.close()
            self._flush_at = self._flush_at or time.monotonic() + _SAMPLE_SECONDS
            if not data:
                self.close()
            return Batch()
        elif self._flush_at and time.monotonic() >= self._flush_at:
            self._batches, self._flush_at = self._reader.flush(), 0
            return Batch()
        return None

    def wait(self) -> None:
        if self._descriptor >= 0:
            select.select([self._descriptor], [], [], _SAMPLE_SECONDS if self._flush_at else None)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1
