"""What a daemon with default settings shows to other machines and other users."""

import contextlib
import os
import pty
import socket
import stat

import pytest

from tests.support.larbin import wait_for
from tests.support.web import free_port


def test_the_page_and_the_input_port_listen_on_one_address(start):
    input_port = free_port()
    site = start(f"inputPort {input_port}")
    for port in (site.port, input_port):
        socket.create_connection(("127.0.0.1", port)).close()
        with pytest.raises(ConnectionRefusedError):  # a listener on every address would answer here
            socket.create_connection(("127.0.0.2", port)).close()


def test_the_state_is_private_whatever_the_umask_and_its_old_mode(larbin):
    (state := larbin.folder / "state").mkdir()
    state.chmod(0o777)
    larbin.daemon(f"httpPort {free_port()}", umask=0)
    modes = {name: stat.S_IMODE((state / name).stat().st_mode) for name in (".", "token", "control.sock")}
    assert modes == {".": 0o700, "token": 0o600, "control.sock": 0o600}


def test_each_crawl_has_a_token_of_its_own(larbin, start):
    first = start()
    first.post("/api/stop")
    first.process.wait()
    (larbin.folder / "state/token").unlink()
    second = start()
    assert second.ask("POST", "/api/pause", headers=first.bearer).status == 401


def test_a_log_file_gets_no_token_even_from_a_terminal(larbin):
    with contextlib.ExitStack() as undo:
        screen, terminal = pty.openpty()
        undo.callback(os.close, screen)
        undo.callback(os.close, terminal)
        larbin.env["TERM"] = "xterm"
        larbin.daemon(f"httpPort {free_port()}", "logFile crawl.log", stderr=terminal)
        log = larbin.folder / "crawl.log"
        wait_for(lambda: "status page" in log.read_text())
        assert (larbin.folder / "state/token").read_text().strip() not in log.read_text()
        larbin.close()
