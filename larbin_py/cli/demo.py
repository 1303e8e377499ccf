"""`larbin demo`: a crawl to watch, with no conf and no network."""

import contextlib
import sys
import tempfile
from pathlib import Path

from larbin_py.cli import terminal
from larbin_py.cli.options import make_call, say
from larbin_py.cli.running import running
from larbin_py.conf.parser import load
from larbin_py.engine.job import Job
from larbin_py.errors import UsageError
from larbin_py.jobs.demo_web import SETTINGS, DemoWeb
from larbin_py.jobs.folder_job import recorded_call
from larbin_py.jobs.session import Session
from larbin_py.net.listener import listen_tcp
from larbin_py.state.database import Notes, reading
from larbin_py.state.folder import CrawlFolder
from larbin_py.text import count_of, show_duration, show_size


def run_demo(folder: Path | None, pieces: tuple[str, ...]) -> None:
    watched = sys.stdout.isatty()
    with contextlib.ExitStack() as undo:
        web = DemoWeb(undo.enter_context(listen_tcp("127.0.0.1", 0)))
        temporary = not folder and "crawl_dir" not in load("run", None, pieces).chosen
        if temporary:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="larbin-demo-")))
        own = [*SETTINGS, f"startUrl {web.url('portal')}", f"exitAtEnd {'no' if watched else 'yes'}"]
        call = make_call("run", None, folder, [*own, *pieces], options={"demo": True})
        settings = call.settings()
        _refuse_a_real_crawl(CrawlFolder(settings.crawl_dir))
        with running(call, Job(), settings, service=web, scratch=True) as session:
            _introduce(session, web)
            if watched:
                _announce_the_end(session)
            session.run()
            summary = _summary(session)
    say(summary)
    if temporary:
        say("The demo's folder was temporary; -d DIR keeps it. For a real site, try: larbin crawl URL")
    else:
        say(f"It is all in {settings.crawl_dir}. Try: larbin export -d {settings.crawl_dir}")


def _refuse_a_real_crawl(folder: CrawlFolder) -> None:
    """An earlier demo is forgotten, since its web is gone. Nothing else may be."""
    if folder.holds_crawl() and folder.database.exists():
        folder.check_version()
        with reading(folder) as db:
            call = recorded_call(Notes(db))
        if not (call and call.options.get("demo")):
            raise UsageError(f"{folder.path} holds a real crawl; give the demo another folder with -d")


def _introduce(session: Session, web: DemoWeb) -> None:
    say(f"Crawling a small made-up web that exists only on this machine, into {session.g.folder.path}")
    if session.page_url:
        say("")
        say(f"  Open {session.page_url_with_token}")
        say("")
        say("  Things to try there:")
        say("    Hosts     sort the table, then open a host for its robots.txt and its queue")
        say(f"    Why?      ask about {web.url('wiki', '/article/150')}")
        say(f"    Add URLs  {web.url('island')} is a site that nothing links to")
        say("    Pause     and watch the charts")
        say("")


def _announce_the_end(session: Session) -> None:
    if session.controls.figures()["state"] != "idle":
        session.g.poller.after(0.5, lambda: _announce_the_end(session))
        return
    if terminal.is_live():
        terminal.clear_progress()
    say("Nothing is left to fetch. The status page stays up until you press Ctrl-C.")


def _summary(session: Session) -> str:
    figures = session.controls.figures()
    return (
        f"Fetched {count_of(figures['pages'], 'page')} ({show_size(figures['totals']['received'])}) from "
        f"{count_of(figures['hosts']['known'], 'host')} in {show_duration(figures['uptime_s'])}; "
        f"{count_of(figures['failed'], 'URL')} failed or got refused, as the demo's web intends."
    )
