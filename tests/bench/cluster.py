"""Nodes on one Redis: `python -m tests.bench.cluster [chaos|split|cost]`."""

import json
import os
import signal
import subprocess
import sys
import time

import redis

from tests.bench.harness import LARBIN, PYTHON, daemon, inside, start, status, testweb

CLUSTER = "cluster redis://127.0.0.1:6379 clusterLease 5"
STORED = f"{PYTHON} -m tests.bench.stored"


def start_server():
    """On the processor of the web's own servers."""
    pin = ["taskset", "-c", str(os.cpu_count() - 1)]
    server = subprocess.Popen(
        [*pin, "redis-server", "--bind", "127.0.0.1", "--appendonly", "yes", "--save", ""],
        stdout=subprocess.DEVNULL,
    )
    time.sleep(0.5)
    return server


def chaos():
    def node(name):
        return start(daemon(200, f"{CLUSTER} waitDuration 1 crawlDir {name}"))

    server, nodes = start_server(), {name: node(name) for name in "abc"}
    time.sleep(20)
    nodes.pop("a").kill()
    time.sleep(15)
    nodes["b"].send_signal(signal.SIGSTOP)
    time.sleep(10)
    nodes["b"].send_signal(signal.SIGCONT)
    time.sleep(10)
    nodes["d"] = node("d")
    time.sleep(10)
    server.kill()
    time.sleep(4)
    print("with the server down:", {name: status(name)["state"] for name in nodes})
    server = start_server()
    print("exit statuses:", [process.wait() for process in nodes.values()])
    server.kill()
    subprocess.run(
        f"{LARBIN} run -d a -s 'exitAtEnd' --scratch", shell=True, stderr=subprocess.DEVNULL
    )  # finishes the dead node's file


def crawl(nodes, sockets):
    server = start_server()
    process = start(daemon(sockets, CLUSTER) + f" --nodes {nodes}")
    _, _, usage = os.wait4(process.pid, 0)
    client = redis.Redis(protocol=2)
    info, urls = client.info(), sum(map(client.scard, client.keys("*:seen")))
    server_cpu = info["used_cpu_sys"] + info["used_cpu_user"]
    seen = sum(client.memory_usage(key, samples=0) for key in client.keys("*:seen"))
    figures = {
        "node_cpu_s": round(usage.ru_utime + usage.ru_stime, 2),
        "server_us_a_url": round(server_cpu / urls * 1e6),
        "server_bytes_a_known_url": round(seen / urls),
        "server_peak_bytes_a_url": round(info["used_memory_peak"] / urls),
    }
    print(json.dumps(figures))
    server.kill()


def main(part):
    if part == "chaos":
        print(inside("broad --limit 600", "tests.bench.cluster", "chaos", check=STORED))
    elif part == "split":
        for nodes in (1, 4):
            print(
                nodes,
                "nodes:",
                inside("broad --delay 100 --limit 600", "tests.bench.cluster", nodes, 20, check=STORED),
            )
    else:
        for _ in range(2):
            print("lone daemon:", testweb("broad --tls --delay 100", daemon(1000)))
            print("one node:", inside("broad --tls --delay 100", "tests.bench.cluster", 1, 1000))


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside", "chaos"]:
        chaos()
    elif "--inside" in sys.argv:
        crawl(*sys.argv[2:])
    else:
        for part in sys.argv[1:] or ["chaos", "split", "cost"]:
            main(part)
