"""The whole engine: one thread, going round seven phases."""

import sqlite3

from larbin_py.engine.check_all import check_all
from larbin_py.engine.core import Global
from larbin_py.engine.cron import cron, start_timers
from larbin_py.engine.fetch_dns import fetch_dns
from larbin_py.engine.fetch_open import fetch_open
from larbin_py.engine.read_input import read_input
from larbin_py.engine.recovery import write_failed
from larbin_py.engine.render import render
from larbin_py.engine.sequencer import sequencer


def start(g: Global) -> None:
    start_timers(g)


def run(g: Global) -> None:
    while g.running:
        turn(g)


def turn(g: Global) -> None:
    """No phase blocks or runs unbounded. One that leaves work undone sets `g.busy`."""
    started, slept = g.poller.tick(), g.poller.slept
    g.busy = False
    try:
        cron(g)  # timers: timeouts, checkpoints, rates; slices of long work; the end
        if g.job and not g.disk_trouble:
            read_input(g)  # files and the input port -> the scheduler
            sequencer(g)  # accepted URLs and due retries -> each site's queue
            render(g)  # pages that wait for a tab; what their scripts ask for
            fetch_dns(g)  # sites that need an address
            fetch_open(g)  # sites whose turn has come -> robots.txt or the next page
        check_all(g)  # select; move bytes; finished fetches -> readers, outputs
    except (OSError, sqlite3.OperationalError) as error:  # sockets keep their errors to themselves
        write_failed(g, error)
    g.longest_turn = max(g.longest_turn, g.poller.tick() - started - (g.poller.slept - slept))
