"""Runs a command against a generated web in a sealed network namespace, and judges it by the server's log.

    python -m tests.bench.testweb broad --tls --delay 100 --run 'larbin crawl $START'

The command runs alone on one processor, in an empty folder, with $SEEDS (a file of URLs), $START (the
first of them), $ACCESS_LOG and $SSL_CERT_FILE. The last line printed is JSON. It needs root.
"""

import argparse
import collections
import compileall
import contextlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tests.bench import resolver, webs

CACHE = Path(tempfile.gettempdir()) / "testweb"
REAL_PAGES = Path(__file__).resolve().parents[3] / "shared/data/pages"
NGINX = """
load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
daemon off; user root; worker_processes 1; worker_rlimit_nofile 19000; pid {run}/nginx.pid;
error_log {run}/error.log crit;
events {{ worker_connections 16000; multi_accept on; }}
http {{
  types {{ text/html html; text/plain txt; text/css css; }}
  default_type application/octet-stream;
  log_format brief '$msec $host $status $connection $request_method $request_uri';
  access_log {run}/access.log brief buffer=256k flush=1s;
  server_names_hash_max_size 262144; server_names_hash_bucket_size 256;
  sendfile on; tcp_nopush on; keepalive_requests 100000; gzip_static on;
  split_clients $request_uri $wild_page {{ 25% 0; 25% 1; 25% 2; * 3; }}
  root {root}; autoindex on;
  {servers}
}}
"""
# Each page is made on request, and links to one new page on its own host and one on some other.
ENDLESS = """location = /robots.txt {{ return 404; }}
location / {{ default_type text/html; set $other 0; if ($msec ~ "(\\d\\d)\\.(\\d+)") {{ set $other 1$1$2; }}
  return 200 '<a href="/$request_id">a</a><a href="$scheme://www.h$other.test/$request_id">b</a>{text}'; }}"""
# The same with 35 new links on its own host, as a real page has. A slow host asks for two minutes' rest.
UNEVEN = """location = /robots.txt {{ if ($host ~ "^slow") {{ return 200 "User-agent: *\nCrawl-delay: 120\n"; }} return 404; }}
location / {{ default_type text/html; return 200 '{links}{text}'; }}"""
DELAY = "location / {{ echo_sleep {seconds}; echo_exec @file; }} location @file {{ {file} }}"
ANY_PATH = "try_files $uri /$wild_page.html =404;"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "web", choices=["broad", "list", "tree", "folder", "real", "endless", "uneven", "wild"]
    )
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--pages", type=int, default=40, help="pages on each host")
    parser.add_argument("--files", type=int, default=10000, help="files in the tree")
    parser.add_argument("--folder", type=Path, help="what every host of 'folder' and 'real' serves")
    parser.add_argument("--real-pages", type=Path, default=REAL_PAGES, help="the data set that 'wild' serves")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tls", action="store_true", help="HTTPS, and gzip where accepted")
    parser.add_argument("--delay", type=int, default=0, help="milliseconds before each answer")
    parser.add_argument("--close", action="store_true", help="end the connection after each answer")
    parser.add_argument("--limit", type=float, default=300, help="seconds until the command is killed")
    parser.add_argument("--stop-after", type=int, default=0, help="pages at which the command is killed")
    parser.add_argument("--keep", action="store_true", help="keep the working folder")
    parser.add_argument("--run", required=True, help="shell command; gets $SEEDS and $START")
    parser.add_argument("--check", help="shell command that prints JSON about what was stored")
    return parser.parse_args()


def generate(args: argparse.Namespace, scheme: str) -> str:
    """Return nginx's root for this web, generating its files on first use."""
    if args.web == "folder":
        return str(args.folder.resolve())
    if args.web in ("endless", "uneven"):
        return str(CACHE / "nothing")
    if args.web == "real":
        if not (root := CACHE / f"real-{args.folder.resolve().parent.name}").exists():
            webs.real(args.folder, draft := Path(tempfile.mkdtemp(dir=CACHE)))
            draft.rename(root)
        return str(root)
    shapes = {"tree": f"tree-{args.files}", "wild": f"wild-{scheme}-{args.hosts}"}
    root = CACHE / f"{shapes.get(args.web, f'{scheme}-{args.hosts}x{args.pages}')}-{args.seed}"
    if not root.exists():
        draft = Path(tempfile.mkdtemp(dir=CACHE))
        if args.web == "tree":
            webs.tree(draft, args.files, args.seed)
        elif args.web == "wild":
            webs.wild(args.real_pages, draft, args.hosts, args.seed, scheme)
        else:
            webs.broad(draft, args.hosts, args.pages, args.seed, scheme)
        draft.rename(root)
    return f"{root}/$host"


def seed_urls(args: argparse.Namespace, scheme: str) -> list[str]:
    if args.web == "tree":
        return [f"{scheme}://{webs.host_name(0)}/files/"]
    pages = range(args.pages if args.web == "list" else 1)
    urls = [f"{scheme}://{webs.host_name(h)}{webs.page_path(p)}" for h in range(args.hosts) for p in pages]
    random.Random(args.seed).shuffle(urls)
    return urls


def tls_listeners(run: Path, hosts: int) -> list[str]:
    """Make a CA and one certificate for each 50 hosts; return nginx's lines for each."""

    def issue(name: str, *more: str) -> None:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", "-nodes", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem"]
        subprocess.run([*command, *more], cwd=run, check=True, capture_output=True)

    issue("ca", "-addext", "keyUsage=critical,keyCertSign")
    blocks = []
    for first in range(0, hosts, 50):
        names = [webs.host_name(h) for h in range(first, first + 50)]
        alternatives = "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)
        leaf = ["-addext", alternatives, "-addext", "basicConstraints=CA:FALSE"]
        issue(f"leaf{first}", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
        blocks.append(
            f"listen 443 ssl{' backlog=4096' * (first == 0)}; server_name {' '.join(names)};"
            f"ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate {run}/leaf{first}.pem;"
            f"ssl_certificate_key {run}/leaf{first}.key;"
        )
    return blocks


@contextlib.contextmanager
def servers(run: Path, root: str, listeners: list[str], locations: str) -> Iterator[None]:
    """nginx and DNS on the last processor; names resolve only inside this namespace."""
    (run / "resolv.conf").write_text(f"nameserver {resolver.ADDRESS}\n")
    blocks = "\n".join(
        f"server {{ {lines} {locations} }}" for lines in ["listen 80 backlog=4096;", *listeners]
    )
    (run / "nginx.conf").write_text(NGINX.format(run=run, root=root, servers=blocks))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for route in ("198.18.0.0/16 dev lo", "unreachable 198.19.0.0/16"):  # for the silent and the closed hosts
        subprocess.run(["ip", "route", "add", *route.split()], check=True)
    subprocess.run(["mount", "--bind", run / "resolv.conf", "/etc/resolv.conf"], check=True)
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    dns = subprocess.Popen([*pin, sys.executable, resolver.__file__])
    nginx = subprocess.Popen([*pin, "nginx", "-c", run / "nginx.conf"])
    try:
        for _ in range(100):
            time.sleep(0.2)
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", 80)):
                break
        else:
            sys.exit("testweb: nginx did not start")
        yield
    finally:
        for server in (nginx, dns):
            server.terminate()
            server.wait()


def pages_served(log: Path) -> Iterator[int]:
    """How many pages the server has sent so far, each time that it is asked."""
    count, rest = 0, b""
    with log.open("rb") as stream:
        while True:
            lines, _, rest = (rest + stream.read()).rpartition(b"\n")
            count += sum(
                b" 200 " in line and not line.endswith(b" /robots.txt") for line in lines.split(b"\n")
            )
            yield count


def crawl(command: str, work: Path, env: dict[str, str], limit: float, stop_after: int) -> dict[str, float]:
    """Run the command on the first processor alone and return what it cost."""
    start, started_at = time.monotonic(), time.time()
    served = pages_served(Path(env["ACCESS_LOG"]))
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    child = subprocess.Popen(
        [*pin, "bash", "-c", command], cwd=work, env=env, stdout=sys.stderr, process_group=0
    )

    def end_if_due(*_: object) -> None:
        if time.monotonic() > start + limit or 0 < stop_after <= next(served):
            os.killpg(child.pid, signal.SIGKILL)

    signal.signal(signal.SIGALRM, end_if_due)
    signal.setitimer(signal.ITIMER_REAL, *((0.25, 0.25) if stop_after else (limit + 0.01,)))
    _, status, usage = os.wait4(child.pid, 0)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return {
        "started_at": started_at,
        "exit": os.waitstatus_to_exitcode(status),
        "wall_s": round(time.monotonic() - start, 2),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": usage.ru_maxrss // 1024,
    }


def rate_up_to(log: Path, pages: int, started_at: float) -> int:
    """Distinct pages a second, up to when so many had been sent."""
    rows = (line.split(" ", 5) for line in log.read_text().splitlines())
    sent = [(float(when), host, path) for when, host, status, _, _, path in rows if status == "200"]
    sent = [row for row in sent if row[2] != "/robots.txt"][:pages]
    return round(len({row[1:] for row in sent}) / (sent[-1][0] - started_at)) if sent else 0


def judge(log: Path) -> dict[str, float]:
    rows = [line.split(" ", 5) for line in log.read_text().strip("\0").splitlines()]
    rows = [row for row in rows if row[4] == "GET"]
    got = collections.Counter((row[1], row[5]) for row in rows if row[2] == "200" and row[5] != "/robots.txt")
    last: dict[str, float] = {}
    gaps = []
    for when, host, *_, path in rows:
        if path == "/robots.txt":
            continue
        if host in last:
            gaps.append(float(when) - last[host])
        last[host] = float(when)
    return {
        "fetched": len(got),
        "repeats": got.total() - len(got),
        "requests": len(rows),
        "robots_breaches": sum(row[5].startswith("/private/") for row in rows),
        "connections": len({row[3] for row in rows}),
        "min_host_gap_s": round(min(gaps, default=0), 3),
        "span_s": round(float(rows[-1][0]) - float(rows[0][0]), 2) if rows else 0,
    }


def main() -> None:
    args = arguments()
    if "TESTWEB_SEALED" not in os.environ:
        sealed = ["unshare", "--net", "--mount", sys.executable, "-m", "tests.bench.testweb", *sys.argv[1:]]
        os.execvpe("unshare", sealed, os.environ | {"TESTWEB_SEALED": "1"})
    CACHE.mkdir(exist_ok=True)
    # pip compiles the peers, but not a checkout, which PYTHONDONTWRITEBYTECODE would leave so at every start.
    compileall.compile_dir(Path(__file__).resolve().parents[2] / "larbin_py", quiet=1)
    scheme = "https" if args.tls else "http"
    root = generate(args, scheme)
    run = Path(tempfile.mkdtemp(prefix="run-", dir=CACHE))
    (run / "work").mkdir()
    seeds = seed_urls(args, scheme)
    (run / "seeds.txt").write_text("\n".join(seeds) + "\n")
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    env |= {"SEEDS": str(run / "seeds.txt"), "START": seeds[0], "ACCESS_LOG": str(run / "access.log")}
    env["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])
    if args.tls:
        env["SSL_CERT_FILE"] = str(run / "ca.pem")
    file = ANY_PATH if args.web == "wild" else ""
    locations = (
        DELAY.format(seconds=args.delay / 1000, file=file) if args.delay else f"location / {{ {file} }}"
    )
    if args.web == "uneven":
        links = "".join(f'<a href="/$request_id/{number}">a</a>' for number in range(35))
        locations = UNEVEN.format(links=links, text="<p>Some words.</p>" * 100)
    if args.web == "endless":
        locations = ENDLESS.format(text="<p>Some words.</p>" * 200)
    if args.close:
        locations += " keepalive_timeout 0;"
    with servers(run, root, tls_listeners(run, args.hosts) if args.tls else [], locations):
        result = crawl(args.run, run / "work", env, args.limit, args.stop_after)
    result |= judge(run / "access.log")
    if args.web in ("broad", "list"):
        result["expected"] = args.hosts * args.pages
    result["per_s"] = round(result["fetched"] / max(result["wall_s"], 0.01))
    started_at = result.pop("started_at")
    if args.stop_after:
        result["per_s"] = rate_up_to(run / "access.log", args.stop_after, started_at)
    if args.check:  # after the clock has stopped
        result |= json.loads(
            subprocess.check_output(["bash", "-c", args.check], cwd=run / "work", env=env | {"ROOT": root})
        )
    if args.keep:
        print(f"kept {run}", file=sys.stderr)
    else:
        shutil.rmtree(run)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
