"""Signals at any time, bad confs, a clock that is set, and few open files."""

import datetime
import resource
import signal
import sys
import time

import pytest

from tests.support.larbin import wait_for
from tests.support.web import in_turn, page, reply


def after(*lines):
    """The command, run after some lines of Python."""
    return [sys.executable, "-c", "\n".join([*lines, "import larbin_py.__main__"])]


def signal_at_import(module, number):
    return after(
        "import os, sys",
        f"sys.addaudithook(lambda event, args: event == 'import' and args[0] == {module!r} and os.kill(os.getpid(), {int(number)}))",
    )


def clock_set_by(file):
    return after(
        "import pathlib, time; real = time.time",
        f"time.time = lambda: real() + int(pathlib.Path({str(file)!r}).read_text())",
    )


@pytest.mark.parametrize("module", ["click", "larbin_py.conf.parser", "larbin_py.engine.core"])
def test_sighup_during_the_start_is_a_reload(larbin, module):
    larbin.command = signal_at_import(module, signal.SIGHUP)
    daemon = larbin.daemon()
    wait_for(lambda: "reloaded" in daemon.errors.read_text())
    daemon.send_signal(signal.SIGUSR1)
    daemon.terminate()
    assert daemon.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_during_the_start_ends_another_job_with_no_traceback(larbin, web, number):
    larbin.command = signal_at_import("click", number)
    done = larbin("fetch", web.url(), expect=None, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    assert done.returncode in (1, -number)
    assert not web.requests


def test_no_bad_conf_ends_the_daemon(larbin, web):
    web.default = page()
    daemon, long_name = larbin.daemon(), "x" * 5000
    bad = ["startUrl http://a.test,b.test/", "blockList .", "inputFile \0", "caFile \0", "blockList \0"]
    bad += [f"{key} {long_name}" for key in ("inputFile", "inputDir", "blockList", "caFile")]
    bad.append("sourceAddress fe80::1%lo")
    for count, line in enumerate(bad, 1):
        larbin.write_conf(line)
        daemon.send_signal(signal.SIGHUP)
        wait_for(
            lambda count=count: daemon.errors.read_text().count("not reloaded") == count or daemon.poll()
        )
        assert daemon.poll() is None, line
    larbin.write_conf(bad[0])
    assert "a.test,b.test" in larbin("check", expect=2).stderr
    larbin("feed", web.url())
    assert wait_for(larbin.log)[0]["outcome"] == "success"


def test_waits_from_a_run_with_a_fast_clock_last_no_longer_than_they_should(larbin, serve, web, tmp_path):
    (step := tmp_path / "step").write_text("86400")
    web.default, web.routes["/busy"] = page(), in_turn(reply(status=503, Retry_After=1), page())
    down = serve({"/robots.txt": reply(status=500)}, default=page(), address="127.0.0.2")
    conf = "waitDuration 0.2 retryWait 1 retries 5"
    larbin.command = clock_set_by(step)
    daemon = larbin.daemon(conf, *(f"startUrl {url}" for url in (web.url(), web.url("/busy"), down.url())))
    wait_for(lambda: "/busy" in web.paths and down.requests)
    daemon.terminate()
    daemon.wait()

    step.write_text("0")
    down.routes.clear()
    larbin.crawl_all(conf, timeout=30)
    assert list(larbin.outcomes().values()) == ["success"] * 3
    first, second = (request.time for request in web.requests if request.target == "/busy")
    assert second - first >= 1
    larbin("recrawl")
    assert web.paths.count("/") == 2


@pytest.mark.parametrize("seconds", [3600, -3600])
def test_records_follow_a_clock_that_is_set(larbin, web, tmp_path, seconds):
    (step := tmp_path / "step").write_text("0")
    web.routes["/"] = in_turn(reply(status=404), page())
    larbin.command = clock_set_by(step)
    daemon = larbin.daemon()
    (tmp_path / "draft").write_text(str(seconds))
    (tmp_path / "draft").replace(step)
    before = time.time() + seconds - 1
    larbin("feed", web.url())
    wait_for(larbin.log)
    larbin("retry")
    wait_for(lambda: len(larbin.log()) == 2)
    daemon.terminate()
    daemon.wait()
    dates = [line["time"] for line in larbin.log()] + [
        record.headers["WARC-Date"] for record in larbin.records()
    ]
    assert len(dates) == 4
    for date in dates:
        assert before < datetime.datetime.fromisoformat(date).timestamp() < time.time() + seconds


def test_a_wait_survives_a_restart_after_the_clock_was_set_forward(larbin, web, tmp_path):
    (step := tmp_path / "step").write_text("0")
    web.default = page()
    larbin.command = clock_set_by(step)
    daemon = larbin.daemon("waitDuration 3")
    (tmp_path / "draft").write_text("3600")
    (tmp_path / "draft").replace(step)
    larbin("feed", web.url("/1"), web.url("/2"))
    wait_for(lambda: web.paths)
    daemon.terminate()
    daemon.wait()
    larbin.crawl_all("waitDuration 3")
    first, second = web.page_requests
    assert second.time - first.time >= 3


def open_files(limit):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))


def test_too_few_open_files_are_refused_by_name(larbin, web):
    assert "ulimit -n" in larbin("fetch", web.url(), expect=2, preexec_fn=open_files(24)).stderr
    assert not web.requests


@pytest.mark.parametrize("limit", [35, 64])
def test_few_open_files_mean_few_sockets(larbin, web, limit):
    chunk = b"50000\r\n" + bytes(0x50000) + b"\r\n"
    web.default = [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", chunk, 0.02, b"0\r\n\r\n"]
    starts = [f"startUrl {web.url(host=f'h{n}.test')}" for n in range(40)]
    larbin.crawl_all(*starts, "ipConnexions 50", preexec_fn=open_files(limit), timeout=30)
    assert list(larbin.outcomes().values()) == ["success"] * len(web.paths) == ["success"] * 40
