"""`larbin export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from larbin_py.cli.options import PATH, conf_option, find_folders, say

_MAX_SIZE = 200_000_000  # as maxDecodedSize


def _conf_value(name: str) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Checks an option's words as the conf would."""

    def convert(context: click.Context, option: click.Parameter, given: Any) -> Any:
        if given is None or given == ():
            return given
        from larbin_py.conf import values

        try:
            return (
                tuple(map(getattr(values, name), given)) if option.multiple else getattr(values, name)(given)
            )
        except ValueError as error:
            from larbin_py.text import printable

            raise click.BadParameter(printable(str(error))) from None

    return convert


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
    type=click.Choice(["jsonl", "csv", "links", "files", "page"]),
    default="jsonl",
    help="JSON Lines of pages (the default), a CSV of outcomes, a CSV of links, a tree of files, "
    "or just the content.",
)
@click.option(
    "--content",
    "form",
    type=click.Choice(["text", "markdown", "html", "none"]),
    help="The form of each page. By default text for jsonl, and the bytes as served for page.",
)
@click.option(
    "-o", "--output", type=PATH, metavar="PATH", help="A new file; for files, a new or empty folder."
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
@click.option("--distinct", is_flag=True, help="Leave out near-duplicates of earlier pages.")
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
    output: Path | None,
    distinct: bool,
    max_size: int | None,
    **filters: tuple[str, ...],
) -> None:
    """Print the stored pages, or only those at the URLs.

    It also works while the crawl runs. Each filter may be repeated.
    """
    from larbin_py.errors import UsageError
    from larbin_py.export import run
    from larbin_py.export.selection import Filter

    if form and format != "jsonl" and (format != "page" or form == "none"):
        raise UsageError(f"--content {form} does not go with --format {format}")
    if format == "files" and not output:
        raise UsageError("--format files needs a folder: name it with -o")
    if format == "page" and not urls:
        raise UsageError("--format page needs the URL of a page")

    wanted = Filter(**filters)
    found = {each.path.resolve(): each for path in folders or (None,) for each in find_folders(path, conf)}
    limit = _MAX_SIZE if max_size is None else max_size
    order = run.Order(list(found.values()), urls, wanted, format, form, output, distinct, limit)
    try:
        report = run.export(order)
    except BrokenPipeError:  # the reader has all that it wants
        return
    for line in report.notes() + report.faults():
        say(f"larbin: {line}", err=True)
    if report.faults():
        raise SystemExit(1)
