"""Commands that show a crawl's hosts, and act on them."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
lazy import json

import click

from larbin_py.cli.options import connect, crawl_options, find_folders, say
from larbin_py.errors import LarbinError, UsageError
lazy from larbin_py.jobs.stored import hosts_from_disk
lazy from larbin_py.status.control_line import NotRunning
lazy from larbin_py.text import show_duration

_ReadPage = Callable[[dict[str, str]], Any]
_COUNTS = ("queued", "retrying", "pages", "failures")


@click.command()
@click.argument("search", default="", metavar="[SEARCH]")
@crawl_options
@click.option("--failing", is_flag=True, help="Only hosts that need a person.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each host.")
def hosts(search: str, folder: Path | None, conf: Path | None, failing: bool, as_json: bool) -> None:
    """List the hosts, those in trouble first, also when the crawl is not running."""
    # Counts move while the pages are read, and names do not, so in this order each host comes once.
    query = {"search": search, "only": "failing" if failing else "all", "sort": "host", "order": "asc"}
    silent: set[str] = set()
    rows = _rows(_page_reader(folder, conf), query | {"rows": "1000"}, silent)
    if as_json:
        for row in rows:
            click.echo(json.dumps(row))
    else:
        say(f"{'STATE':9} {' '.join(f'{name.upper():>9}' for name in _COUNTS)}  HOST")
        for row in sorted(rows, key=_trouble_first):
            counts = " ".join(f"{row[name]:9,}" for name in _COUNTS)
            say(f"{row['state']:9} {counts}  {row['host']}  {trouble_of(row)}".rstrip())
    if silent:
        raise LarbinError(f"the hosts of these nodes are missing: {', '.join(sorted(silent))}")


def _trouble_first(row: dict[str, Any]) -> tuple[bool, int, int]:
    return row["state"] != "failing", -row["retrying"], -row["queued"]


def _page_reader(folder: Path | None, conf: Path | None) -> _ReadPage:
    try:
        line = connect(folder, conf)
    except NotRunning:
        return partial(hosts_from_disk, find_folders(folder, conf))
    return lambda query: line.ask("view", name="hosts", arguments=query)


def _rows(read_page: _ReadPage, query: dict[str, str], silent: set[str]) -> Iterator[dict[str, Any]]:
    """`silent` gets the nodes that did not answer."""
    while True:
        page = read_page(query)
        silent.update(page.get("silent_nodes", ()))
        yield from page["rows"]
        if not page["next"]:
            return
        query = query | {"after": page["next"]}


def trouble_of(row: dict[str, Any]) -> str:
    parts = [f"{error['outcome']} ({error['detail']})".removesuffix(" ()")] if (error := row["error"]) else []
    if row["next_try"]:
        parts.append(f"next try in {show_duration(max(row['next_try'] - time.time(), 0))}")
    return ", ".join(parts)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@crawl_options
@click.option("-y", "--yes", is_flag=True, help="Do not ask, even if it blocks other hosts too.")
def block(names: tuple[str, ...], folder: Path | None, conf: Path | None, yes: bool) -> None:
    """Stop fetching from domains, addresses or networks. With no name, list those that are blocked."""
    line = connect(folder, conf)
    if not names:
        restraints = line.ask("restraints")
        for entry in restraints["blocked"]:
            say(entry)
        if restraints["conf_list"]:
            say(f"The conf's blockList, {restraints['conf_list']}, is in force too.", err=True)
        if restraints["problem"]:
            raise LarbinError(restraints["problem"])
        return
    reaches = [line.ask("reach", name=name) for name in names]
    for reach in reaches:
        say(reach["text"])
    if any(reach["others"] for reach in reaches) and sys.stdin.isatty() and not yes:
        click.confirm("Go on?", abort=True, err=True)
    line.ask("block", names=names)
    say("Blocked. `larbin unblock` undoes it, and brings back what it dropped.")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@crawl_options
def unblock(names: tuple[str, ...], folder: Path | None, conf: Path | None) -> None:
    """Undo `block`, and queue the URLs that it dropped again."""
    for entry, was_listed in connect(folder, conf).ask("unblock", names=names).items():
        result = "is unblocked, and its URLs go back in the queue" if was_listed else "was not blocked"
        say(f"{entry} {result}.")


@click.command()
@click.argument("name", required=False)
@click.argument("wait", required=False, metavar="[SECONDS]")
@crawl_options
@click.option("--sockets", default="", metavar="N", help="Requests at once, if the wait is 0.")
@click.option("--reset", is_flag=True, help="Go back to the conf's pace.")
def pace(
    name: str | None, wait: str | None, folder: Path | None, conf: Path | None, sockets: str, reset: bool
) -> None:
    """Set the wait between pages for each host in a domain, across restarts.

    With no name, list such paces.
    """
    if bool(name) != (reset or wait is not None) or (reset and wait) or (sockets and not wait):
        raise UsageError("give a name with either the seconds to wait or --reset")
    line = connect(folder, conf)
    if name:
        line.ask("pace", name=name, wait=wait, sockets=sockets)
        change = (
            "go by the conf again" if reset else f"wait {wait} s between pages, or any longer Crawl-delay"
        )
        say(f"{name} and its subdomains {change}.")
        return
    for listed in line.ask("restraints")["paces"]:
        say(f"hostPace {listed['domain']} {listed['wait']:g} {listed['sockets']}")
