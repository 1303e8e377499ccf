"""Our own network goes down. Each test runs again inside a network namespace of its own."""

import contextlib
import subprocess

from tests.support.dns import NameServer
from tests.support.larbin import COMMAND, wait_for, with_constants
from tests.support.web import page

ADDRESS = "192.0.2.1"


def test_the_daemon_waits_and_a_job_gives_up_with_its_queue_intact(sealed, larbin, serve, program):
    if not sealed:
        return

    def address(action):
        subprocess.run([program("ip"), "address", action, f"{ADDRESS}/32", "dev", "lo"], check=True)

    address("add")
    web = serve(default=page(), address=ADDRESS)
    larbin.daemon(f"startUrl {web.url()}", "retries 0 readTimeout 1 connectTimeout 1")
    wait_for(larbin.log)
    address("del")
    larbin("feed", web.url("/1"), web.url("/2"))
    wait_for(lambda: larbin.status()["state"] == "waiting")

    larbin.command = with_constants(engine__cron__MAX_HOLD_SECONDS=1)
    job = ["fetch", "--retries", 0, "-d", "job", web.url("/3")]
    assert "the network is down; the queue is intact" in larbin(*job, expect=1).stderr

    address("add")
    larbin(*job)
    wait_for(lambda: len(larbin.log()) == 3)
    assert {line["outcome"] for line in larbin.log() + larbin.log("job")} == {"success"}


def test_the_daemon_follows_resolv_conf(sealed, larbin, web, dns, tmp_path, program):
    if not sealed:
        return
    web.default = page()
    conf = tmp_path / "resolv.conf"
    conf.write_text(f"nameserver {dns.endpoint}\n")
    subprocess.run([program("mount"), "--bind", conf, "/etc/resolv.conf"], check=True)
    larbin.write_conf(f"startUrl {web.url(host='a.test')}", "retries 0")
    larbin.command = ["sh", "-c", 'exec "$@" run', "-", *COMMAND]  # `larbin` would add dnsServers to "run"
    larbin.until_up(larbin.spawn())
    larbin.command = COMMAND
    wait_for(larbin.log)

    with contextlib.closing(NameServer()) as other:
        other.names["new.example"] = ["127.0.0.1"]  # which the first server denies
        conf.write_text(f"# another network\nnameserver {other.endpoint}\n")
        larbin("feed", web.url(host="new.example"))
        wait_for(lambda: len(larbin.log()) == 2)
    assert list(larbin.outcomes().values()) == ["success", "success"]
