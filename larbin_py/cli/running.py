"""Runs a job as this process's whole purpose: signals, logs and progress around its session."""

import contextlib
import logging
import signal
from collections.abc import Callable, Iterator

from larbin_py import runtime
from larbin_py.cli import signals, terminal
from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Job
from larbin_py.errors import LarbinError
from larbin_py.jobs.call import Call
from larbin_py.jobs.service import Service
from larbin_py.jobs.session import Session, open_session

log = logging.getLogger(__name__)


@contextlib.contextmanager
def running(
    call: Call,
    job: Job | None,
    settings: Settings,
    *,
    service: Service | None = None,
    scratch: bool = False,
    resume: bool = False,
    quiet: bool = False,
    daemon: bool = False,
) -> Iterator[Session]:
    """The caller runs the session. If it gave up, this raises LarbinError once all is saved."""
    terminal.start_logging(settings.log_file, settings.log_size, daemon=daemon, quiet=quiet)
    for number in signals.OBEYED:
        if number != signal.SIGHUP or daemon or signal.getsignal(number) != signal.SIG_IGN:
            signals.catch(number)
    live = terminal.is_live() and not quiet
    with open_session(call, job, settings, service=service, scratch=scratch, resume=resume) as session:
        g = session.g
        if session.page_url:
            on_screen = live and not settings.log_file  # a log must not hold the token
            log.info("status page: %s", session.page_url_with_token if on_screen else session.page_url)
        g.every(0.2, _obey(session, daemon=daemon))
        if live:
            g.every(0.25, lambda: _draw(session, bar=not daemon))
        if not live or settings.log_file or settings.print_stats:
            seconds = 8 if settings.print_stats else 60 if daemon else 10
            g.every(seconds, lambda: log.info("%s", terminal.summary_line(session.controls.figures())))
        runtime.started()
        yield session
    if live:
        terminal.clear_progress()
    if g.error or g.disk_trouble:
        raise LarbinError(g.error or g.disk_trouble)


def _draw(session: Session, *, bar: bool) -> None:
    with contextlib.suppress(OSError):  # the terminal may have gone; that is not the crawl's disk
        terminal.draw_progress(session.controls.figures(), bar=bar)


def _obey(session: Session, *, daemon: bool) -> Callable[[], None]:
    def check() -> None:
        while signals.received:
            if (number := signals.received.pop()) == signal.SIGHUP and daemon:
                with contextlib.suppress(LarbinError):  # it is logged
                    session.controls.reload()
            else:
                session.g.stop(f"it got {signal.Signals(number).name}")

    return check
