"""Fixtures for every test."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path

import pytest

from tests.support.dns import NameServer
from tests.support.larbin import Larbin
from tests.support.web import Web


@pytest.fixture(scope="session")
def shared_data():
    """Public test data, which is kept beside the checkout and not in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public test data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds an outside program, or skips the test."""

    def find(name):
        return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or pytest.skip(
            f"needs {name}"
        )

    return find


@pytest.fixture
def dns():
    with contextlib.closing(NameServer()) as server:
        yield server


@pytest.fixture
def larbin(tmp_path, dns):
    (folder := tmp_path / "work").mkdir()
    with contextlib.closing(Larbin(folder, dns)) as command:
        yield command


@pytest.fixture
def serve():
    """Starts web servers, with the arguments of Web."""
    with contextlib.ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(
            contextlib.closing(Web(*arguments, **options))
        )


@pytest.fixture
def web(serve):
    return serve()


@pytest.fixture
def authority(larbin, tmp_path):
    """A certificate authority that `larbin` trusts."""
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    larbin.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
    return authority


def pytest_sessionfinish(session):
    """In CI everything is installed, so a skip means that something is wrong."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LARBIN_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def rounds():
    """How often a property test runs. Set LARBIN_FUZZ to a factor to make it a fuzzer."""
    return lambda usual: usual * int(os.environ.get("LARBIN_FUZZ", 1))


@pytest.fixture
def start_redis(program, tmp_path):
    """Starts servers, with options for redis-server."""
    from tests.support.redis import RedisServer

    numbers = itertools.count()
    with contextlib.ExitStack() as servers:

        def start(*options):
            server = RedisServer(program("redis-server"), tmp_path / f"redis-{next(numbers)}", *options)
            return servers.enter_context(contextlib.closing(server))

        yield start
