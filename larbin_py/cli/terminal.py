"""What a running job shows: a live line on a terminal, plain log lines elsewhere."""

import logging
import os
import sys
from pathlib import Path
from typing import Any
lazy from logging.handlers import RotatingFileHandler

from larbin_py.errors import UsageError
from larbin_py.text import printable, show_duration, show_rate, show_size, timestamp

_CLEAR_LINE = "\r\x1b[K"
_BAR_WIDTH = 20
LOG_FILES_KEPT = 5


class _Formatter(logging.Formatter):
    def __init__(self, *, timed: bool, prefix: str = "") -> None:
        super().__init__()
        self._timed, self._prefix = timed, prefix

    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        lines = [f"{timestamp(record.created) + ' ' if self._timed else ''}{level}{record.getMessage()}"]
        if record.exc_info:
            lines += [f"    {line}" for line in self.formatException(record.exc_info).split("\n")]
        return self._prefix + "\n".join(map(printable, lines))


def start_logging(file: Path | None, rotate_at: int, *, daemon: bool, quiet: bool = False) -> None:
    handler: logging.Handler
    if file:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            handler = RotatingFileHandler(
                file, maxBytes=rotate_at, backupCount=LOG_FILES_KEPT, encoding="utf-8"
            )
        except OSError as error:
            raise UsageError(f"logFile: cannot write to {file}: {error.strerror}") from None
        handler.setFormatter(_Formatter(timed=True))
    else:
        handler = logging.StreamHandler()
        handler.setFormatter(_Formatter(timed=daemon, prefix=_CLEAR_LINE if is_live() else ""))
    logging.raiseExceptions = False  # a full disk is dealt with elsewhere
    logger = logging.getLogger("larbin_py")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


def is_live() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def summary_line(figures: dict[str, Any]) -> str:
    if line := figures.get("summary"):  # the job's own
        return str(line)
    return (
        f"{figures['pages']:,} fetched, {figures['failed']:,} not, {figures['queued']:,} queued | "
        f"{show_rate(figures['pages_per_s'])}/s, {show_size(figures['bytes_per_s'])}/s | "
        f"{show_duration(figures['uptime_s'])} | limit: {figures['limited_by']['what']}"
    )


def draw_progress(figures: dict[str, Any], *, bar: bool) -> None:
    line = summary_line(figures)
    if bar:
        ended = sum(figures["outcomes"].values())
        share = ended / max(ended + figures["queued"], 1)
        line = f"[{'#' * int(share * _BAR_WIDTH):-<{_BAR_WIDTH}}] {int(share * 100):3}% {line}"
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    sys.stderr.write(_CLEAR_LINE + printable(line)[: width - 1])
    sys.stderr.flush()


def clear_progress() -> None:
    sys.stderr.write(_CLEAR_LINE)
