"""Commands that act on a running crawl."""

import contextlib
from pathlib import Path
from typing import Any
lazy import json

import click

from larbin_py.cli.hosts import trouble_of
from larbin_py.cli.options import connect, crawl_options, find_folders, say
from larbin_py.errors import LarbinError
lazy from larbin_py.cli.feeding import feed_sources
lazy from larbin_py.jobs.stored import story_from_disk
lazy from larbin_py.state.folder import CrawlFolder
lazy from larbin_py.status.control_line import ControlLine, NotRunning
lazy from larbin_py.status.why import Answer, Story, best_of, follow
lazy from larbin_py.text import count_of, show_duration, show_rate, show_size

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def _print_facts(facts: list[Any]) -> None:
    width = max((len(name) for name, _ in facts), default=0)
    for name, value in facts:
        say(f"  {name:{width}}  {value}")


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@crawl_options
@click.option(
    "--priority", type=click.IntRange(-(2**31) + 1, 2**31 - 1), metavar="N", help="Higher goes first."
)
@click.option("--depth", type=click.IntRange(0, 2**31 - 1), metavar="N", help="Levels of links to follow.")
@click.option("--tag", help="A label for crawl.jsonl.")
@click.option("--again", is_flag=True, help="Fetch URLs that were fetched before, too.")
def feed(
    sources: tuple[str, ...], folder: Path | None, conf: Path | None, again: bool, **defaults: Any
) -> None:
    """Add URLs, files of URLs or - to the running crawl.

    It returns once they are safe on disk. The options apply where a line does not say otherwise.
    """
    if feed_sources(connect(folder, conf), sources, defaults | {"again": again}):
        raise SystemExit(1)


@click.command()
@crawl_options
@_json_option
def status(folder: Path | None, conf: Path | None, as_json: bool) -> None:
    """Show how the running crawl is doing."""
    figures = connect(folder, conf).ask("status")
    if as_json:
        _print_json(figures)
        return
    sockets, limit, uptime = figures["sockets"], figures["limited_by"], show_duration(figures["uptime_s"])
    say(f"{figures['state']}: larbin {figures['job']} in {figures['folder']}, for {uptime}")
    if page := connect(folder, conf).ask("page"):
        say(f"status page: {page}")
    if summary := figures.get("summary"):
        say(f"  {summary}")
        return
    rates = f"{show_rate(figures['pages_per_s'])}/s, {show_size(figures['bytes_per_s'])}/s"
    outcomes = sorted(figures["outcomes"].items(), key=lambda item: -item[1])
    facts = [
        ("Pages", f"{figures['pages']:,} ({rates})"),
        ("Queued", _queued(figures)),
        ("Outcomes", ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes) or "none yet"),
        ("Hosts", f"{figures['hosts']['known']:,}"),
        *_failing(figures),
        ("Sockets", f"{sockets['active']:,} of {sockets['limit']:,} in use"),
        (
            "Memory",
            f"{show_size(figures['memory_bytes'])}; disk free: {show_size(figures['disk_free_bytes'])}",
        ),
        (
            "Limited by",
            f"{limit['what']}. {limit['text']}" + (f" See {limit['key']}." if limit["key"] else ""),
        ),
    ]
    facts += [("Such as", ", ".join(limit["hosts"]))] if limit["hosts"] else []
    facts += [("Archive", _archive(figures["archive"]))] if figures["archive"] else []
    _print_facts(facts + [("Node", _node(node)) for node in figures.get("nodes", ())])


def _queued(figures: dict[str, Any]) -> str:
    parts = [f"{figures['queued']:,}"]
    if figures["retrying"]:
        parts.append(f"{figures['retrying']:,} of them for another try")
    if figures["time_left_s"]:
        parts.append(f"about {show_duration(figures['time_left_s'])} left")
    return "; ".join(parts)


def _failing(figures: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [f"{row['host']}: {trouble_of(row)}" for row in figures["failing_hosts"]]
    if (more := figures["hosts"]["failing"] - len(lines)) > 0:
        lines.append(f"and {more:,} more; see `larbin hosts --failing`")
    return [("" if number else "Failing", line) for number, line in enumerate(lines)]


def _archive(archive: dict[str, Any]) -> str:
    waiting = f"{archive['waiting_files']:,} waiting ({show_size(archive['waiting_bytes'])})"
    text = f"{count_of(archive['moved_files'], 'file')} moved to {archive['to']}, {waiting}"
    if archive["error"]:
        text += f"; failing for {show_duration(archive['failing_s'])}: {archive['error']}"
    return text


def _node(node: dict[str, Any]) -> str:
    parts = [node["state"], f"{node['pages']:,} pages", f"{node['partitions']} partitions"]
    if node["archive"] and node["archive"]["error"]:
        parts.append(f"its archive is failing: {node['archive']['error']}")
    return f"{node['name']}: {', '.join(parts)}"


@click.command()
@click.argument("url")
@crawl_options
@_json_option
def why(url: str, folder: Path | None, conf: Path | None, as_json: bool) -> None:
    """Tell what became of a URL, also when the crawl is not running."""
    try:
        story = connect(folder, conf).ask("why", url=url)
    except NotRunning:
        story = _story_from_disk(find_folders(folder, conf), url)
    if as_json:
        _print_json(story)
        return
    say(story["url"])
    say(f"{story['state']}{' (' + story['outcome'] + ')' if story['outcome'] else ''}: {story['summary']}")
    chain = story["chain"][:-1]
    links = [("" if step else "Found through", link) for step, link in enumerate(chain)]
    _print_facts([*story["facts"], *links, ("What to do", story["advice"])])


def _story_from_disk(folders: list[CrawlFolder], url: str) -> dict[str, Any]:
    def tell(text: str, answer: Answer) -> None:
        answer(best_of([story_from_disk(found, text) for found in folders]))

    stories: list[Story] = []
    follow(tell, url, stories.append)
    return stories[0]


@click.command()
@crawl_options
def pause(folder: Path | None, conf: Path | None) -> None:
    """Start no more requests until `resume`."""
    connect(folder, conf).ask("pause")
    say("paused")


@click.command()
@crawl_options
def resume(folder: Path | None, conf: Path | None) -> None:
    """Go on after `pause`."""
    connect(folder, conf).ask("resume")
    say("resumed")


@click.command()
@crawl_options
def reload(folder: Path | None, conf: Path | None) -> None:
    """Read the conf again. A bad one leaves the old in force."""
    say(connect(folder, conf).ask("reload"))


@click.command()
@crawl_options
def stop(folder: Path | None, conf: Path | None) -> None:
    """Stop the crawl cleanly, and wait until it has."""
    line, folders = connect(folder, conf), find_folders(folder, conf)
    if nodes := line.ask("status").get("nodes"):
        _stop_nodes(folders, {node["name"] for node in nodes if node["state"] != "gone"})
    else:
        line.ask("stop")
    for found in folders:
        found.wait_until_released()
    say("stopped")


def _stop_nodes(folders: list[CrawlFolder], running: set[str]) -> None:
    """Each node in these folders is told directly, so only those elsewhere depend on the cluster's server."""
    lines = []
    for found in folders:
        with contextlib.suppress(LarbinError):  # it is not running
            line = ControlLine(found.control_socket)
            running -= {node["name"] for node in line.ask("status")["nodes"] if node["self"]}
            lines.append(line)
    errors = []
    for line in lines:
        try:
            line.ask("stop")
        except LarbinError as error:
            errors.append(error)
    if running and len(errors) == len(lines):
        raise LarbinError(
            f"the nodes here are stopping, but these could not be told: {', '.join(sorted(running))}. "
            "Stop them where they run, since the cluster's server cannot be used"
        )
