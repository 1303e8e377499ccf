"""The files in conf/ for systemd, logrotate and Prometheus, each tried with its own program."""

import gzip
import itertools
import json
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.larbin import wait_for
from tests.support.web import free_port, page

CONF = Path(__file__).resolve().parents[2] / "conf"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_that_it_is_ready_and_alive(larbin, tmp_path, abstract):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" * abstract + f"{tmp_path}/notify")
        systemd.settimeout(30)
        larbin.env.update(NOTIFY_SOCKET="@" * abstract + f"{tmp_path}/notify", WATCHDOG_USEC="100000")
        larbin.write_conf()
        larbin.spawn("run")
        assert systemd.recv(100) == b"READY=1" and larbin.status()
        assert [systemd.recv(100) for _ in range(3)] == [b"WATCHDOG=1"] * 3
    assert larbin.status()["state"] == "idle"


def test_the_unit_is_sound(program, tmp_path):
    unit = (CONF / "larbin.service").read_text().replace("/opt/larbin/bin/larbin", sys.executable)
    (tmp_path / "larbin.service").write_text(unit)
    assert "larbin.service" not in run(program("systemd-analyze"), "verify", tmp_path / "larbin.service")


def test_logrotate_loses_no_line_of_a_running_crawl(larbin, web, program, tmp_path):
    rule = (CONF / "larbin.logrotate").read_text().replace("/var/lib/larbin", str(larbin.folder))
    (tmp_path / "rule").write_text(rule.replace("su larbin larbin", ""))
    (tmp_path / "rule").chmod(0o644)
    numbers = itertools.count()
    web.default = lambda _: page(f"/{next(numbers)}")
    daemon = larbin.daemon(f"startUrl {web.url()}", "depthInSite none", "waitDuration 0.05")
    for _ in range(2):
        wait_for(larbin.log)
        run(program("logrotate"), "--force", "--state", tmp_path / "status", tmp_path / "rule")
    wait_for(larbin.log)
    daemon.terminate()
    daemon.wait()
    rotated = gzip.decompress((larbin.folder / "crawl.jsonl.2.gz").read_bytes())
    rotated += (larbin.folder / "crawl.jsonl.1").read_bytes()
    logged = [line["url"] for line in (*map(json.loads, rotated.splitlines()), *larbin.log())]
    assert logged == [record.url for record in larbin.records()]


def test_the_alerts_fire_when_they_should(program):
    run(program("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_the_alerts_ask_for_what_a_daemon_tells(larbin):
    port = free_port()
    larbin.daemon(f"httpPort {port}", "archiveTo archive", "minFreeDisk 1000000G")
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as answer:
        told = answer.read().decode()
    asked = set(re.findall(r"larbin_\w+(?:\{.*?\})?", (CONF / "alerts.yml").read_text()))
    assert {series for series in asked if f"\n{series} " not in told} == {'larbin_limited_by{what="paused"}'}
