"""The `larbin` command. The commands import lazily, so that each loads only what it needs."""

import sys

import click

from larbin_py import runtime
from larbin_py.cli import control, daemon, export, hosts, jobs, rooms, signals, stored
from larbin_py.errors import LarbinError
from larbin_py.version import __version__
lazy from larbin_py.text import printable

_COMMANDS = (
    *(daemon.run, jobs.crawl, jobs.fetch, jobs.mirror, rooms.rooms, daemon.demo, daemon.check),
    *(control.feed, control.status, control.why, control.pause, control.resume, control.reload, control.stop),
    *(hosts.hosts, hosts.block, hosts.unblock, hosts.pace),
    *(export.export, stored.retry, stored.recrawl),
)


class _Larbin(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # As with Larbin, no command means the daemon.
        if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")):
            args = ["run", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Larbin, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="larbin-py")
@click.pass_context
def larbin(context: click.Context) -> None:
    """A fast, polite web crawler that loses nothing when killed.

    With no command, it is `larbin run`.
    """
    signals.release(daemon=context.invoked_subcommand in ("run", "rooms"))


def main() -> None:
    runtime.starting()
    try:
        larbin(prog_name="larbin")
    except LarbinError as error:
        fail(str(error), error.exit_status)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def fail(message: str, exit_status: int) -> None:
    click.echo(f"larbin: {printable(message)}", err=True)
    sys.exit(exit_status)
