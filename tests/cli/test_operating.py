"""Running the daemon: going into the background, live control, feeding, and logs."""

import gzip
import json
import os
import pty
import signal
import socket
import stat
import subprocess
import sys

from tests.support.larbin import wait_for
from tests.support.web import free_port, page


def test_detach_status_and_stop(larbin, web):
    web.default = page()
    deep = "d" * 120  # past the length of a socket's path
    larbin.write_conf(f"startUrl {web.url()} crawlDir {deep}", "logSize 300 fetchInfo")
    assert "running as process" in larbin("run", "--detach").stdout
    try:
        assert "another larbin" in larbin("run", "--detach", expect=1).stderr
        larbin("feed", "-c", "larbin.conf", *(web.url(f"/{n}") for n in range(9)))
        wait_for(lambda: json.loads(larbin("status", "--json", "-d", deep).stdout)["pages"] == 10)
        assert "10 success" in larbin("status", "-d", deep).stdout
        modes = [
            stat.S_IMODE((larbin.folder / deep / name).stat().st_mode)
            for name in ("state", "state/control.sock")
        ]
        assert modes == [0o700, 0o600]
    finally:
        larbin("stop", "-d", deep)
    assert "no crawl is running" in larbin("status", "-d", deep, expect=1).stderr
    assert "the operator stopped it" in (larbin.folder / deep / "larbin.log").read_text()
    assert (larbin.folder / deep / "larbin.log.1").exists()


def test_plain_larbin_is_the_daemon_and_warns_without_from(larbin):
    assert "no larbin.conf here" in larbin(expect=2).stderr
    (larbin.folder / "larbin.conf").write_text("exitAtEnd httpPort 0")
    assert "From is not set" in larbin().stderr
    assert "nothing is left" in larbin("-c", "larbin.conf", "-scratch").stderr
    assert "no crawl in" in larbin("status", "-d", "nowhere", expect=1).stderr


def test_reload_and_sighup(larbin, web):
    web.default = page()
    daemon = larbin.daemon("waitDuration 3600", f"startUrl {web.url('/1')} startUrl {web.url('/2')}")
    wait_for(larbin.log)
    larbin.write_conf("waitDuration soon")
    assert "larbin.conf:8: waitDuration" in larbin("reload", expect=2).stderr
    assert web.paths == ["/1"]

    larbin.write_conf(f"UserAgent renamed startUrl {web.url('/3')}")
    daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: len(larbin.log()) == 3)
    assert web.requests[-1].headers["user-agent"] == "renamed test@example.org"
    larbin.write_conf("outputMode save")
    assert "restart is needed for outputMode" in larbin("reload").stdout


def test_the_block_list_applies_to_queued_urls_and_can_be_lifted(larbin, serve, web, dns):
    web.default, dns.names["net.test"] = page(), ["127.0.0.5"]
    blocked = [web.url(host="www.shy.test"), web.url(host="net.test")]
    (larbin.folder / "block.txt").write_text("")
    larbin.daemon("blockList block.txt")
    larbin("pause")
    larbin("feed", *blocked, web.url(host="notshy.test"))
    (larbin.folder / "block.txt").write_bytes(
        "\ufeffOpt-outs\r\nHost;Why\r\nSHY.test;asked\r\n\r\n127.0.0.4/31 # too\r\n".encode()
    )
    larbin("reload")
    larbin("resume")
    wait_for(lambda: len(larbin.log()) == 3)
    assert [larbin.outcomes()[url] for url in blocked] == ["blocked", "blocked"]
    assert {request.host for request in web.requests} == {"notshy.test"}
    assert "shy.test is on the block list" in larbin("why", web.url("/never", "shy.test")).stdout

    (larbin.folder / "block.txt").write_text("127.0.0.4/31")
    larbin("reload")
    wait_for(lambda: larbin.outcomes()[blocked[0]] == "success")
    assert len(larbin.log()) == 4


def test_feed_reports_each_source(larbin, web):
    web.default = page("/link")
    larbin.daemon()
    rows = f"Url;Depth;Tag\n{web.url('/1')};0;one\n\x1b[2Jnonsense;0;\n{web.url('/1')};0;\n"
    (larbin.folder / "list.csv.gz").write_bytes(gzip.compress(rows.encode()))
    done = larbin("feed", "list.csv.gz")
    assert done.stdout == "list.csv.gz: 1 accepted, 1 already known, 1 rejected\n"
    assert (done.stderr.startswith("list.csv.gz:3: "), "\x1b" in done.stderr) == (True, False)
    assert [(line["url"], line["tag"]) for line in wait_for(larbin.log)] == [(web.url("/1"), "one")]
    larbin("feed", "-", input="only junk\n", expect=1)


def test_the_watched_folder(larbin, web):
    web.default = page()
    (inbox := larbin.folder / "inbox").mkdir()
    daemon = larbin.daemon("inputDir inbox")
    (inbox / "a.txt").write_text(f"{web.url('/1')}\n{web.url('/ha')}")
    wait_for(larbin.log)
    with (inbox / "a.txt").open("a") as file:
        file.write("lf\n")
    wait_for(lambda: len(larbin.log()) == 2)
    larbin("stop")
    daemon.wait()
    (inbox / "b.jsonl").write_text(json.dumps({"url": web.url("/3")}) + "\n")
    larbin.crawl_all("inputDir inbox")
    assert web.paths == ["/1", "/half", "/3"]
    assert len(list(inbox.iterdir())) == 2


def test_larbins_input_port(larbin, web):
    web.default, port = page("/link"), free_port()
    larbin.daemon(f"inputPort {port} urlTags outputMode 1")

    def feed(text):
        with socket.create_connection(("127.0.0.1", port), 30) as sock:
            sock.sendall(text.encode())
            sock.shutdown(socket.SHUT_WR)
            return sock.makefile().read()

    with socket.create_connection(("127.0.0.1", port)):  # a silent client holds nobody up
        said = feed(f"priority:0 depth:0 test:1\r\n42 {web.url('/a')}\r\n")
        assert (said.startswith("Welcome to larbin input system !\n"), said.endswith("\n\nBye bye...\n")) == (
            True,
            True,
        )
        assert feed("hello\n").endswith("Incorrect input\nBye bye...\n")
    wait_for(larbin.log)
    feed(f"priority:1 depth:0 test:0\n7 {web.url('/a')}\n")
    wait_for(lambda: len(larbin.log()) == 2)
    assert web.paths == ["/a", "/a"]
    assert (larbin.folder / "save/d00000/index").read_text().startswith(f"   0 (42) {web.url('/a')}\n")
    assert "inputPort" in larbin("run", "-d", "second", expect=1).stderr


def test_why_tells_the_same_story_when_the_daemon_is_down(larbin, web):
    web.routes = {"/": page("/a"), "/a": page("/gone", "/x.pdf")}
    daemon = larbin.daemon(f"startUrl {web.url()}", "forbiddenExtensions .pdf end")
    wait_for(lambda: len(larbin.log()) == 3)
    urls = [*map(web.url, ["/a", "/gone", "/x.pdf", "/y.pdf", "/unheard-of"]), "\x1b]0;nonsense"]
    running = [larbin("why", url).stdout for url in urls]
    daemon.kill()
    daemon.wait()
    assert [larbin("why", url).stdout for url in urls] == running
    states = [story.splitlines()[1].partition(":")[0] for story in running]
    assert states == [
        "fetched (success)",
        "failed (err40X)",
        *["refused (forbiddenExtension)"] * 2,
        "unknown",
        "unknown",
    ]
    assert (
        "warc/larbin-" in running[0],
        f"Found through  {web.url()}\n" in running[0],
        "\x1b" in running[-1],
    ) == (True, True, False)


def test_a_terminal_gets_a_progress_bar(larbin, web):
    web.default = [0.6, page()]
    screen, terminal = pty.openpty()
    larbin.env["TERM"] = "xterm"
    assert larbin.spawn("fetch", web.url(), stderr=terminal).wait(60) == 0
    shown = os.read(screen, 65536).decode()
    assert ("\r\x1b[K[----" in shown, "Fetched 1 page" in shown) == (True, True)


def test_help_loads_none_of_the_engine():
    script = "import sys; from larbin_py.cli.main import larbin; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"h11", "ssl", "sqlite3", "turbohtml", "larbin_py.engine"} & set(modules)


def test_a_stopped_daemons_folder_is_not_taken_by_another_job(larbin, web):
    larbin.daemon()
    larbin("stop")
    assert "unfinished `larbin run`" in larbin("fetch", "-d", ".", web.url(), expect=2).stderr
