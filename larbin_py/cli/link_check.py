"""Runs the link check, and prints what it found."""

import contextlib
import itertools
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from larbin_py.cli.options import say
from larbin_py.cli.running import running
from larbin_py.conf.parser import quote
from larbin_py.engine.core import Global
from larbin_py.jobs.call import Call
from larbin_py.jobs.link_check.index import LinkIndex
from larbin_py.jobs.link_check.job import LinkCheckCall, LinkCheckJob
from larbin_py.jobs.link_check.report import Finding, Report
from larbin_py.jobs.link_check.verdicts import Judgment, Verdict
from larbin_py.state.folder import CrawlFolder
from larbin_py.text import count_of, show_duration

_EXAMPLES = 5
_DOUBTS: dict[Verdict, str] = {
    "refused": "Refused, so they may work in a browser",
    "unchecked": "Not checked",
}


class Checked(NamedTuple):
    exit_status: int
    stopped: bool  # by a signal or the operator


def check_links(call: Call, urls: Sequence[str], *, as_json: bool, quiet: bool) -> Checked:
    """It works in a folder of its own, so it starts afresh and no crawl of the user's is touched."""
    with contextlib.ExitStack() as undo:
        folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="larbin-link-check-"))
        if (block_list := CrawlFolder(call.settings().crawl_dir).block_list).exists():
            CrawlFolder(Path(folder)).block_list.symlink_to(block_list)
        call = LinkCheckCall(call.job, call.arguments, conf=call.conf, pieces=list(call.pieces))
        call.replace_keys([f"crawlDir {quote(folder)}"])
        index = undo.enter_context(contextlib.closing(LinkIndex()))
        job = LinkCheckJob(urls, index)
        with running(call, job, call.settings(), quiet=quiet) as session:
            session.run()
            session.wind_down()
            g = session.g
            report = undo.enter_context(contextlib.closing(Report(g.store.scheduler.ledger, index, job.site)))
            shortfall, g.error = _shortfall(g, report), ""  # What was found is told even if it gave up.
        if as_json:
            for verdict in ("broken", *_DOUBTS):
                for finding in report.findings(verdict):
                    click.echo(_as_json(finding))
        else:
            for line in itertools.chain.from_iterable(map(_lines, report.findings("broken"))):
                say(line)
        for line in [] if quiet else _summary(report, g.poller.now - g.started):
            say(line, err=True)
        if shortfall:
            say(shortfall, err=True)
        return Checked(int(bool(shortfall or report.count("broken"))), stopped=not g.finished)


def _shortfall(g: Global, report: Report) -> str:
    """Why the check does not vouch for the whole site, or ""."""
    if not (g.finished and g.store.scheduler.backlog.settled()):
        # After a semicolon comes how to resume, which a check does not do.
        return f"Incomplete, because {g.ending.partition(';')[0]}."
    if last := report.stopped_at:
        advice = " `--ignore-robots` overrides it." if last.outcome == "forbiddenRobots" else ""
        return f"Incomplete, because it could not go on from {_headline(last)}.{advice}"
    return "" if report.links else "No link was checked, since none was found or all were left out."


def _headline(judgment: Judgment) -> str:
    has_failed = not 200 <= judgment.status < 300
    cause = [judgment.outcome, str(judgment.status or "") if has_failed else "", judgment.detail]
    if judgment.redirected:
        cause.append(f"after a redirect to {judgment.final_url}")
    return f"{judgment.url} ({', '.join(filter(None, cause))})"


def _lines(finding: Finding) -> Iterator[str]:
    yield _headline(finding.judgment)
    for place in finding.places:
        element = f" <{place.element}>" if place.element not in ("", "a") else ""
        text = f' "{place.text}"' if place.text else ""
        yield f"  on {place.page}{element}{text}"


def _as_json(finding: Finding) -> str:
    judgment = finding.judgment
    return json.dumps(
        {
            "url": judgment.url,
            "verdict": judgment.verdict,
            "outcome": judgment.outcome,
            "status": judgment.status or None,
            "detail": judgment.detail or None,
            "final_url": judgment.final_url or None,
            "pages": [
                {"url": place.page, "text": place.text, "element": place.element or None}
                for place in finding.places
            ],
        }
    )


def _summary(report: Report, seconds: float) -> Iterator[str]:
    for verdict, heading in _DOUBTS.items():
        for outcome, count in report.outcomes(verdict).most_common():
            yield f"{heading}: {count:,} {outcome}"
            for finding in itertools.islice(report.findings(verdict, outcome), _EXAMPLES):
                page = next((f" on {place.page}" for place in finding.places), "")
                yield f"  {_headline(finding.judgment)}{page}"
            if count > _EXAMPLES:
                yield f"  and {count - _EXAMPLES:,} more, which --json lists"
    yield (
        f"Checked {count_of(report.links, 'link')} in {count_of(report.documents, 'document')} "
        f"({show_duration(seconds)}): {report.count('broken'):,} broken, "
        f"{report.count('refused'):,} refused, {report.count('unchecked'):,} not checked."
    )
