"""Collecting live chat, and exporting it."""

import os
import sys
from pathlib import Path

import click

from larbin_py.cli.options import PATH, job_options, make_call, scratch_option
from larbin_py.errors import LarbinError, UsageError
lazy from larbin_py.cli.running import running
lazy from larbin_py.conf.parser import quote
lazy from larbin_py.conf.room_settings import room_id
lazy from larbin_py.jobs.call import Call
lazy from larbin_py.jobs.rooms import Rooms
lazy from larbin_py.rooms import database, export, unsaved
lazy from larbin_py.rooms.room_files import read_rooms
lazy from larbin_py.text import printable

_TABLES = ("comments", "counts", "events", "gaps", "rooms")


@click.command()
@click.argument("named", nargs=-1, metavar="[ID|URL|FILE]...")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Also collect the N most popular rooms.")
@job_options
@scratch_option
@click.option(
    "--export",
    "table",
    type=click.Choice(_TABLES),
    help="Collect nothing, but print this table, for the rooms given or for all.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(("jsonl", "csv")),
    help="For --export. The default is jsonl, or csv for -o NAME.csv.",
)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="For --export: write here.")
def rooms(
    named: tuple[str, ...],
    top: int | None,
    conf: Path | None,
    folder: Path | None,
    pieces: tuple[str, ...],
    scratch: bool,
    table: str | None,
    form: str | None,
    output: Path | None,
) -> None:
    """Collect the chat of Bilibili live rooms into rooms.db."""
    ids, files = _sort_out(named)
    if table:
        if top or scratch:
            raise UsageError("--export collects nothing, so it takes neither --top nor --scratch")
        as_csv = form == "csv" if form else bool(output and output.suffix.lower() == ".csv")
        _export(make_call("rooms", conf, folder, pieces), table, ids, files, output, as_csv=as_csv)
    elif form or output:
        raise UsageError("--format and -o go with --export TABLE")
    else:
        _collect(make_call("rooms", conf, folder, [*pieces, *_as_conf(ids, files, top)]), scratch=scratch)


def _sort_out(named: tuple[str, ...]) -> tuple[list[int], list[Path]]:
    ids, files = [], []
    for word in named:
        try:
            ids.append(room_id(word))
        except ValueError as error:
            if not os.path.exists(word):
                raise UsageError(f"{error}, nor a file") from None
            files.append(Path(word))
    return ids, files


def _as_conf(ids: list[int], files: list[Path], top: int | None) -> list[str]:
    pieces = [f"roomIds {room} end" for room in ids]
    pieces += [f"roomFile {quote(file)}" for file in files]
    return pieces + ([f"topRooms {top}"] if top else [])


def _collect(call: Call, *, scratch: bool) -> None:
    settings = call.settings()
    rooms = Rooms(settings)
    with running(call, None, settings, service=rooms, scratch=scratch, daemon=True) as session:
        session.run()
        rooms.leave_rooms(session.turn)


def _export(
    call: Call, table: str, ids: list[int], files: list[Path], output: Path | None, *, as_csv: bool
) -> None:
    settings = call.settings()
    file = settings.crawl_dir / database.FILE_NAME
    if "crawl_dir" not in settings.chosen and Path(database.FILE_NAME).is_file():
        file = Path(database.FILE_NAME)
    if output and str(output.resolve()) in (f"{file.resolve()}{end}" for end in ("", "-wal", "-shm")):
        raise UsageError(f"-o {output} would overwrite the database")
    chosen = ids + [room for listing in files for room in read_rooms(listing)]
    if files and not chosen:
        raise UsageError(f"{files[0]} names no room; leave it out to export all rooms")
    with database.reading(file) as db:
        lines = export.lines(db, table, chosen, as_csv=as_csv)
        # Without the byte-order mark, Excel would not take a file for UTF-8.
        encoding, end = "utf-8-sig" if as_csv and output else "utf-8", "\r\n" if as_csv else "\n"
        with open(
            output or sys.stdout.fileno(), "w", encoding=encoding, newline="", closefd=bool(output)
        ) as stream:
            stream.writelines(line + end for line in (map(printable, lines) if stream.isatty() else lines))
    if (kept := unsaved.file_beside(file)).exists():
        raise LarbinError(f"the rows in {kept} are left out; collect once more, which adds them to {file}")
