"""One run of a job, from locking its folder to its last checkpoint."""

import contextlib
import errno
import logging
import os
import socket
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial

from larbin_py.conf.settings import Settings
from larbin_py.control.controls import Controls, warn_of_few_sockets
from larbin_py.control.rejudging import judge_again
from larbin_py.control.requeue import fetch_lost_pages, recrawl_by_age
from larbin_py.engine import loop
from larbin_py.engine.core import Global
from larbin_py.engine.job import Job
from larbin_py.engine.recovery import check_disk, take_up_store, write_failed
from larbin_py.engine.rules import Rules
from larbin_py.errors import LarbinError, UsageError
from larbin_py.inputs.port import FeedClient
from larbin_py.jobs import folder_job
from larbin_py.jobs.call import Call
from larbin_py.jobs.service import Service
from larbin_py.net.listener import Listener, listen_tcp
from larbin_py.outputs.finishing import finish_files
from larbin_py.state.database import Notes, as_messages, is_damage, open_for_writing
from larbin_py.state.folder import CrawlFolder
from larbin_py.status import control_line
from larbin_py.status.control_socket import ControlClient
from larbin_py.text import count_of
from larbin_py.web.urls import port_of
lazy from larbin_py.control.cluster import ClusterControls
lazy from larbin_py.status.server import StatusServer

log = logging.getLogger(__name__)
GRACE_SECONDS = 1.5  # for requests that are under way when the crawl is stopped
_PORTS_TRIED = 100
_ARCHIVE_TRIES = 4


class Session:
    """Everything is in place; `run` or `turn` makes it go."""

    def __init__(self, g: Global, read_settings: Callable[[], Settings], *, was_finished: bool) -> None:
        self.g, self.was_finished = g, was_finished
        self._wound_down = False
        self.controls = _controls(g, read_settings)
        self.page_url = self.page_url_with_token = ""

    def run(self) -> None:
        g = self.g
        while g.running:
            loop.run(g)
            try:
                g.checkpoint()
            except (OSError, sqlite3.OperationalError) as error:  # Its last pages must be fetched again.
                write_failed(g, error)

    def turn(self) -> None:
        loop.turn(self.g)

    def wind_down(self, grace: float = GRACE_SECONDS) -> None:
        """Finish the outputs and commit. Leaving the session does it, if the caller has not."""
        if not self._wound_down:
            self._wound_down = True
            _wind_down(self.g, grace)


def _controls(g: Global, read_settings: Callable[[], Settings]) -> Controls:
    if not g.settings.cluster or not g.job:
        if g.job and g.store.notes.get("cluster_key"):
            raise UsageError(f"{g.folder.path} belongs to a cluster node; set `cluster`, or use --scratch")
        return Controls(g, read_settings)
    if g.name != "run":
        raise UsageError(
            f"only `larbin run` can join a cluster; `larbin {g.name}` cannot use the cluster key"
        )
    controls = ClusterControls(g, read_settings)
    g.on_open.append(controls.connect)
    return controls


@contextlib.contextmanager
def open_session(
    call: Call,
    job: Job | None,
    settings: Settings,
    *,
    service: Service | None = None,
    scratch: bool = False,
    resume: bool = False,
) -> Iterator[Session]:
    """`resume` takes up a finished job where it would otherwise be done again."""
    folder, service = CrawlFolder(settings.crawl_dir), service or Service()
    with as_messages(folder), contextlib.ExitStack() as undo:
        rules = Rules(settings, job or Job(), folder, service.typed_hosts)
        folder.claim()
        undo.callback(folder.release)
        if scratch and folder.database.exists():
            finish_files(folder)
            folder_job.forget_state(folder)
        try:
            with _started(call, job, service, rules, folder, resume=resume) as session:
                yield session
                session.wind_down()
        except (
            GeneratorExit,
            KeyboardInterrupt,
        ):  # a program has stopped, maybe with pages that it has not had
            finish_files(folder)
            raise
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                finish_files(folder)
            raise


@contextlib.contextmanager
def _started(
    call: Call, job: Job | None, service: Service, rules: Rules, folder: CrawlFolder, *, resume: bool
) -> Iterator[Session]:
    with contextlib.ExitStack() as undo:
        db = undo.enter_context(contextlib.closing(open_for_writing(folder)))
        folder_job.check_free(notes := Notes(db), folder, call)
        was_finished = job is not None and folder_job.enter(db, notes, call, resume=resume)
        g = Global(call.job, job, rules, folder, db)
        undo.callback(g.close)
        session = Session(g, call.settings, was_finished=was_finished)
        _listen(session, undo)
        if job:
            g.on_open.append(partial(_take_up_job, g))
        take_up_store(g)
        check_disk(g)
        warn_of_few_sockets(g)
        if job:
            job.add_sources(g.feeder, g.settings)
            g.every(1, partial(recrawl_by_age, g))
        service.start(g)
        undo.callback(service.stop)
        g.service_figures = service.figures
        loop.start(g)
        yield session


def _take_up_job(g: Global) -> None:
    g.store.pipeline.on_wider_scope = partial(judge_again, g, "links")
    fetch_lost_pages(g)
    judge_again(g)


def _listen(session: Session, undo: contextlib.ExitStack) -> None:
    g, settings = session.g, session.g.settings
    control = Listener(
        g.poller, control_line.listen(g.folder.control_socket), partial(ControlClient, session.controls)
    )
    undo.callback(g.folder.control_socket.unlink, missing_ok=True)
    undo.callback(control.close)
    if settings.input_port and g.job:
        try:
            sock = listen_tcp(settings.input_address, settings.input_port)
        except OSError as error:
            raise LarbinError(f"inputPort {settings.input_port}: {_cause(error)}") from None
        undo.callback(
            Listener(g.poller, sock, partial(FeedClient, g.poller, g.feeder, tagged=settings.url_tags)).close
        )
    if settings.http_port:
        server = StatusServer(g.poller, session.controls, _page_socket(settings))
        undo.callback(server.close)
        session.page_url, session.page_url_with_token = server.url, server.url_with_token
        session.controls.page_url = server.url_with_token
    if g.browser:
        g.browser.own_ports.update(
            [settings.input_port, port_of(session.page_url) if session.page_url else 0]
        )


def _page_socket(settings: Settings) -> socket.socket:
    for port in range(settings.http_port, min(settings.http_port + _PORTS_TRIED, 65536)):
        try:
            return listen_tcp(settings.listen_address, port)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                where = f"{settings.listen_address}, port {port}"
                raise LarbinError(f"the status page cannot listen on {where}: {_cause(error)}") from None
    raise LarbinError(f"httpPort {settings.http_port} and the ports after it are all taken")


def _cause(error: OSError) -> str:
    return os.strerror(error.errno or 0).lower()


def _wind_down(g: Global, grace: float) -> None:
    g.stop("it was stopped")
    until = g.poller.tick() + grace
    while (
        (g.pool.active or g.store.pipeline.large_pages.waiting or g.feeder.backlog)
        and g.poller.now < until
        and not g.disk_trouble
    ):
        loop.turn(g)
    if g.rolled_back:
        return
    store = g.store
    store.pipeline.seal()
    store.indexing.finish()
    if g.job:
        store.notes.set("drained", drained := store.scheduler.backlog.settled() and g.feeder.exhausted)
        # A daemon that was stopped is not finished, even with nothing to do.
        store.notes.set("finished", drained and (g.finished or g.name != "run"))
    g.checkpoint()
    g.checkpoint()  # syncs what the first one owed, and leaves nothing for recovery to do again
    g.fetcher.abandon_all()
    g.folder.empty_spool()
    if g.finished:
        _archive_the_rest(g)
    if count := store.journal.unplaced:
        g.error = (
            g.error or f"{count_of(count, 'file')} could not be written in place; see {g.folder.unplaced}"
        )


def _archive_the_rest(g: Global) -> None:
    """A job that ends by itself waits for its last files to move. It can be stopped meanwhile."""
    archiver, g.running = g.store.archiver, True
    enough = archiver.failures + _ARCHIVE_TRIES
    while g.running and archiver.failures < enough and archiver.advance():
        g.poller.run_timers()
        g.poller.poll(0.2)
    g.running = False
    if archiver.error:
        g.error = g.error or f"{archiver.error}; the files are kept, and the same command moves them"
