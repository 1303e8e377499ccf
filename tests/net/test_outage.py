"""Our own network goes down. Each test runs again inside a network namespace of its own."""

import os
import subprocess
import sys

import pytest

from tests.support.larbin import wait_for, with_constants
from tests.support.web import page

ADDRESS = "192.0.2.1"


@pytest.fixture
def sealed(request, program):
    """Runs `ip address ACTION` for the server's address; or None outside, after the test has passed inside."""
    ip = program("ip")
    if "LARBIN_SEALED" in os.environ:
        return lambda action: subprocess.run(
            [ip, "address", action, f"{ADDRESS}/32", "dev", "lo"], check=True
        )
    if subprocess.run([program("unshare"), "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs root, for a network namespace")
    inside = [
        "unshare",
        "--net",
        "sh",
        "-c",
        f'{ip} link set lo up && exec "$@"',
        "-",
        sys.executable,
        "-m",
        "pytest",
        request.node.nodeid,
    ]
    done = subprocess.run(
        inside,
        cwd=request.config.rootpath,
        env=os.environ | {"LARBIN_SEALED": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return None


def test_the_daemon_waits_and_a_job_gives_up_with_its_queue_intact(sealed, larbin, serve):
    if not sealed:
        return
    sealed("add")
    web = serve(default=page(), address=ADDRESS)
    larbin.daemon(f"startUrl {web.url()}", "retries 0 readTimeout 1 connectTimeout 1")
    wait_for(larbin.log)
    sealed("del")
    larbin("feed", web.url("/1"), web.url("/2"))
    wait_for(lambda: larbin.status()["state"] == "waiting")

    larbin.command = with_constants(engine__cron__MAX_HOLD_SECONDS=1)
    job = ["fetch", "--retries", 0, "-d", "job", web.url("/3")]
    assert "the network is down; the queue is intact" in larbin(*job, expect=1).stderr

    sealed("add")
    larbin(*job)
    wait_for(lambda: len(larbin.log()) == 3)
    assert {line["outcome"] for line in larbin.log() + larbin.log("job")} == {"success"}
