"""Runs a job that ends by itself, and says how it went."""

import os
from collections.abc import Callable
from typing import cast

from larbin_py.cli.options import say
from larbin_py.cli.running import running
from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global
from larbin_py.engine.job import Job
from larbin_py.jobs.call import Call
from larbin_py.jobs.cut_short import Cut, cuts
from larbin_py.jobs.left_out import left_out_lines
from larbin_py.jobs.session import Session
from larbin_py.outcomes import MEANINGS, TRAPS, Outcome
from larbin_py.pipeline.changes import RECRAWLING
from larbin_py.scope.beneath import BeneathScope
from larbin_py.text import count_of, show_duration, show_size

_EXAMPLES = 5
_CHANGES = ("new", "changed", "unchanged", "gone")


def run_to_end(
    call: Call,
    job: Job,
    settings: Settings,
    *,
    scratch: bool = False,
    quiet: bool = False,
    first: Callable[[Session], None] | None = None,
) -> int:
    """Returns the exit status. With `first`, it takes up the folder's job, and does that before all else."""
    with running(call, job, settings, scratch=scratch, quiet=quiet, resume=bool(first)) as session:
        g, pages_before = session.g, session.g.store.statistics.events["pages"]
        if first:
            first(session)
        session.run()
        session.wind_down()
        outcomes = +g.store.scheduler.outcomes
        problems = {
            cast(Outcome, outcome): count
            for outcome, count in outcomes.most_common()
            if outcome not in job.fine_outcomes
        }
        trapped = cuts(g.store.scheduler, g.rules.scope) if TRAPS & problems.keys() else []
        lines = []
        for outcome, count in problems.items():
            if outcome in TRAPS - {"trapSession"}:
                lines += _trap_lines(outcome, [cut for cut in trapped if cut.outcome == outcome])
            else:
                lines += _problem_lines(g, outcome, count)
        headline = _headline(g, g.store.statistics.events["pages"] - pages_before)
        # The other trap rules refuse single misshapen links, but this one ends a run of sound ones.
        if incomplete := any(cut.outcome == "trapQuery" for cut in trapped):
            lines.append("Incomplete, because a run of queries was cut short as a trap.")
        if isinstance(scope := g.rules.scope, BeneathScope) and not quiet:
            lines += left_out_lines(g.store.scheduler, scope)
        lines += _script_lines(g)
        if session.was_finished and not first and not g.store.scheduler.last_ending:
            headline = f"This crawl has already finished, with {count_of(outcomes['success'], 'page')}. "
            headline += "`larbin recrawl` checks them for changes; --scratch starts over."
    if not g.finished:
        lines.append(f"Unfinished, because {g.ending}. The same command goes on from here.")
    else:
        lines += job.warnings()
    for line in ([] if quiet else [headline]) + lines:
        say(line, err=True)
    return int(job.has_failed(outcomes) or incomplete or not g.finished)


def _headline(g: Global, pages: int) -> str:
    changes, seconds = g.store.statistics.changes, g.poller.now - g.started
    recrawling = g.store.notes.has(RECRAWLING)
    kinds = _CHANGES if recrawling else _CHANGES[:3]
    what = ", ".join(f"{changes[kind]:,} {kind}" for kind in kinds)
    if g.name == "mirror":
        what = f"Files: {what}"
    elif recrawling:
        what = f"Pages: {what}"
    else:
        what = f"Fetched {count_of(pages, 'page')}"
    if g.store.renderer:
        what += f", {g.store.renderer.rendered:,} rendered"
    where = f", into {os.path.relpath(g.folder.path)}" if g.settings.output_mode != "none" else ""
    limit = f" Ended because {g.ending}." if g.finished and not g.store.scheduler.backlog.settled() else ""
    return f"{what} ({show_size(g.meter.received)} in {show_duration(seconds)}){where}.{limit}"


def _script_lines(g: Global) -> list[str]:
    events, lines = g.store.statistics.events, []
    if events["shells"] and not g.settings.renders:
        what = "looks like a shell" if events["shells"] == 1 else "look like shells"
        advice = "To run them, crawl with --render --scratch."
        lines.append(f"{count_of(events['shells'], 'page')} {what} that scripts fill in. {advice}")
    if count := events["rendered_without"]:
        where = f"see `detail` in {os.path.relpath(g.folder.log)}"
        lines.append(f"Something may be missing from {count_of(count, 'rendered page')}; {where}.")
    return lines


def _trap_lines(outcome: Outcome, places: list[Cut]) -> list[str]:
    if not places:
        return []
    lines = [f"{sum(cut.links for cut in places):,} {outcome}: {' '.join(MEANINGS[outcome])}"]
    for cut in places[:_EXAMPLES]:
        lines.append(f"  {cut.link[:300]}" + (f" (on {cut.page[:300]})" if cut.page else ""))
    if len(places) > _EXAMPLES:
        lines.append(f"  and on {count_of(len(places) - _EXAMPLES, 'more path')}")
    return lines


def _problem_lines(g: Global, outcome: Outcome, count: int) -> list[str]:
    lines = [f"{count:,} {outcome}: {' '.join(MEANINGS[outcome]).strip()}"]
    examples = g.store.scheduler.ledger.examples_of(outcome, _EXAMPLES)
    for entry, ending in examples:
        cause = ", ".join(str(part) for part in (ending.status, ending.detail) if part)
        lines.append(f"  {(entry.given or entry.url)[:300]}{f' ({cause})' if cause else ''}")
    if count > len(examples):
        lines.append(f"  {'and more' if examples else 'see'} in {os.path.relpath(g.folder.log)}")
    return lines
