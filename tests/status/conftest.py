import contextlib
import re
import threading
from types import SimpleNamespace

import pytest

from larbin_py.net.listener import listen_tcp
from larbin_py.net.poller import Poller
from larbin_py.state.folder import CrawlFolder
from larbin_py.status.server import StatusServer
from tests.status.helpers import CHROMIUM_FLAGS, Site
from tests.support.larbin import wait_for
from tests.support.web import free_port


@pytest.fixture
def start(larbin):
    """Starts the real daemon with its page, and with these lines in its conf."""

    def start(*lines):
        process = larbin.daemon(f"httpPort {free_port()}", *lines)
        logged = wait_for(lambda: re.search(r"status page: \S+:(\d+)/", process.errors.read_text()))
        site = Site(int(logged[1]), larbin.folder / "state" / "token")
        site.process = process
        return site

    return start


@pytest.fixture
def scripted(tmp_path):
    """A server whose console the test fills in, for faults that a daemon cannot be made to have."""
    folder, poller = CrawlFolder(tmp_path), Poller()
    folder.state.mkdir()
    console, sock = SimpleNamespace(folder=folder), listen_tcp("127.0.0.1", 0)
    server, ended = StatusServer(poller, console, sock), threading.Event()
    site = Site(sock.getsockname()[1], folder.token_file)
    site.console, site.poller, site.server, site.escaped = console, poller, server, []

    def loop():
        while not ended.is_set():
            try:
                poller.run_timers()
                poller.poll(0.02)
            except Exception as error:
                site.escaped.append(error)

    (thread := threading.Thread(target=loop)).start()
    yield site
    ended.set()
    thread.join()
    server.close()
    poller.close()
    assert not site.escaped


@pytest.fixture(scope="module")
def browser(program):
    executable, api = program("chromium"), pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=30_000)
    with (
        api.sync_playwright() as playwright,
        contextlib.closing(
            playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        ) as browser,
    ):
        yield browser


@pytest.fixture
def tab(browser):
    """Fails the test on any error in a script."""
    with contextlib.closing(browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB")) as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error.stack))
        yield tab
    assert not errors
