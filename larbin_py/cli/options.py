"""Options that several commands share."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

lazy from larbin_py.conf.parser import load, quote
lazy from larbin_py.jobs.call import Call
lazy from larbin_py.state.folder import CrawlFolder
lazy from larbin_py.status.control_line import ControlLine, NotRunning
lazy from larbin_py.text import printable

PATH = click.Path(path_type=Path)


def combined[Command: Callable[..., Any]](
    *options: Callable[[Command], Command],
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


conf_option = click.option("-c", "--conf", type=PATH, metavar="FILE", help="A larbin.conf.")
folder_option = click.option("-d", "--dir", "folder", type=PATH, metavar="DIR", help="The crawl folder.")
set_option = click.option(
    "-s",
    "--set",
    "pieces",
    multiple=True,
    metavar="'KEY VALUE'",
    help="Conf text that replaces the file's value.",
)
scratch_option = click.option(
    "-scratch", "--scratch", is_flag=True, help="Forget the crawl's state first. Stored pages stay."
)
# For commands that act on a crawl: pass `conf` and `folder` to `find_folder`.
crawl_options = combined(folder_option, conf_option)
# For jobs: pass `conf`, `folder` and `pieces` to `make_call`.
job_options = combined(conf_option, folder_option, set_option)


def find_folder(folder: Path | None, conf: Path | None) -> CrawlFolder:
    return find_folders(folder, conf)[0]


def find_folders(folder: Path | None, conf: Path | None) -> list[CrawlFolder]:
    """One, unless it is a cluster's."""
    if conf and not folder:
        chosen = load("run", conf).chosen.get("crawl_dir")
        folder = chosen if isinstance(chosen, Path) else None
    return CrawlFolder.find_all(folder)


def connect(folder: Path | None, conf: Path | None) -> ControlLine:
    """To the running crawl; in a cluster, to any of its nodes. Raises NotRunning."""
    *others, last = find_folders(folder, conf)
    for node in others:
        with contextlib.suppress(NotRunning):
            return ControlLine(node.control_socket)
    return ControlLine(last.control_socket)


def make_call(
    job: str, conf: Path | None, folder: Path | None, pieces: tuple[str, ...] | list[str], **fields: Any
) -> Call:
    pieces = [*pieces, *([f"crawlDir {quote(folder)}"] if folder else [])]
    return Call(job, conf=str(conf) if conf else None, pieces=pieces, **fields)


def say(text: str, *, err: bool = False) -> None:
    """Print one line that may hold text from users or the web."""
    click.echo(printable(text), err=err)
