"""The commands for jobs that need no conf and end by themselves."""

import contextlib
import os
from pathlib import Path
from typing import Any
lazy import tempfile

import click

from larbin_py.cli.options import PATH, combined, job_options, make_call, say, scratch_option
from larbin_py.errors import UsageError
lazy from larbin_py.cli.link_check import check_links
lazy from larbin_py.cli.summary import run_to_end
lazy from larbin_py.conf.parser import parse, quote
lazy from larbin_py.conf.tokens import Tokens
lazy from larbin_py.inputs.arguments import sort_arguments
lazy from larbin_py.jobs.crawl import CrawlJob
lazy from larbin_py.jobs.fetch import FetchJob
lazy from larbin_py.jobs.mirror.job import MirrorJob
lazy from larbin_py.state.folder import MIRROR_STATE

# Each of these flags is a shorter way to set a key.
_KEYS = {
    "connections": "pagesConnexions",
    "per_host": "siteConnexions",
    "wait": "waitDuration",
    "timeout": "readTimeout",
    "retries": "retries",
    "limit_rate": "bondWidth",
    "min_speed": "minSpeed",
    "user_agent": "UserAgent",
    "cookies": "cookieFile",
    "ignore_robots": "ignoreRobots",
    "status_port": "httpPort",
    "depth": "depthInSite",
    "include": "include",
    "exclude": "exclude",
    "max_pages": "limitPage",
    "requisites": "getRequisites",
}
# The link check keeps no page, so with any of these settings a crawl follows it.
_ASK_FOR_PAGES = {"crawl_dir", "output_mode", "callbacks"}
_usual_options = combined(
    job_options,
    scratch_option,
    click.option("-j", "--connections", metavar="N", help="Sockets in all."),
    click.option("--per-host", metavar="N", help="Sockets to one host."),
    click.option("-w", "--wait", metavar="S", help="Seconds between pages of one host."),
    click.option("--timeout", metavar="S", help="Seconds to wait for a silent server."),
    click.option("--retries", metavar="N", help="Further tries after a passing failure."),
    click.option("--limit-rate", metavar="SIZE", help="Bytes a second, as in 500k."),
    click.option("--min-speed", metavar="SIZE", help="Drop a transfer below this many bytes a second."),
    click.option("-A", "--user-agent", metavar="NAME", help="The agent name."),
    click.option("--cookies", metavar="FILE", help="A cookies.txt from a browser, curl or wget, to log in."),
    click.option("--ignore-robots", is_flag=True, help="Ignore robots.txt. Only with the owner's consent."),
    click.option("--status-port", metavar="PORT", help="Serve the status page."),
    click.option("--include", multiple=True, metavar="REGEX", help="Take only URLs that hold a match."),
    click.option("--exclude", multiple=True, metavar="REGEX", help="Leave out URLs that hold a match."),
    click.option("-q", "--quiet", is_flag=True, help="Print only what went wrong."),
)
_render_option = click.option(
    "--render", is_flag=True, help="Run the scripts of pages that need it, in Chromium."
)
_depth_option = click.option("--depth", metavar="N", help="Levels of links to follow.")


def _pieces(flags: dict[str, Any]) -> list[str]:
    """The conf text of -s and of the flags."""
    pieces = [*["render auto"] * flags.get("render", False), *flags["pieces"]]  # -s may make it "all"
    for flag, key in _KEYS.items():
        given = flags.get(flag)
        for value in given if isinstance(given, tuple) else [given] * (given not in (None, False)):
            pieces.append(key if value is True else f"{key} {quote(value)}")
            parse(Tokens(pieces[-1], f"--{flag.replace('_', '-')}", numbered=False), {})
    return pieces


@click.command()
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@_usual_options
@_depth_option
@_render_option
@click.option("--max-pages", metavar="N", help="End after this many pages.")
@click.option(
    "-p", "--requisites", is_flag=True, help="Also fetch images, scripts and styles, so that it replays."
)
@click.option("--broken-links", is_flag=True, help="Check every link, and print those that are broken.")
@click.option("--json", "as_json", is_flag=True, help="With --broken-links, print JSON Lines.")
def crawl(
    urls: tuple[str, ...], conf: Path | None, folder: Path | None, broken_links: bool, **flags: Any
) -> None:
    """Crawl everything beneath these URLs, then end."""
    if flags["as_json"] and not broken_links:
        raise UsageError("--json goes with --broken-links; for a crawl's pages, use `larbin export`")
    call = make_call("crawl", conf, folder, _pieces(flags), arguments=sorted(set(urls)))
    settings, exit_status = call.settings(), 0
    if broken_links:
        exit_status, stopped = check_links(call, urls, as_json=flags["as_json"], quiet=flags["quiet"])
        if stopped or _ASK_FOR_PAGES.isdisjoint(settings.chosen):
            raise SystemExit(exit_status)
    crawled = run_to_end(call, CrawlJob(urls), settings, scratch=flags["scratch"], quiet=flags["quiet"])
    raise SystemExit(crawled or exit_status)


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@_usual_options
@_render_option
@click.option(
    "-o",
    "--output",
    type=click.Choice(["warc", "files", "jsonl"]),
    help="WARC files (the default), plain files under files/, or JSON Lines on standard output.",
)
def fetch(
    sources: tuple[str, ...], conf: Path | None, folder: Path | None, output: str | None, **flags: Any
) -> None:
    """Fetch URLs, files of URLs or -, following no links, then end."""
    urls, files, pipes = sort_arguments(sources)
    prints = output == "jsonl"
    pieces = [f"outputMode {'none' if prints else output}"] * bool(output) + _pieces(flags)
    arguments = [*urls, *(str(file.absolute()) for file in files), *["-"] * bool(pipes)]
    call = make_call(
        "fetch", conf, folder, pieces, arguments=arguments, options={"urls": len(urls), "prints": prints}
    )
    job = FetchJob(urls, files, pipes, prints=prints)
    raise SystemExit(run_to_end(call, job, call.settings(), scratch=flags["scratch"], quiet=flags["quiet"]))


@click.command()
@click.argument("urls", nargs=-1, required=True, metavar="[NAME=]URL...")
@click.argument("into", type=PATH, metavar="DIR")
@_usual_options
@_depth_option
@click.option(
    "-e", "--ext", "extensions", multiple=True, metavar="EXT,...", help="Take only files that end so."
)
@click.option("-n", "--dry-run", is_flag=True, help="List what would be fetched, and create nothing.")
def mirror(
    urls: tuple[str, ...], into: Path, conf: Path | None, folder: Path | None, dry_run: bool, **flags: Any
) -> None:
    """Copy directory listings into DIR.

    One URL fills DIR. Several go under DIR/host/path, or under the names given.
    """
    if "://" in str(into) or str(into).startswith(("http:/", "https:/")):
        raise UsageError("the last argument must be the folder to copy into")
    extensions = [
        word.strip("*. ").lower() for words in flags["extensions"] for word in words.split(",") if word
    ]
    pieces = _pieces(flags)
    if flags["connections"] and not flags["per_host"]:  # a mirror mostly has one host
        pieces.insert(0, f"siteConnexions {flags['connections']}")
    with contextlib.ExitStack() as undo:
        if dry_run:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        elif folder and _device(folder) != _device(into):
            raise UsageError("-d must be on the same file system as DIR, so that files can arrive whole")
        options = {"into": str(into), "extensions": extensions}
        call = make_call(
            "mirror", conf, folder or into / MIRROR_STATE, pieces, arguments=list(urls), options=options
        )
        job = MirrorJob(call, _would_fetch if dry_run else None)
        quiet = flags["quiet"] or dry_run
        raise SystemExit(run_to_end(call, job, call.settings(), scratch=flags["scratch"], quiet=quiet))


def _would_fetch(url: str, path: Path) -> None:
    say(f"{url} -> {os.path.relpath(path)}{' (if it has changed)' * path.exists()}")


def _device(path: Path) -> int:
    return (
        next(place for place in (path.absolute(), *path.absolute().parents) if place.exists()).stat().st_dev
    )
