"""larbin-py beside its peers: `python -m tests.bench [WORKLOAD...] [--runs N]`.

Each contender runs in turn, on one processor, against the same sealed web. It needs root.
"""

import argparse
import statistics
import sys
from typing import NamedTuple

from tests.bench.harness import LARBIN, LOOPBACK, PYTHON, ROOT, daemon, testweb

STORED = f"{PYTHON} -m tests.bench.stored"
# The crawl was killed, so only the export knows which records were committed.
COMMITTED = f"""echo '{{"committed":' $({LARBIN} export -f csv | tail -n +2 | wc -l) '}}'"""
SAME_TREE = """diff -r -x .larbin "$(eval echo "${ROOT/\\$host/www.h0.test}")/files" "$(find . -name d0 -printf %h -quit)" >&2 && echo '{"identical": true}'"""


def aiohttp(sockets, more=""):
    return f"SOCKETS={sockets} {PYTHON} {ROOT}/tests/bench/peers/aiohttp_crawl.py $SEEDS {more}"


def wget2(threads, more=""):
    return f"wget2 -q -r -l 0 -H --max-threads={threads} --ca-certificate=$SSL_CERT_FILE --no-ocsp --compression=gzip {more} -i $SEEDS"


class Workload(NamedTuple):
    web: str
    contenders: dict  # ours first
    check: str = ""  # for every contender; otherwise only our WARC files are checked
    stop_after: int = 0  # pages, on a web that has no end


WORKLOADS = {
    "wild": Workload(
        "wild --tls --delay 100",
        {
            "larbin-py": daemon(200, "depthInSite none"),
            "aiohttp": aiohttp(140, "--scan"),
            "wget2": wget2(200, "--ignore-tags=img,script,source,link"),
        },
        stop_after=15_000,
    ),
    "broad": Workload("broad --tls --delay 100", {"larbin-py": daemon(1000), "aiohttp": aiohttp(1000), "wget2": wget2(200)}),
    "list": Workload(
        "list --tls --delay 100",
        {
            "larbin-py": f"{LARBIN} fetch -j 1000 {LOOPBACK} $SEEDS",
            "aiohttp": aiohttp(1000, "--no-links"),
            "curl multi": f"SOCKETS=1000 {PYTHON} {ROOT}/tests/bench/peers/curl_multi.py $SEEDS",
        },
    ),
    "plain": Workload("broad", {"larbin-py": daemon(200), "wget2": "wget2 -q -r -l 0 -H --max-threads=20 -i $SEEDS"}),
    "scrapy": Workload("broad --hosts 200 --pages 20", {"larbin-py": daemon(200), "Scrapy": f"{PYTHON} {ROOT}/tests/bench/peers/scrapy_crawl.py $SEEDS"}),
    "real": Workload(
        "real --tls --hosts 10 --folder /usr/share/doc/python3.11/html",
        {"larbin-py": daemon(200, "depthInSite none"), "aiohttp": aiohttp(100)},
    ),
    "hosts": Workload("broad --tls --delay 100 --hosts 4000 --pages 2", {"larbin-py": daemon(1000), "aiohttp": aiohttp(1000)}),
    "sockets": Workload(
        "broad --delay 1000 --hosts 10000 --pages 10",
        {"larbin-py": daemon(10000), "with 1,000 sockets": daemon(1000)},
    ),
    "site": Workload(
        "broad --delay 100 --hosts 1 --pages 600",
        {"larbin-py": f"{LARBIN} crawl $START", "wget2": "wget2 -q -r $START"},
    ),
    "tree": Workload(
        "tree --delay 20",
        {
            "larbin-py": f"{LARBIN} mirror -j 50 $START copy",
            "wget2": "wget2 -q -r -l 0 -np --max-threads=50 $START && find . -name index.html -delete",
            "rclone": "rclone copy --transfers 50 --checkers 50 --http-no-head --http-url $START :http: copy",
        },
        SAME_TREE,
    ),
}  # fmt: skip


def measure(workload, command, *, is_ours):
    """One run. Ours must have stored what the server sent."""
    our_check = COMMITTED if workload.stop_after else STORED
    web = f"{workload.web} --stop-after {workload.stop_after}"
    result = testweb(web, command, workload.check or our_check * is_ours)
    if not is_ours:
        return result
    assert not result["robots_breaches"], result
    if workload.stop_after:
        assert result["committed"] >= 0.9 * workload.stop_after, result
    else:
        assert not (result["exit"] or result["repeats"]), result
        assert workload.check or (result["stored"] == result["fetched"] and result["log_agrees"]), result
    return result


def compare(name, workload, runs):
    results = {contender: [] for contender in workload.contenders}
    for _ in range(runs):
        for contender, command in workload.contenders.items():
            result = measure(workload, command, is_ours=contender == "larbin-py")
            print(f"  {contender}: {result}", file=sys.stderr)
            results[contender].append(result)
    work = [result["fetched"] for series in results.values() for result in series]
    work = [min(pages, workload.stop_after or pages) for pages in work]
    assert min(work) >= 0.98 * max(work), f"they did not do the same work: {work}"

    def median(contender, field):
        return statistics.median(result[field] for result in results[contender])

    print(f"\n{name}: {workload.web}; {max(work):,} URLs; medians of {runs}")
    print(f"{'':20}{'URLs/s':>8}{'CPU µs/URL':>12}{'peak MB':>9}{'we are':>8}")
    for contender in results:
        rate, cost = (
            median(contender, "per_s"),
            median(contender, "cpu_s") / median(contender, "fetched") * 1e6,
        )
        ratio = median("larbin-py", "per_s") / rate
        print(
            f"{contender:20}{rate:8,.0f}{cost:12,.0f}{median(contender, 'peak_mb'):9,.0f}{ratio:7.2f}x",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(WORKLOADS)}; by default all"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1, help="another seed gives a web that nobody tuned to")
    parser.add_argument("--size", default="", help="so do other sizes, as in '--hosts 600 --pages 45'")
    args = parser.parse_args()
    if unknown := set(args.workloads) - WORKLOADS.keys():
        parser.error(f"no such workload: {', '.join(unknown)}")
    for name in args.workloads or WORKLOADS:
        workload = WORKLOADS[name]
        compare(name, workload._replace(web=f"{workload.web} {args.size} --seed {args.seed}"), args.runs)


if __name__ == "__main__":
    main()
