"""`larbin demo`."""

import os
import pty
import re
import signal

from tests.status.helpers import Site
from tests.support.larbin import wait_for
from tests.support.web import free_port


def quick(larbin):
    pieces = ["waitDuration 0", "siteConnexions 8", "retryWait 0.05", "maxCrawlDelay 0.5"]
    pieces += [f"httpPort {free_port()}", f"dnsServers {larbin.dns.endpoint} end"]
    return [word for piece in pieces for word in ("-s", piece)]


def test_it_crawls_its_own_web_and_ends(larbin):
    larbin("demo", "-d", "kept", *quick(larbin), "-s", "limitPage 5")
    said = larbin("demo", "-d", "kept", *quick(larbin)).stdout
    assert f"/#token={(larbin.folder / 'kept/state/token').read_text().strip()}" in said
    assert re.search(r"Fetched 1,\d{3} pages .* from 18 hosts", said)
    outcomes = larbin.outcomes("kept")
    assert {"success", "err30X", "err40X", "err50X", "forbiddenRobots"} <= set(outcomes.values())
    assert all(re.match(r"http://\w+\.localhost:", url) for url in outcomes)
    assert outcomes[re.search(r"ask about (\S+)", said)[1]] == "success"
    assert not larbin.dns.asked


def test_on_a_terminal_it_stays_up_until_interrupted_and_leaves_nothing(larbin, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    larbin.env["TMPDIR"] = str(temporary)
    ours, theirs = pty.openpty()
    process = larbin.spawn("demo", *quick(larbin), "-s", "noExternalLinks", stdout=theirs)
    os.close(theirs)
    said = ""
    while "Ctrl-C" not in said:
        said += os.read(ours, 4096).decode()
    site = Site(int(re.search(r":(\d+)/#token", said)[1]), next(temporary.glob("*/state/token")))
    site.post("/api/feed", re.search(r"http://island\S+", said)[0])
    wait_for(lambda: site.get("/status.json")["pages"] == 40 + 20)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    os.close(ours)
    assert not list(temporary.iterdir())


def test_it_leaves_a_real_crawl_alone(larbin, web):
    larbin.crawl_all(f"startUrl {web.url()}")
    before = (larbin.folder / "state/crawl.db").read_bytes()
    assert "holds a real crawl" in larbin("demo", "-d", ".", *quick(larbin), expect=2).stderr
    assert (larbin.folder / "state/crawl.db").read_bytes() == before
