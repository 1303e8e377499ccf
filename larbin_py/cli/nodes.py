"""`larbin run --nodes N`: starts N nodes of a cluster, and starts again any that dies."""

import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from larbin_py.cli.options import say
from larbin_py.conf.parser import quote
from larbin_py.errors import UsageError
from larbin_py.jobs.call import Call
lazy from larbin_py.cli.detach import let_go_of_terminal

RESTART_SECONDS = 1
RunNode = Callable[
    [Call, bool, Callable[[], None]], None
]  # the call, whether from scratch, what to call once up


def supervise(
    call: Call, count: int, run_node: RunNode, *, scratch: bool, ready: Callable[[], None] | None
) -> None:
    if not call.settings().cluster:
        raise UsageError("--nodes needs a shared frontier; set `cluster redis://HOST:PORT` in the conf")
    calls = [_node_call(call, number, detached=bool(ready)) for number in range(1, count + 1)]
    nodes: dict[int, Call] = {}
    stopping: list[int] = []

    def pass_on(number: int, _frame: object = None) -> None:
        stopping.extend([number] * (number != signal.SIGHUP))
        for pid in nodes:
            os.kill(pid, number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    for node in calls:
        pid, is_up = _start(node, run_node, scratch=scratch, detached=bool(ready))
        nodes[pid] = node
        if not is_up or stopping:
            pass_on(signal.SIGTERM)
            break
    if ready and not stopping:
        say(f"{count} nodes are running, supervised by process {os.getpid()}; each logs to its own folder")
        ready()
    worst = 0
    while nodes:
        pid, status = os.wait()
        node, code = nodes.pop(pid), os.waitstatus_to_exitcode(status)
        if code < 0 and not stopping:  # killed. A node that gave up by itself has said why, and stays down.
            say(
                f"{node.settings().crawl_dir.name} died of {signal.Signals(-code).name}; starting it again",
                err=True,
            )
            time.sleep(RESTART_SECONDS)
            if not stopping:
                nodes[_start(node, run_node, scratch=False, detached=bool(ready))[0]] = node
        else:
            worst = max(worst, code)
    raise SystemExit(worst)


def _node_call(call: Call, number: int, *, detached: bool) -> Call:
    settings = call.settings()
    folder = settings.crawl_dir / f"node-{number}"
    node = replace(call, pieces=[*call.pieces, f"crawlDir {quote(folder)}"], first_node=number == 1)
    if settings.log_file or detached:
        node.pieces.append(f"logFile {quote(folder / 'larbin.log')}")
    return node


def _start(call: Call, run_node: RunNode, *, scratch: bool, detached: bool) -> tuple[int, bool]:
    """Returns the node's process id, and whether it came up."""
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        os.close(reading)
        _be_node(call, run_node, writing, scratch=scratch, detached=detached)
    os.close(writing)
    with open(reading, "rb") as pipe:
        return pid, bool(pipe.read(1))


def _be_node(call: Call, run_node: RunNode, pipe: int, *, scratch: bool, detached: bool) -> NoReturn:
    def ready() -> None:
        if detached:
            let_go_of_terminal()
        os.write(pipe, b"!")

    os.environ["TERM"] = "dumb"  # several nodes cannot share one progress line
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    run_node(call, scratch, ready)  # an error goes up to `main`, as in any other process
    sys.exit(0)
