"""What scripts get from the status server of a real daemon."""

import gzip
import json

from prometheus_client.parser import text_string_to_metric_families

from tests.support.larbin import wait_for
from tests.support.web import page


def metrics(site):
    families = text_string_to_metric_families(site.ask("GET", "/metrics").body.decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_metrics_count_pages_and_show_a_stall(larbin, start, web):
    web.routes = {"/": page("a", "gone"), "/a": page()}
    site = start(f"startUrl {web.url()}")
    wait_for(lambda: len(larbin.log()) == 3)
    found = metrics(site)
    assert found["larbin_pages_total",] == 2
    assert found["larbin_ended_urls", "err40X"] == 1
    assert (found["larbin_state", "idle"], found["larbin_stalled_seconds",]) == (1, 0)

    site.post("/api/pause")
    site.post("/api/feed", web.url("/b"))
    wait_for(lambda: metrics(site)["larbin_stalled_seconds",] > 0)
    site.post("/api/resume")
    wait_for(lambda: metrics(site)["larbin_ended_urls", "err40X"] == 2)
    assert metrics(site)["larbin_received_bytes_total",] >= found["larbin_received_bytes_total",]


def test_prometheus_is_only_imported_for_metrics(larbin, start):
    larbin.env["PYTHONPROFILEIMPORTTIME"] = "1"
    site = start()
    site.get("/status.json")
    assert "prometheus_client" not in site.process.errors.read_text()
    metrics(site)
    assert "prometheus_client" in site.process.errors.read_text()


def test_a_large_upload_is_streamed_and_durable_once_answered(larbin, start, web):
    site = start()
    site.post("/api/pause")
    urls = [web.url(f"/{number}") for number in range(30_000)]
    rows = ["tag,url", *(f"t,{url}" for url in [*urls, urls[0]]), "t,not a url"]
    packed = gzip.compress("\r\n".join(rows).encode())
    chunks = (packed[at : at + 50] for at in range(0, len(packed), 50))
    report = site.post("/api/feed", chunks, name="list.csv.gz")
    assert (report["accepted"], report["known"], report["rejected"]) == (30_000, 1, 1)
    assert report["examples"][0][0] == 30_003
    site.process.kill()
    site.process.wait()
    assert json.loads(larbin("why", "--json", urls[-1]).stdout)["state"] == "queued"


def test_an_upload_may_wait_for_leave_be_empty_or_break_off(start, web):
    site = start()
    assert site.post("/api/feed")["accepted"] == 0
    assert site.post("/api/feed", b"\x1f\x8b" + bytes(500_000))["rejected"] == 1
    head = f"POST /api/feed HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.token}\r\n"
    with site.connect() as sock:
        sock.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 999\r\n\r\n".encode())
        assert sock.recv(100).startswith(b"HTTP/1.1 100")
        sock.sendall(web.url("/half-a-li").encode())
    assert site.post("/api/feed", web.url("/whole"))["accepted"] == 1
    assert site.get("/status.json")["known_urls"] == 1


def test_a_bad_query_names_its_fault(start):
    site = start()
    faults = [("hosts", "sort", "1;--"), ("hosts", "after", "x"), ("chart", "span", "x"), ("why", "url", " ")]
    for path, name, value in faults:
        answer = site.ask("GET", f"/api/{path}", **{name: value})
        assert answer.status == 400
        assert f"`{name}`" in json.loads(answer.body)["error"]
