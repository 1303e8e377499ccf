"""`larbin feed` reads its sources itself, so that the daemon needs no access to them."""

from collections.abc import Iterable
from typing import Any

from larbin_py import runtime
from larbin_py.cli.options import say
from larbin_py.errors import UsageError
from larbin_py.inputs.arguments import sources_of
from larbin_py.inputs.feeder import Report
from larbin_py.inputs.seed import Batch, Seed
from larbin_py.inputs.sources import Pipe, Source
from larbin_py.status.control_line import ControlLine

_PLAIN = Seed("", "")[2:]  # such a seed travels as its URL alone


def feed_sources(line: ControlLine, arguments: Iterable[str], defaults: dict[str, Any]) -> bool:
    """Returns whether any source had nothing but bad lines."""
    defaults = {name: value for name, value in defaults.items() if value is not None and value is not False}
    if not (defaults.get("tag") or "").isprintable():
        raise UsageError("--tag must be printable text")
    runtime.started()
    useless = False
    for name, source in sources_of(arguments).items():
        report = Report(**_feed(line, name, source, defaults))
        say(f"{name}: {report}")
        useless |= bool(report.rejected) and not (report.accepted or report.known)
    return useless


def _feed(line: ControlLine, name: str, source: Source, defaults: dict[str, Any]) -> dict[str, Any]:
    unanswered = 0
    while not source.done:
        if (batch := source.read()) is None:
            if isinstance(source, Pipe):
                source.wait()
            continue
        for note in batch.notes:
            say(f"{name}: {note}", err=True)
        if batch.seeds or batch.rejected:
            _report_rejected(name, batch)
            seeds = [_with_defaults(seed, defaults) for seed in batch.seeds] if defaults else batch.seeds
            line.send(
                "feed",
                name=name,
                seeds=[seed.url if seed[2:] == _PLAIN and seed.given == seed.url else seed for seed in seeds],
                rejected=batch.rejected,
            )
            if unanswered:  # one batch is always on its way, so both processes have work
                line.answer()
            unanswered = 1
    if unanswered:
        line.answer()
    report: dict[str, Any] = line.ask("fed", name=name)
    for note in report["notes"]:  # the crawl's own, such as that a host is blocked
        say(f"{name}: {note}", err=True)
    return report


def _report_rejected(name: str, batch: Batch) -> None:
    for number, text, reason in batch.rejected:
        say(f"{name}:{number}: {reason}{': ' if text else ''}{text}", err=True)


def _with_defaults(seed: Seed, defaults: dict[str, Any]) -> Seed:
    unset = {
        name: value for name, value in defaults.items() if getattr(seed, name) == Seed._field_defaults[name]
    }
    return seed._replace(**unset)
