"""`larbin export`."""

import contextlib
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
lazy from datetime import datetime

import click

from larbin_py.cli.options import PATH, conf_option, find_folders, say
from larbin_py.errors import LarbinError, UsageError
lazy from larbin_py.conf import values
lazy from larbin_py.export import run
lazy from larbin_py.export.narrowing import Narrowing
lazy from larbin_py.export.records import Fields
lazy from larbin_py.export.selection import Filter
lazy from larbin_py.state.folder import CrawlFolder
lazy from larbin_py.status.control_line import ControlLine
lazy from larbin_py.text import printable

_MAX_SIZE = 200_000_000  # as maxDecodedSize
_WITH_CONTENT, _WITH_FIELDS = ("jsonl", "parquet", "page"), ("jsonl", "parquet", "csv")


def _conf_value(name: str) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Checks an option's words as the conf would."""

    def convert(context: click.Context, option: click.Parameter, given: Any) -> Any:
        if given is None or given == ():
            return given
        try:
            return (
                tuple(map(getattr(values, name), given)) if option.multiple else getattr(values, name)(given)
            )
        except ValueError as error:
            raise click.BadParameter(printable(str(error))) from None

    return convert


def _time(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    text = text.strip()
    with contextlib.suppress(ValueError, OverflowError):
        if re.fullmatch(r"(@\d+|\d{9,10})(\.\d+)?", text):
            return float(text.removeprefix("@"))
        return datetime.fromisoformat(text.upper()).timestamp()
    with contextlib.suppress(ValueError):
        if text[-1:].isalpha():
            return time.time() - values.age(text)
    raise click.BadParameter(
        "write a time such as 2027-01-31T02:00:00Z, a day, Unix seconds, or an age such as 7d"
    )


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL...]")
@click.option(
    "-d",
    "--dir",
    "folders",
    type=PATH,
    multiple=True,
    metavar="DIR",
    help="The crawl folder. Repeat it for several.",
)
@conf_option
@click.option(
    "-f",
    "--format",
    type=click.Choice(["jsonl", "parquet", "csv", "links", "files", "site", "wacz", "page"]),
    default="jsonl",
    help="JSON Lines of pages (the default), the same as Parquet, a CSV of outcomes, a CSV of links, "
    "a tree of files, a copy to browse from disk, a package for replay, or just the content.",
)
@click.option(
    "--content",
    "form",
    type=click.Choice(["text", "markdown", "html", "none"]),
    help="The form of each page. By default text for jsonl and parquet, and the bytes as served for page.",
)
@click.option("--main", is_flag=True, help="Only the main content: no menus, banners or footers.")
@click.option(
    "--select",
    "selects",
    multiple=True,
    metavar="SELECTOR",
    help="Only these parts of each page, by CSS or XPath.",
)
@click.option(
    "--drop", "drops", multiple=True, metavar="SELECTOR", help="Leave these parts of each page out."
)
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME=SELECTOR",
    help="One more field: the text of the first match.",
)
@click.option(
    "-o", "--output", type=PATH, metavar="PATH", help="A new file; for files and site, a new or empty folder."
)
@click.option(
    "--host",
    "hosts",
    multiple=True,
    metavar="DOMAIN",
    callback=_conf_value("domain"),
    help="Only this domain and those under it.",
)
@click.option(
    "--match",
    "patterns",
    multiple=True,
    metavar="REGEX",
    callback=_conf_value("pattern"),
    help="Only URLs that hold a match.",
)
@click.option(
    "--type", "types", multiple=True, metavar="TYPE", help="Only this content type, or prefix of one."
)
@click.option(
    "--outcome", "outcomes", multiple=True, metavar="NAME,...", help="Only URLs that ended this way."
)
@click.option(
    "--since",
    metavar="TIME",
    callback=_time,
    help="Only pages that are new, changed or gone since this time, or this age, as in 7d.",
)
@click.option("--distinct", is_flag=True, help="Leave out pages that say just what another says.")
@click.option(
    "--max-size",
    metavar="SIZE",
    callback=_conf_value("size"),
    help="Cut a page off once it unpacks to this (200M). 0 is no limit.",
)
def export(
    urls: tuple[str, ...],
    folders: tuple[Path, ...],
    conf: Path | None,
    format: str,
    form: str | None,
    main: bool,
    selects: tuple[str, ...],
    drops: tuple[str, ...],
    fields: tuple[str, ...],
    output: Path | None,
    since: float | None,
    distinct: bool,
    max_size: int | None,
    **filters: tuple[str, ...],
) -> None:
    """Print the stored pages, or only those at the URLs.

    It also works while the crawl runs. Each filter may be repeated.
    """
    narrower = "--main" if main else "--select" if selects else "--drop" if drops else ""
    for option, given, formats in (
        (f"--content {form}", form, ("jsonl", "parquet") if form == "none" else _WITH_CONTENT),
        (narrower, narrower, _WITH_CONTENT),
        ("--field", fields, _WITH_FIELDS),
        ("--since", since is not None, _WITH_FIELDS),
    ):
        if given and format not in formats:
            raise UsageError(f"{option} does not go with --format {format}")
    if narrower and form == "none":
        raise UsageError(f"{narrower} does not go with --content none")
    if format in ("parquet", "wacz") and not output:
        raise UsageError(f"--format {format} needs a file: name it with -o")
    if format in ("files", "site") and not output:
        raise UsageError(f"--format {format} needs a folder: name it with -o")
    if format == "page" and not urls:
        raise UsageError("--format page needs the URL of a page")

    wanted, narrowing, more_fields = Filter(**filters, since=since), None, Fields(fields)
    if narrower:
        narrowing, form = Narrowing(main, selects, drops), form or "text"
    found = {each.path.resolve(): each for path in folders or (None,) for each in find_folders(path, conf)}
    limit = _MAX_SIZE if max_size is None else max_size
    order = run.Order(
        list(found.values()), urls, wanted, format, form, output, distinct, limit, narrowing, more_fields
    )
    if since is not None:
        _ask_for_checkpoints(order.folders)
    try:
        report = run.export(order)
    except BrokenPipeError:  # the reader has all that it wants
        return
    for line in report.notes() + report.faults():
        say(f"larbin: {line}", err=True)
    if report.faults():
        raise SystemExit(1)


def _ask_for_checkpoints(folders: Sequence[CrawlFolder]) -> None:
    """A page that a running crawl has fetched and not committed would be too old for the next `--since`."""
    for folder in folders:
        with (
            contextlib.suppress(LarbinError, OSError),
            contextlib.closing(ControlLine(folder.control_socket)) as line,
        ):
            line.ask("checkpoint")
