"""The loop's end of the line to the worker process, which starts with the first order."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

from larbin_py.net.poller import READ, Poller


class Answer(NamedTuple):
    error: str  # "" if all went well
    missing: bool = False  # whether the error is that there is no such file


class WorkerLine:
    def __init__(self, poller: Poller) -> None:
        self._poller = poller
        self._process: subprocess.Popen[bytes] | None = None
        self._awaited: dict[int, Callable[[Answer], None]] = {}
        self._ids = itertools.count()
        self._received = b""

    def order(self, action: str, done: Callable[[Answer], None], **arguments: object) -> None:
        """`done` is called in a later turn. So few orders are under way at once that the pipe has room."""
        self._awaited[id := next(self._ids)] = done
        try:
            process = self._process = self._process or self._start()
        except OSError as error:
            why = f"its process cannot start: {error.strerror}"
            self._poller.after(0, lambda: self._fail_all(why))
            return
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # `_read` is about to see that it has died.
            process.stdin.write(json.dumps([id, action, arguments]).encode() + b"\n")

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "larbin_py.outputs.archiving.worker"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # The terminal's signals are for the crawl.
        )
        assert process.stdout
        self._poller.watch(process.stdout.fileno(), READ, lambda _: self._read(process))
        os.set_blocking(process.stdout.fileno(), False)
        return process

    def _read(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        if process is not self._process or (data := process.stdout.read(65536)) is None:
            return
        if not data:
            self._fail_all("its process died")
        *lines, self._received = (self._received + data).split(b"\n")
        for answer in map(json.loads, lines):
            self._awaited.pop(answer.pop("id"))(Answer(**answer))

    def _fail_all(self, why: str) -> None:
        awaited = self._awaited
        self.close()
        for done in awaited.values():
            done(Answer(why))

    def close(self) -> None:
        process, self._process, self._awaited, self._received = self._process, None, {}, b""
        if process:
            assert process.stdout
            self._poller.watch(process.stdout.fileno(), 0, lambda _: None)
            with process:
                process.kill()
