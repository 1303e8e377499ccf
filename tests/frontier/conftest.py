"""Fixtures for the tests of a cluster."""

import contextlib
import itertools
import subprocess

import pytest

from tests.support.larbin import wait_for
from tests.support.redis import RedisServer
from tests.support.web import free_port


@pytest.fixture(params=["redis-server", "valkey-server"])
def start_server(request, program, tmp_path):
    """As `start_redis`, but the test runs on Redis and on Valkey. `folder` may hold data to start from."""
    command, numbers = program(request.param), itertools.count()
    with contextlib.ExitStack() as servers:

        def start(*options, folder=None):
            server = RedisServer(command, folder or tmp_path / f"server-{next(numbers)}", *options)
            return servers.enter_context(contextlib.closing(server))

        yield start


@pytest.fixture
def start_shards(start_server, program):
    """Starts a Redis Cluster of three shards, and returns its servers, the primaries first."""

    def start(*, replicas):
        options = [
            "--cluster-enabled",
            "yes",
            "--cluster-node-timeout",
            1500,
            "--repl-diskless-sync-delay",
            0,
        ]
        servers = [start_server(*options, "--cluster-port", free_port()) for _ in range(3 + 3 * replicas)]
        addresses = [f"127.0.0.1:{server.port}" for server in servers]
        create = ["--cluster", "create", *addresses, "--cluster-replicas", str(replicas), "--cluster-yes"]
        subprocess.run([program("redis-cli"), *create], check=True, capture_output=True)
        for replica in servers[3:]:
            wait_for(lambda replica=replica: replica.client.info().get("master_link_status") == "up")
        return servers

    return start
