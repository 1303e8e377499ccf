"""The daemon, and the commands around its conf."""

from collections.abc import Callable
from pathlib import Path
lazy import logging

import click

from larbin_py.cli import signals
from larbin_py.cli.options import folder_option, job_options, make_call, say, scratch_option, set_option
from larbin_py.errors import LarbinError, UsageError
lazy from larbin_py.cli.demo import run_demo
lazy from larbin_py.cli.detach import detach as go_into_background
lazy from larbin_py.cli.nodes import supervise
lazy from larbin_py.cli.running import running
lazy from larbin_py.cli.systemd import report_to_systemd
lazy from larbin_py.cli.terminal import summary_line
lazy from larbin_py.conf.parser import quote
lazy from larbin_py.conf.settings import Settings
lazy from larbin_py.conf.show import conf_lines
lazy from larbin_py.engine.job import Job
lazy from larbin_py.engine.rules import Rules
lazy from larbin_py.frontier.shared.membership import forget_crawl
lazy from larbin_py.frontier.shared.server import ServerTrouble
lazy from larbin_py.jobs.call import Call
lazy from larbin_py.render.process import find_browser
lazy from larbin_py.state.folder import CrawlFolder

_DEFAULT_CONF = Path("larbin.conf")


def _daemon_call(conf: Path | None, folder: Path | None, pieces: tuple[str, ...]) -> Call:
    if not conf and _DEFAULT_CONF.exists():
        conf = _DEFAULT_CONF
    if not (conf or pieces or folder or Path("state/version").exists()):
        raise UsageError(
            "there is no larbin.conf here. Name one with -c FILE, try `larbin demo`, or see --help"
        )
    return make_call("run", conf, folder, pieces)


def _warnings(settings: Settings) -> list[str]:
    warnings = []
    if not settings.contact:
        warnings.append("From is not set, so site owners cannot reach you. Add: From you@example.org")
    if settings.specific_search and not settings.specific_set:
        warnings.append("specificSearch is set but specificSet is empty, so nothing will be stored")
    if settings.archive_to and (settings.output_mode != "warc" or not settings.warc_size):
        warnings.append(
            "archiveTo moves only finished WARC files, so it needs outputMode warc and a warcSize"
        )
    return warnings


@click.command()
@job_options
@scratch_option
@click.option(
    "--reload", is_flag=True, hidden=True, expose_value=False
)  # Larbin's flag for what we always do
@click.option("--detach", is_flag=True, help="Go into the background once the daemon is up.")
@click.option(
    "--nodes", type=click.IntRange(1, 256), metavar="N", help="Run N nodes of a cluster, each in DIR/node-K."
)
def run(
    conf: Path | None,
    folder: Path | None,
    pieces: tuple[str, ...],
    scratch: bool,
    detach: bool,
    nodes: int | None,
) -> None:
    """Run the daemon by a larbin.conf. It always resumes."""
    call = _daemon_call(conf, folder, pieces)
    settings = call.settings()
    if scratch and settings.cluster:
        _forget_shared_crawl(settings)
    ready = go_into_background() if detach else None
    if nodes:
        supervise(call, nodes, _run_daemon, scratch=scratch, ready=ready)
    if detach and not settings.log_file:
        call.pieces.append(f"logFile {quote(settings.crawl_dir / 'larbin.log')}")
    _run_daemon(call, scratch, ready)


def _forget_shared_crawl(settings: Settings) -> None:
    try:
        if not forget_crawl(settings.cluster, settings.cluster_name, settings.cluster_lease):
            raise UsageError("--scratch would take the crawl from nodes that are running; stop them first")
    except ServerTrouble as trouble:
        raise LarbinError(str(trouble)) from None


def _run_daemon(call: Call, scratch: bool, ready: Callable[[], None] | None) -> None:
    signals.release(daemon=True)  # a node starts with the default handlers
    log, settings = logging.getLogger(__name__), call.settings()
    try:
        with running(call, Job(), settings, scratch=scratch, daemon=True) as session:
            figures = session.controls.figures()
            log.info("crawling in %s, with %s URLs queued", figures["folder"], f"{figures['queued']:,}")
            for warning in _warnings(settings):
                log.warning("%s", warning)
            if ready and settings.log_file:
                say(f"larbin is running as process {figures['pid']}, logging to {settings.log_file}")
                if session.page_url:
                    say(f"status page: {session.page_url}")
            if ready:
                ready()
            report_to_systemd(session.g)
            session.run()
            session.wind_down()
            last_words = summary_line(session.controls.figures()).partition(" |")[0]
    except Exception as error:
        if settings.log_file:  # standard error may be gone
            log.error("%s", error, exc_info=not hasattr(error, "exit_status"))
        raise
    log.info("ended because %s: %s", session.g.ending, last_words)


@click.command()
@job_options
def check(conf: Path | None, folder: Path | None, pieces: tuple[str, ...]) -> None:
    """Validate a conf and print the settings in effect."""
    settings = _daemon_call(conf, folder, pieces).settings()
    Rules(settings, Job(), CrawlFolder(settings.crawl_dir))
    if settings.renders:
        find_browser(settings.render_browser)
    for line in conf_lines(settings):
        say(line)
    for warning in _warnings(settings):
        say(f"warning: {warning}", err=True)


@click.command()
@folder_option
@set_option
def demo(folder: Path | None, pieces: tuple[str, ...]) -> None:
    """Crawl a small generated web on loopback, with the status page."""
    run_demo(folder, pieces)
