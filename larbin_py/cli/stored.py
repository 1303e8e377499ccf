"""Commands that queue a crawl's URLs again."""

from pathlib import Path
from typing import Any

import click

from larbin_py.cli.options import combined, connect, crawl_options, find_folders, say, set_option
from larbin_py.errors import LarbinError, UsageError
lazy from larbin_py.cli.running import running
lazy from larbin_py.cli.summary import run_to_end
lazy from larbin_py.conf import values
lazy from larbin_py.jobs.call import Call
lazy from larbin_py.jobs.session import Session
lazy from larbin_py.jobs.stored import job_for, stored_call
lazy from larbin_py.outcomes import outcome_named
lazy from larbin_py.state.folder import CrawlFolder
lazy from larbin_py.status.control_line import NotRunning
lazy from larbin_py.text import count_of

_selection_options = combined(
    crawl_options,
    set_option,
    click.option("--host", "hosts", multiple=True, metavar="DOMAIN", help="Only URLs in this domain."),
    click.option("--match", "pattern", default="", metavar="REGEX", help="Only URLs that hold a match."),
    click.option("--queue-only", is_flag=True, help="Leave the fetching to the job's next run."),
)


@click.command()
@_selection_options
@click.option("--outcome", "outcomes", multiple=True, metavar="NAME,...", help="Only these outcomes.")
def retry(outcomes: tuple[str, ...], **options: Any) -> None:
    """Queue the failures again.

    A crawl that had finished is then run to its end; any other goes on with them.
    """
    names = [outcome_named(word) for words in outcomes for word in words.split(",")]
    _requeue({"outcomes": names, "age": 0, "recheck": False}, **options)


@click.command()
@_selection_options
@click.option("--older-than", default="0", metavar="AGE", help="Only pages fetched this long ago, as in 7d.")
@click.option("--missing", is_flag=True, help="Only pages whose stored copy is gone or damaged, in full.")
def recrawl(older_than: str, missing: bool, **options: Any) -> None:
    """Check the crawl's pages for changes, fetching only those that changed."""
    try:
        seconds = values.age(older_than)
    except ValueError as error:
        raise UsageError(f"--older-than: {error}") from None
    _requeue({"outcomes": [], "age": seconds, "recheck": True, "missing": missing}, **options)


def _requeue(
    order: dict[str, Any],
    folder: Path | None,
    conf: Path | None,
    pieces: tuple[str, ...],
    hosts: tuple[str, ...],
    pattern: str,
    queue_only: bool,
) -> None:
    try:
        order |= {"hosts": list(map(values.domain, hosts)), "pattern": values.pattern(pattern)}
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        line = connect(folder, conf)
    except NotRunning:
        found = find_folders(folder, conf)
        queue_only |= len(found) > 1
        raise SystemExit(
            max(_requeue_stored(each, order, conf, pieces, queue_only=queue_only) for each in found)
        ) from None
    if pieces:
        raise UsageError("-s cannot change a crawl that is running; edit its conf and use `larbin reload`")
    if (count := line.ask("requeue", order=order)) is None:
        raise LarbinError("a failed write undid it; try again once the crawl has resumed")
    say(f"Queued {count_of(count, 'URL')} in the running crawl.", err=True)


def _requeue_stored(
    folder: CrawlFolder,
    order: dict[str, Any],
    conf: Path | None,
    pieces: tuple[str, ...],
    *,
    queue_only: bool,
) -> int:
    call, finished = stored_call(folder, conf, pieces)
    if call.job == "mirror" and order["recheck"]:
        raise UsageError("to bring a mirror up to date, repeat its `larbin mirror` command")

    def queue(session: Session) -> None:
        counts: list[int | None] = []
        session.controls.requeue(order, counts.append)
        session.g.store.chores.finish()
        while not counts:  # It waits for a page from the archive.
            session.g.poller.run_timers()
            session.g.poller.poll(0.1)
            session.g.store.chores.finish()
        say(f"Queued {count_of(counts[0] or 0, 'URL')}.", err=True)

    with call.in_its_directory():
        if finished and not queue_only:
            _check_secrets(call)
            return run_to_end(call, job_for(call), call.settings(ending=True), first=queue)
        with running(call, job_for(call), call.settings(ending=True), resume=True, quiet=True) as session:
            session.g.paused = True
            queue(session)
    say(f"They will be fetched when `larbin {call.job}` next runs there.", err=True)
    return 0


def _check_secrets(call: Call) -> None:
    if call.withheld:
        raise UsageError(
            f"the job's secrets are not stored. Give {' and '.join(call.withheld)} again with -s, "
            "or use --queue-only and repeat the job's own command"
        )
