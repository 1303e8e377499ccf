"""The connection to the server: Lua scripts, called in pipelines, on one server or on Redis Cluster."""

import contextlib
import json
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from larbin_py.errors import UsageError

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise UsageError("the cluster key needs redis-py: install larbin-py with its `cluster` extra") from None

log = logging.getLogger(__name__)
PARTITIONS = 64  # part of the format: it decides where each host's URLs are
TIMEOUT = 1.0
_PARTITION_KEYS = ("seen", "lease", "fence", "urgent", "queue")
_CRAWL_KEYS = ("crawl", "nodes", "beats", "values", "talk")
_MIGRATION_KEYS = ("crawl", "values", "rules")
Json = dict[str, Any]


class ServerTrouble(Exception):
    """The server cannot be used just now."""


class _Call(NamedTuple):
    script: str
    keys: list[str]
    ask: Json


def partition_of(host: str) -> int:
    return zlib.crc32(host.encode()) % PARTITIONS


class Server:
    def __init__(self, url: str, name: str, addresses: Sequence[str] = ()) -> None:
        self._url = re.sub("^valkey", "redis", url)
        #: HOST:PORT of every server of a Redis Cluster. Any of them will do when the URL's is down.
        self.addresses = list(addresses)
        #: Whether a server may be without both an append-only file and a replica, as just after a failover.
        self.may_be_volatile = False
        self._client: Any = None
        self._scripts: dict[str, str] = {}
        # What is in braces picks the slot, so a script's keys are always on one shard.
        tag = re.sub("[{}]", "_", name)
        self._crawl_keys = [f"larbin:{{{tag}}}:{key}" for key in _CRAWL_KEYS]
        self._migration_keys = [f"larbin:{{{tag}}}:{key}" for key in _MIGRATION_KEYS]
        self._keys = [
            [f"larbin:{{{tag}:{part}}}:{key}" for key in _PARTITION_KEYS] for part in range(PARTITIONS)
        ]

    def connect(self) -> None:
        """Raises UsageError for a server that could lose the crawl, or that turns us away."""
        *first_choices, last_choice = self._urls()
        for url in first_choices:
            with contextlib.suppress(ServerTrouble):
                self._connect_to(url)
                return
        self._connect_to(last_choice)

    def _urls(self) -> list[str]:
        if not self.addresses:
            return [self._url]
        parts = urlsplit(self._url)
        login = parts.netloc[: parts.netloc.rfind("@") + 1]
        # Each attempt starts with another one, since a server that is silent costs a whole timeout.
        self.addresses.append(self.addresses.pop(0))
        others = [parts._replace(netloc=login + address).geturl() for address in self.addresses[:2]]
        return [self._url, *others]

    def _connect_to(self, url: str) -> None:
        self.close()
        options = {"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT, "protocol": 2}
        with self._as_trouble():
            try:
                self._client = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **options)
            except ValueError, TypeError:
                raise UsageError(
                    "cluster: write the URL as redis://[USER:PASSWORD@]HOST:PORT or rediss://..."
                ) from None
            infos, addresses = [self._client.info()], []
            if infos[0].get("cluster_enabled"):
                self._client.close()
                self._client = redis.RedisCluster.from_url(url, retry=Retry(NoBackoff(), 0), **options)
                infos = [self._client.info(target_nodes=node) for node in self._client.get_primaries()]
                addresses = [_address(node.host, node.port) for node in self._client.get_nodes()]
            for info in infos:
                _check_settings(info)
            if not all(info.get("aof_enabled") or info.get("connected_slaves") for info in infos):
                self._found_volatile()
            for name in ("exchange", "heartbeat", "migrate"):
                self._scripts[name] = self._client.script_load(
                    Path(__file__).with_name(f"{name}.lua").read_text()
                )
            if set(addresses) != set(self.addresses):
                self.addresses = addresses

    def _found_volatile(self) -> None:
        problem = "would forget the crawl if it restarted; set its appendonly to yes, or give it a replica"
        if not self.may_be_volatile:
            raise UsageError(f"cluster: the server {problem}")
        log.warning("the cluster's server %s", problem)

    def exchange(self, asks: dict[int, Json]) -> dict[int, Json]:
        calls = [_Call("exchange", self._keys[part], ask) for part, ask in asks.items()]
        return dict(zip(asks, self._run(calls), strict=True))

    def heartbeat(self, ask: Json) -> Json:
        (answer,) = self._run([_Call("heartbeat", self._crawl_keys, ask)])
        return answer

    def migrate(self) -> None:
        self._run([_Call("migrate", self._migration_keys, {})])

    def has_seen(self, part: int, fingerprint: str) -> bool:
        seen, *_ = self._keys[part]
        with self._as_trouble():
            return bool(self._client.sismember(seen, fingerprint))

    def forget(self) -> None:
        with self._as_trouble():
            for keys in (*self._keys, self._crawl_keys + self._migration_keys):
                self._client.unlink(*keys)

    def _run(self, calls: list[_Call]) -> list[Json]:
        with self._as_trouble():
            pipeline = self._client.pipeline(transaction=False)
            for script, keys, ask in calls:
                pipeline.execute_command("EVALSHA", self._scripts[script], len(keys), *keys, json.dumps(ask))
            return [json.loads(answer) for answer in pipeline.execute()]

    @contextlib.contextmanager
    def _as_trouble(self) -> Iterator[None]:
        try:
            yield
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
            raise UsageError(f"cluster: the server refuses these credentials: {_cause(error)}") from None
        except redis.exceptions.OutOfMemoryError:
            raise ServerTrouble("the cluster's server is full; raise its maxmemory") from None
        except (redis.RedisError, redis.exceptions.RedisClusterException, OSError) as error:
            raise ServerTrouble(f"the cluster's server cannot be used: {_cause(error)}") from None

    def close(self) -> None:
        if self._client:
            with contextlib.suppress(redis.RedisError, OSError):
                self._client.close()


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _cause(error: Exception) -> str:
    return str(error).rpartition("caused error: ")[2][:200].rstrip(".")


def _check_settings(info: Json) -> None:
    """By INFO, since hosted servers often refuse CONFIG."""
    if info.get("loading"):
        raise ServerTrouble("the cluster's server is still loading its data")
    if info.get("role") == "slave":
        raise ServerTrouble("the cluster's server is a replica; the URL must lead to the primary")
    if int(str(info["redis_version"]).partition(".")[0]) < 7:
        raise UsageError(f"cluster: the server is Redis {info['redis_version']}; it must be 7.0 or later")
    if (policy := info["maxmemory_policy"]) != "noeviction":
        raise UsageError(
            f"cluster: the server could evict the crawl; set its maxmemory-policy to noeviction, not {policy}"
        )
