"""One crawl of a web where a tenth of the hosts misbehave in every way at once: `python -m tests.bench.hostile`.

It runs in a sealed namespace under a 1 GB memory cap, with default limits and timeouts.
"""

import gzip
import itertools
import json
import os
import resource
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import brotli

from tests.bench.harness import inside, status
from tests.net.test_broken_replies import FAILED, SHOWN
from tests.support.dns import SERVFAIL, SILENCE, NameServer
from tests.support.web import CLOSE, RESET, Web, page, redirect, reply

HOSTS, PAGES = 100, 20
OPEN_ENDED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"
TINY_CHUNKS = (
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + b"1\r\nx\r\n" * 100_000 + b"0\r\n\r\n"
)


def faults():
    """Each path, with its reply and its true outcome."""
    zeros = bytes(300_000_000)
    table = {
        "/endless": (
            lambda _: itertools.chain([OPEN_ENDED], itertools.repeat(b"<p>x" * 50_000)),
            "truncated",
        ),
        "/drip": (lambda _: itertools.chain([OPEN_ENDED], itertools.cycle([b"x", 5])), "truncated"),
        "/dripping-head": (
            lambda _: itertools.chain([b"HTTP/1.1 200 OK\r\n"], itertools.cycle([b"X: y\r\n", 5])),
            "timeout",
        ),
        "/silent": ([1000], "timeout"),
        "/reset": (RESET, "earlyStop"),
        "/gzip-bomb": (
            reply(gzip.compress(gzip.compress(zeros, 1)), Content_Encoding="gzip, gzip"),
            "success",
        ),
        "/brotli-bomb": (reply(brotli.compress(zeros, quality=1), Content_Encoding="br"), "success"),
        "/nested": (reply("<div>" * 1_000_000), "success"),
        "/formatting": (
            reply("".join(f"<b id={n}>" for n in range(50_000)) + "<p>x</p>" * 50_000),
            "success",
        ),
        "/tables": (reply("<table><tr><td>" * 200_000), "success"),
        "/attributes": (reply("<a " + " ".join(f"a{n}=1" for n in range(1_000_000)) + ">"), "success"),
        "/links": (reply("".join(f"<a href=/{n}.exe>" for n in range(200_000))), "success"),
        "/tiny-chunks": (TINY_CHUNKS, "success"),
        "/loop": (redirect("/loop"), "redirectLoop"),
        "/error": (reply(status=500), "err50X"),
    }
    table |= {f"/shown-{n}": ([data, CLOSE], "success") for n, data in enumerate(SHOWN.values())}
    return table | {
        f"/failed-{n}": ([data, CLOSE], outcome)
        for n, (data, outcome) in enumerate(FAILED.values())
        if outcome != "tooBig"
    }


def crawl():
    os.sched_setaffinity(0, {os.cpu_count() - 1})
    dns, table, mute = NameServer(), faults(), socket.create_server(("127.0.0.1", 0))
    dns.names = {"silent.test": SILENCE, "servfail.test": SERVFAIL}
    dns.names |= {f"h{host}.test": [f"127.2.0.{host + 1}"] for host in range(HOSTS)}
    dead = {f"http://{name}/": "noDNS" for name in ("silent.test", "servfail.test", "no.test")}
    dead |= {
        "http://refused.test:1/": "noConnection",
        f"https://mute.test:{mute.getsockname()[1]}/": "timeout",
    }

    def answer(request):
        if "/x/" in request.target:
            return page("x/y/")
        if request.target.startswith("/cal?"):
            return page(f"/cal?{int(request.target[5:]) + 1}")
        is_bad = request.target == "/" and int(request.host[1:-5]) % 10 == 0
        return page(
            *(f"/{n}" for n in range(1, PAGES)), *([*table, *dead, "/x/", "/cal?1"] if is_bad else [])
        )

    web = Web({path: data for path, (data, _) in table.items()}, default=answer, address="0.0.0.0")
    expected = dict(dead)
    for host in range(HOSTS):
        paths = dict.fromkeys(["/", *(f"/{n}" for n in range(1, PAGES))], "success")
        if host % 10 == 0:
            paths |= {path: outcome for path, (_, outcome) in table.items()} | {
                "/cal?1000": "trapQuery",
                "/x/x/y/x/y/x/y/x/y/": "trapRepeat",
            }
        expected |= {web.url(path, f"h{host}.test"): outcome for path, outcome in paths.items()}
    Path("seeds.txt").write_text("\n".join(web.url("/", f"h{host}.test") for host in range(HOSTS)))
    conf = f"inputFile seeds.txt exitAtEnd waitDuration 0 siteConnexions 4 depthInSite none forbiddenExtensions .exe end allowAddresses 127.0.0.0/8 end dnsServers {dns.endpoint} end"

    def confine():
        os.sched_setaffinity(0, {0})
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    began, longest, memory = time.monotonic(), 0, 0
    process = subprocess.Popen([sys.executable, "-m", "larbin_py", "run", "-s", conf], preexec_fn=confine)
    while process.poll() is None:
        if figures := status():
            longest, memory = figures["longest_turn_s"], max(memory, figures["memory_bytes"])
        time.sleep(0.5)
    outcomes = {
        line["url"]: line["outcome"] for line in map(json.loads, Path("crawl.jsonl").read_text().splitlines())
    }
    wrong = {
        url: (outcomes.get(url), outcome) for url, outcome in expected.items() if outcomes.get(url) != outcome
    }
    peak = memory // 10**6
    print(
        f"exit {process.returncode} after {time.monotonic() - began:.0f} s; peak {peak} MB; longest turn {longest} s"
    )
    print(f"{len(expected) - len(wrong)} of {len(expected)} outcomes are true; wrong: {wrong}")
    print(dict(Counter(outcomes.values())))


if __name__ == "__main__":
    if "--inside" in sys.argv:
        crawl()
    else:
        result = inside(
            "endless --hosts 1 --limit 900",
            "tests.bench.hostile",
            check=f"{sys.executable} -m tests.bench.stored",
        )
        print({name: result[name] for name in ("stored", "stored_twice")})
